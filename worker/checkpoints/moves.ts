// A session's leaving this worker, and its arriving here.
import { z } from 'zod';
import { UserError } from '../../base/log.ts';
import { MOVE, MOVED_KEY, Moved } from '../../protocol/checkpoints.ts';
import { lastEvent } from '../../protocol/events.ts';
import type { Report } from '../../protocol/frames.ts';
import type { Turn, Visit } from '../engine.ts';
import type { Extension, Parts } from '../extension.ts';
import { State } from '../state.ts';
import { KEEP_LEFT_DAYS } from '../workspace/checkout.ts';
import { holdsUnsavedWork, storeAsItStands } from './errands.ts';

const MOVED = new State(MOVED_KEY, Moved);
/** The log position of the last move after which the files were seen to. */
const ARRIVED = new State('arrived', z.number());

const LEFT_BEHIND = `Some work is not in a checkpoint, and stays on the old worker for ${KEEP_LEFT_DAYS} days: a stash, another branch, an unfinished merge, a changed submodule or a very large file.`;

export const moves = (parts: Parts): Extension => ({
  errands: { [MOVE]: (visit) => pack(parts, visit) },
  beforeStep: arrive,
});

/** Its value is the bundle that the session goes on from, or null if the one in the log will do. */
async function pack({ agent }: Parts, visit: Visit): Promise<Report> {
  if (visit.workspace.inPlace) throw new UserError('This session works in your own checkout, so it cannot move.');
  await agent.endSession(visit);
  const value = await storeAsItStands(visit, 'So it stays here. It can move without them once this worker is offline.');
  const leavesSome = visit.workspace.exists && (await holdsUnsavedWork(visit));
  return { messages: leavesSome ? [{ kind: 'notice', markdown: LEFT_BEHIND }] : [], value };
}

/** Restores the files before the model says a word, so that it knows what is missing even if it uses no tool. */
async function arrive(turn: Turn): Promise<void> {
  const moved = MOVED.positionIn(turn);
  if (moved === undefined || ARRIVED.get(turn) === moved) return;
  if (lastEvent(turn.log, 'workspace_created')) await turn.workspace.root();
  ARRIVED.set(turn, moved);
}
