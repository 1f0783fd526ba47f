// Who has been asked to do what, as the parent's log remembers it.
import { z } from 'zod';
import type { Turn } from '../engine.ts';
import { State } from '../state.ts';

const Assignment = z.object({
  id: z.string(),
  kind: z.string(),
  label: z.string(),
  /** The index in the parent's log of the reply that began it. */
  bornAt: z.number(),
  forked: z.boolean(),
  worktree: z.boolean(),
  /** How its result is owed: to a call that waits for it, as a notice, or not at all. */
  owes: z.enum(['call', 'notice']).nullable(),
  /** How many turns had ended when that was settled. Work does not outlive its turn. */
  turn: z.number(),
});
export type Assignment = z.infer<typeof Assignment>;

const ROSTER = new State('subagents', z.array(Assignment));
const MAIL = new State('subagent-mail', z.array(z.object({ callId: z.string(), text: z.string() })));
/** Older ones can no longer be written to. */
const REMEMBERED = 30;

export const rosterOf = (turn: Turn) => ROSTER.get(turn) ?? [];

export const turnNumberOf = ({ log }: Turn) => log.filter(({ type }) => type === 'turn_ended').length;

export function assign(turn: Turn, assignment: Assignment): void {
  const all = [...rosterOf(turn).filter(({ id }) => id !== assignment.id), assignment];
  const kept = all.filter(({ owes }, index) => owes || index >= all.length - REMEMBERED);
  ROSTER.set(turn, kept);
}

export const mailFor = (turn: Turn, id: string) => MAIL.get(turn, id) ?? [];

/** A call that is reached again after a crash sends nothing twice. Returns whether it was sent just now. */
export function sendMail(turn: Turn, id: string, callId: string, text: string): boolean {
  const mail = mailFor(turn, id);
  if (mail.some((each) => each.callId === callId)) return false;
  MAIL.set(turn, [...mail, { callId, text }], id);
  return true;
}
