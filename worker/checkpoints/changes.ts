// What a turn did to the files, whichever tool or command did it.
import type { Changes } from '../../protocol/events.ts';
import type { Turn } from '../engine.ts';
import { countLines, totalOf } from '../review/counts.ts';
import { STEP, turnIdAt } from './history.ts';
import { keeperOf } from './keeper.ts';

/** Ends the turn's checkpoints. Nothing, if it changed nothing. */
export async function changesOf(turn: Turn): Promise<Changes | undefined> {
  await keeperOf(turn).close();
  const step = STEP.get(turn, String(turnIdAt(turn)));
  if (!step) return undefined;
  try {
    const git = await turn.workspace.git();
    const counts = await Promise.all(step.spans.map(({ before, after }) => countLines(git, before.tree, after.tree)));
    return totalOf(counts.flat());
  } catch {
    // The count is a courtesy, and no reason to fail the turn.
    return undefined;
  }
}
