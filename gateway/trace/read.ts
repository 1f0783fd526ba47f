// A stretch of a session's log, as the person who asks may see it in this chat.
import { type LoggedEvent, readStretch, type Stretch } from '../../db/queries/events.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import { type AgentEvent, callsOf, type SessionEvent, unwrap } from '../../protocol/events.ts';
import { isPersonal, WITHHELD, withhold } from '../../protocol/memory.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Invocation } from '../commands/command.ts';
import { storeFile } from '../files.ts';
import { personalScopes } from '../memory/scopes.ts';
import type { Work } from '../sessions/work.ts';

export const NOTHING_YET = 'Nothing has happened in this session yet.';

export const callsIn = (rows: LoggedEvent[]) =>
  rows.map(({ body }) => unwrap(body)).flatMap((each) => (each.type === 'assistant' ? callsOf(each.blocks) : []));

export async function readLog({ work, session: { row }, sender }: Invocation, bounds: Stretch) {
  const { rows, afterSeq } = await readStretch(work.tx, row.id, bounds);
  return { rows: (await seesAll(work, row, sender)) ? rows : withoutPersonalMemory(rows), afterSeq };
}

/** A private session may hold its owner's personal memory, which is for nobody else. */
export const seesAll = async (work: Work, row: SessionRow, person: Person) =>
  !row.private || (await personalScopes(work, row, person)).length > 0;

/** A result stays only if its call is known not to be about personal memory. `harmless` gathers those across stretches. */
export function withoutPersonalMemory(rows: LoggedEvent[], harmless = new Set<string>()): LoggedEvent[] {
  for (const call of callsIn(rows)) if (!isPersonal(call)) harmless.add(call.id);

  function conceal(event: SessionEvent): SessionEvent {
    if (event.type === 'child') return { ...event, event: conceal(event.event) as AgentEvent };
    if (event.type === 'epoch' && event.private) return { ...event, system: WITHHELD };
    if (event.type === 'tool_result' && !harmless.has(event.callId)) return { ...event, text: WITHHELD };
    if (event.type !== 'assistant') return event;
    // Thinking may quote the prompt.
    const blocks = event.blocks.filter(({ type }) => type !== 'opaque');
    return {
      ...event,
      blocks: blocks.map((each) => (each.type === 'call' && isPersonal(each) ? withhold(each) : each)),
    };
  }
  return rows.map((row) => ({ ...row, body: conceal(row.body) }));
}

export async function sendText(
  { work, session, conversationId }: Invocation,
  about: { name: string; mediaType: string },
  text: string,
  caption: string,
): Promise<void> {
  const file = await storeFile(work.tx, session.row.id, about, Buffer.from(text));
  work.post(conversationId, { kind: 'answer', markdown: caption, file });
}
