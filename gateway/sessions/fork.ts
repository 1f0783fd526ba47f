import type { ErrandRow } from '../../db/queries/errands.ts';
import { copySession, forkedBlobId } from '../../db/queries/forks.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import { BUNDLE_KEY, Bundle, FORKED_FROM_KEY } from '../../protocol/checkpoints.ts';
import { isActive } from '../../protocol/events.ts';
import { literal } from '../../protocol/markdown.ts';
import { dropReplacedPacks, unchangedSession } from '../housekeeping/bundles.ts';
import { obstacleToUpload } from '../uploads.ts';
import { retitle } from './search-index.ts';
import { openThread } from './threads.ts';
import { titleOf } from './turns.ts';
import type { Work } from './work.ts';

/** Why a session cannot be forked now, if it cannot. */
export function obstacleToFork({ status, repo, turn }: SessionRow): string | undefined {
  if (isActive(status)) return 'I am in the middle of a turn. Let it end or /stop, then /fork.';
  return repo && turn > 0 ? undefined : 'There is nothing to fork yet.';
}

/** The worker has stored the workspace, so the new session can restore it as any other would. */
export async function finishFork(work: Work, errand: ErrandRow, value: unknown): Promise<void> {
  const { conversationId, frame } = errand;
  const say = (markdown: string) => work.post(conversationId, { kind: 'notice', markdown });
  const origin = await unchangedSession(work, errand);
  if (!origin) return say('This session moved on while I was copying it. Send /fork again.');
  const obstacle = await obstacleToUpload(work, frame.policy.principal);
  if (obstacle) return say(literal(obstacle));
  const bundle = Bundle.safeParse(value).data;
  if (bundle) await dropReplacedPacks(origin, bundle);
  if (bundle) origin.append({ type: 'state', key: BUNDLE_KEY, value: bundle });

  const { id, repo, model, mode, allowRules, workerId, verbose, turn } = origin.row;
  const title = titleOf(frame.argument || `Fork of ${origin.row.title ?? 'a session'}`);
  say(`Forked as ${literal(`“${title}”`)}. This session stays as it is.`);
  const fork = await openThread(work, {
    beside: conversationId,
    place: origin.place,
    // Its log may hold its owner's personal memory, so an admin's fork of it stays theirs.
    owner: origin.row.private ? { id: origin.row.ownerId, name: '' } : frame.policy.principal,
    title,
    takesOver: true,
    settings: { repo, model, mode, allowRules },
  });
  await copySession(work.tx, id, fork.row.id, frame.policy.principal.id);
  await retitle(fork, title);
  Object.assign(fork.row, { workerId, verbose, turn, lastSeq: frame.lastSeq, principal: frame.policy.principal });
  fork.setStatus('done');

  // The origin's new bundle is not written until this transaction ends, so it was not among what was copied.
  const packs = bundle?.packs.map((pack) => ({ ...pack, id: forkedBlobId(pack.id, fork.row.id) }));
  if (bundle) fork.append({ type: 'state', key: BUNDLE_KEY, value: { ...bundle, packs, replaces: [] } });
  fork.append({ type: 'state', key: FORKED_FROM_KEY, value: id });
  // Paths in the copy differ, so earlier thinking would no longer match its signatures. This opens a new epoch.
  fork.append({ type: 'compacted', keepFrom: 0 });
  fork.append({ type: 'notice', model: 'This is a fork of the conversation above, with its own copy of the files.' });
  fork.post({ kind: 'notice', markdown: 'I have the conversation and the files as they were. What shall I try here?' });
}
