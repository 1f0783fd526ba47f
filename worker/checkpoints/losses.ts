// What a new clone lacks of the session's earlier work, in words for the chat and for the model.
import { BUNDLE_KEY, Checkpoint, FORKED_FROM_KEY, MOVED_KEY, Moved, SHELVED_KEY } from '../../protocol/checkpoints.ts';
import { type EventOf, type SessionEvent, unwrap } from '../../protocol/events.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import type { Visit } from '../engine.ts';
import { BUNDLE, firstCheckpoint, isCheckpoint, isSame } from './history.ts';

const MAX_LISTED = 10;
const NEVER_WRITE = ['web_fetch', 'web_search', 'http'];
const FRESH =
  'The files are a fresh copy. Ignored ones, such as builds, may be missing, and no earlier process is running.';

type Logged = Pick<Visit, 'log'>;

/** Whether all that had been done to the files by this event is in the stored checkpoint, or was reported before. */
function isAccountedFor(event: SessionEvent, stored: Checkpoint | undefined): boolean {
  if (event.type !== 'state') return event.type === 'workspace_created';
  if (isCheckpoint(event)) return !!stored && isSame(Checkpoint.parse(event.value), stored);
  if (event.key === MOVED_KEY) return Moved.parse(event.value).whole;
  return event.key === FORKED_FROM_KEY || (event.key === SHELVED_KEY && event.value === 'removed');
}

function lostSince(visit: Logged): SessionEvent[] {
  const { log } = visit;
  const stored = BUNDLE.get(visit)?.at ?? firstCheckpoint(visit);
  // One that an errand stored is not among the log's checkpoints, and stands where its bundle does.
  const unlisted = !log.some((event) => isCheckpoint(event) && isAccountedFor(event, stored));
  const isBundle = (event: SessionEvent) => event.type === 'state' && event.key === BUNDLE_KEY;
  return log.slice(log.findLastIndex((event) => isAccountedFor(event, stored) || (unlisted && isBundle(event))) + 1);
}

/** For a session that had a clone before. `restored` says whether its stored checkpoint is in the new one. */
export function noticeOfLosses(visit: Logged, restored: boolean): EventOf<'notice'> {
  const say = (words: string) => ({ type: 'notice', user: words, model: `${FRESH} ${words}` }) as const;
  const later = lostSince(visit);
  const steps = later
    .map(unwrap)
    .flatMap((event) => (event.type === 'tool_started' && !NEVER_WRITE.includes(event.tool) ? event : []));
  const changed = steps.length > 0 || later.some(isCheckpoint);
  if (!restored && (changed || BUNDLE.get(visit) || !firstCheckpoint(visit)))
    return say(
      `This session’s files are not on this worker, so it has a fresh checkout. Earlier edits and commits are not in it.${listOf(steps)}`,
    );
  if (!changed) return { type: 'notice', model: FRESH };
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
