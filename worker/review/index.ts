// Checkpoints round every batch of tools, and the commands that show and reverse what they record.
import { SHELVE } from '../../protocol/checkpoints.ts';
import { DISK_FULL, isFull, soundsLikeFullDisk } from '../checkpoints/disk.ts';
import { prepareFork, shelve } from '../checkpoints/errands.ts';
import { keeperOf } from '../checkpoints/keeper.ts';
import { rootOf, type Turn, Waiting } from '../engine.ts';
import type { Extension, Parts } from '../extension.ts';
import { warnOnce } from '../state.ts';
import type { Access } from '../tools/tool.ts';
import { reportDiff, reportStructuredDiff } from './diff.ts';
import { discard } from './discard.ts';
import { getCommand, runCommand } from './run.ts';
import { UNDO_COMMANDS } from './undo.ts';

const WRITING: (Access['kind'] | undefined)[] = ['edit', 'shell', 'mcp', 'ship'];

/** A subagent's own copy reaches the session's files only when it is applied. */
const mayWrite = (turn: Turn, access: Access | undefined) =>
  WRITING.includes(access?.kind) && turn.workspace === rootOf(turn).workspace && turn.workspace.exists;

export function review(parts: Parts): Extension {
  const { agent, redactor, home } = parts;
  const commands = [runCommand(agent), getCommand(agent), ...UNDO_COMMANDS];
  return {
    commands: () => commands,
    errands: {
      diff: (visit) => reportDiff(redactor, visit),
      structuredDiff: (visit) => reportStructuredDiff(redactor, visit),
      discard: (visit) => discard(parts, visit),
      fork: prepareFork,
      [SHELVE]: async (visit) => ({ messages: [], value: await shelve(parts, visit) }),
    },
    beforeRun: (turn, access) => (mayWrite(turn, access) ? keeperOf(turn).beforeWrite() : undefined),
    async afterCall(turn, _call, { outcome, text }, access) {
      if (outcome !== 'denied' && mayWrite(turn, access)) keeperOf(turn).afterWrite();
      if (outcome === 'error' && soundsLikeFullDisk(text) && (await isFull(home))) warnOnce(turn, DISK_FULL);
    },
    beforeStep: (turn) => (turn.subagent ? undefined : keeperOf(turn).afterBatch()),
    async beforeLeaving(turn, reason) {
      if (turn.subagent) return;
      if (reason instanceof Waiting && reason.ask.kind === 'tool') keeperOf(turn).beforeCard();
      await keeperOf(turn).close();
    },
  };
}
