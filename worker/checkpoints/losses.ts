// What a new clone lacks of the session's earlier work, in words for the chat and for the model.
import { BUNDLE_KEY, FORKED_FROM_KEY, MOVED_KEY, Moved, SHELVED_KEY } from '../../protocol/checkpoints.ts';
import { type EventOf, type SessionEvent, unwrap } from '../../protocol/events.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import type { Logged } from '../state.ts';
import { BUNDLE, firstCheckpoint, isCheckpoint, isSame, isState, LATEST } from './history.ts';

const MAX_LISTED = 10;
const NEVER_WRITE = ['web_fetch', 'web_search', 'http'];

/** Whether the worker that had the clone has vouched, with this event, that the stored checkpoint holds all of it. */
const vouches = (event: SessionEvent) =>
  isState(event, MOVED_KEY) ||
  isState(event, FORKED_FROM_KEY) ||
  (event.type === 'state' && event.key === SHELVED_KEY && event.value === 'removed');

/** What happened in the last clone after its files were stored. */
function unstored(visit: Logged): SessionEvent[] {
  const since = visit.log.slice(visit.log.findLastIndex(({ type }) => type === 'workspace_created'));
  // Whatever follows the loss of that clone was said by workers that never saw it.
  const lostAt = since.findIndex(
    (event) => event.type === 'state' && event.key === MOVED_KEY && !Moved.parse(event.value).whole,
  );
  const life = lostAt < 0 ? since : since.slice(0, lostAt);

  const stored = BUNDLE.get(visit)?.at ?? firstCheckpoint(visit);
  const isStored = (event: SessionEvent) => {
    const at = LATEST.get({ log: [event] });
    return !!at && !!stored && isSame(at, stored);
  };
  // One that an errand stored is not among the log's checkpoints, and stands where its bundle does.
  const marks = life.some(isStored) ? isStored : (event: SessionEvent) => isState(event, BUNDLE_KEY);
  return life.slice(life.findLastIndex((event) => marks(event) || vouches(event)) + 1);
}

/** For a session that had a clone before. `restored` says whether its stored checkpoint is in the new one. */
export function noticeOfLosses(visit: Logged, restored: boolean, root: string): EventOf<'notice'> {
  const fresh = `The files are a fresh copy, in ${root}. Ignored ones, such as builds, may be missing, and no earlier process is running.`;
  const say = (words: string) => ({ type: 'notice', user: words, model: `${fresh} ${words}` }) as const;
  const later = unstored(visit);
  const steps = later
    .map(unwrap)
    .flatMap((event) => (event.type === 'tool_started' && !NEVER_WRITE.includes(event.tool) ? event : []));
  const changed = steps.length > 0 || later.some(isCheckpoint);
  if (!restored && (changed || BUNDLE.get(visit) || !firstCheckpoint(visit)))
    return say(
      `This session’s files are not on this worker, so it has a fresh checkout. Earlier edits and commits are not in it.${listOf(steps)}`,
    );
  if (!changed) return { type: 'notice', model: fresh };
  return say(
    `This session’s files came back from its last stored checkpoint. Changes made after that are missing.${listOf(steps)}`,
  );
}

function listOf(steps: EventOf<'tool_started'>[]): string {
  const lines = steps
    .slice(0, MAX_LISTED)
    .map(({ tool, subject }) => `\n- ${inlineCode(shorten(tool === 'bash' ? subject : `${tool} ${subject}`, 100))}`);
  const more = steps.length > MAX_LISTED ? `\n- and ${steps.length - MAX_LISTED} more` : '';
  return steps.length > 0 ? ` That is whatever these steps did to the files:\n${lines.join('')}${more}` : '';
}
