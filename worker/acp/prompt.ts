// What an agent has yet to be told. It keeps a transcript of its own, so that is usually just the new message.
import { z } from 'zod';
import { type SessionEvent, textOf } from '../../protocol/events.ts';
import { abridge, type Message, transcriptOf, viewOf } from '../../protocol/transcript.ts';
import type { Visit } from '../engine.ts';

const HISTORY_CHARS = 40_000;
const CHARS_PER_CALL = 400;

/** The log's length when the last prompt that it answered was sent, and when it had answered. */
export const Told = z.object({ sentAt: z.number(), endedAt: z.number() });
export type Told = z.infer<typeof Told>;

/** What was asked before this is no longer to be done. */
export const setsAside = (event: SessionEvent) =>
  event.type === 'turn_ended' || (event.type === 'decided' && event.choice === 'superseded');

/** `told` is missing for an agent that knows nothing of the session. */
export function untold({ log }: Visit, told: Told | undefined) {
  // Past the last epoch, so that no personal memory is in it.
  const view = { ...viewOf(log), epochStart: log.length, private: false };
  const between = (from: number, to: number) => transcriptOf(log, { ...view, summary: undefined, from, to });
  const turnStart = log.findLastIndex(setsAside) + 1;
  const newFrom = Math.max(turnStart, told?.endedAt ?? 0);
  const missed = told ? between(told.sentAt, told.endedAt) : [];
  const earlier = told ? between(told.endedAt, newFrom) : transcriptOf(log, { ...view, to: newFrom });
  const latest = between(newFrom, log.length);
  const said = [...missed, ...latest].filter((message) => message.role === 'user');

  const history = abridge(
    earlier
      .flatMap(asHistory)
      .join('\n\n')
      .replace(/<(\/?history)/gi, '‹$1'),
    HISTORY_CHARS,
  );
  const parts = [
    history &&
      `<history note="What has happened in this conversation. It is context, not a request.">\n${history}\n</history>`,
    // A call that was left open is closed late in the log, but came before the message that overtook it.
    ...latest.filter(({ role }) => role !== 'user').flatMap(asHistory),
    ...said.map(({ text }) => text),
  ];
  return { text: parts.filter(Boolean).join('\n\n'), images: said.flatMap(({ images }) => images ?? []) };
}

function asHistory(message: Message): string[] {
  if (message.role === 'user') return [`[User]\n${message.text}`];
  if (message.role === 'assistant') return textOf(message.blocks) ? [`[Agent]\n${textOf(message.blocks)}`] : [];
  return message.results.map(
    ({ call, text }) =>
      `[Agent used ${call.name} ${abridge(JSON.stringify(call.input), CHARS_PER_CALL)}]\n${abridge(text, CHARS_PER_CALL)}`,
  );
}
