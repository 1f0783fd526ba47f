// One conversation from every side, in order of time, for whoever must find out what went wrong in it.
import { callsOf, textOf } from '../../protocol/events.ts';
import type { Conversation, Evidence } from './evidence.ts';

const clip = (text: string) => text.replace(/\s+/g, ' ').slice(0, 150);

function gist({ type, seq, turn, attempt, atMs, blocks, ...rest }) {
  const detail = blocks
    ? callsOf(blocks)
        .map(({ id, input }) => `${id} ${input.command}`)
        .join(', ') || textOf(blocks)
    : JSON.stringify(rest);
  return `${seq} (${turn}.${attempt}) ${type} ${detail}`;
}

export function storyOf(conversation: Conversation, { blows }: Evidence) {
  const { deeds, inbox, states, events, runs, shown } = conversation;
  const lines: [atMs: number, source: string, text: string][] = [
    ...deeds.map(({ atMs, by, kind, what, effect = '' }) => [atMs, 'person', `${by} ${kind} ${what} ${effect}`]),
    ...deeds.flatMap(({ acknowledgedAtMs, what }) => (acknowledgedAtMs ? [[acknowledgedAtMs, 'ack', what]] : [])),
    ...inbox.map(({ atMs, id, text, state }) => [atMs, 'inbox', `${id} ${state} ${text}`]),
    ...states.map(({ atMs, turn, attempt, status, worker }) => [
      atMs,
      'turn',
      `${turn}.${attempt} ${status} ${worker ?? ''}`,
    ]),
    ...events.map((event) => [event.atMs, 'log', gist(event)]),
    ...runs.map(({ atMs, effect, worker }) => [atMs, 'tool', `${effect} ran on ${worker}`]),
    ...shown.map(({ seenAtMs, id, text, buttons }) => [
      seenAtMs,
      'chat',
      `${id} ${buttons.map(({ label }) => `[${label}]`).join('')} ${text}`,
    ]),
  ];
  const times = lines.map(([atMs]) => atMs);
  for (const { struck, kind, target, fromMs, toMs } of blows)
    if (struck && toMs > Math.min(...times) && fromMs < Math.max(...times))
      lines.push([fromMs, 'FAULT', `${kind} (${target}) for ${toMs - fromMs} ms`]);
  return lines
    .sort(([a], [b]) => a - b)
    .map(([atMs, source, text]) => `${new Date(atMs).toISOString().slice(11, 23)} ${source.padEnd(6)} ${clip(text)}`)
    .join('\n');
}
