// A session's log, shaped for display.
import { z } from 'zod';
import { Ask, Decision } from '../ask.ts';
import { Changes, TurnOutcome, Usage } from '../events.ts';
import { StoredFile } from '../files.ts';
import { Id } from '../ids.ts';
import { Person } from '../policy.ts';
import { Moment } from './shared.ts';

const Position = {
  /** Unique in the session, and the same on every reading. */
  id: z.string(),
  turn: z.number(),
  at: Moment,
  /** Set on what a subagent did or was told. */
  agentId: Id.optional(),
};

const item = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...Position, ...shape });

const ToolOutcome = z.enum(['ok', 'error', 'denied', 'cancelled', 'unknown']);

export const TranscriptItem = z.discriminatedUnion('type', [
  item('user', { sender: Person, text: z.string(), quoted: z.string().optional(), files: z.array(StoredFile) }),
  item('thinking', { text: z.string() }),
  item('assistant', { markdown: z.string() }),
  item('tool', {
    name: z.string(),
    /** The command, path or pattern, on one line. */
    subject: z.string(),
    /** Long strings in it, and a long result, are abridged. An export has them whole. */
    input: z.record(z.string(), z.unknown()),
    /** Missing while it runs or waits. */
    result: z
      .object({
        outcome: ToolOutcome,
        text: z.string(),
        images: z.array(StoredFile),
        durationMs: z.number().optional(),
      })
      .optional(),
  }),
  /** While it is open, `GET approvals` has its buttons. */
  item('approval', { ask: Ask, decision: Decision.extend({ by: Person }).optional() }),
  item('file', { file: StoredFile, caption: z.string() }),
  item('notice', { markdown: z.string() }),
  item('turn_ended', { outcome: TurnOutcome, error: z.string().optional(), changes: Changes.optional() }),
]);
export type TranscriptItem = z.infer<typeof TranscriptItem>;

/** One bar or mark on a timeline. `at` is when it began. All its text is plain. */
export const TraceStep = z.object({
  ...Position,
  kind: z.enum(['message', 'model', 'tool', 'approval', 'note', 'end']),
  /** Who wrote, which model, which tool. */
  label: z.string(),
  detail: z.string(),
  /** Missing for an instant, and for what has not ended. */
  durationMs: z.number().optional(),
  /** A tool's or a turn's outcome, or an approval's choice. */
  outcome: z.string().optional(),
  usage: Usage.optional(),
  costUsd: z.number().optional(),
});
export type TraceStep = z.infer<typeof TraceStep>;
