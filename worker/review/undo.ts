// /undo and /redo: one turn's changes at a time, back or forth.
import { z } from 'zod';
import { UserError } from '../../base/log.ts';
import type { Checkpoint } from '../../protocol/checkpoints.ts';
import type { UserEvent } from '../../protocol/events.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import { type Change, changesBetween, isAbsent, secrecyFor, unquote, writeChanges } from '../checkpoints/files.ts';
import { moveHead, present } from '../checkpoints/head.ts';
import { HISTORY, historyOf, LATEST, type Span, STEP } from '../checkpoints/history.ts';
import { keeperOf } from '../checkpoints/keeper.ts';
import { takeCheckpoint } from '../checkpoints/take.ts';
import type { Turn } from '../engine.ts';
import type { TurnCommand } from '../extension.ts';
import { State } from '../state.ts';
import { type Git, splitNul } from '../workspace/git.ts';

const MAX_NAMED = 10;

/** The turn whose undo or redo has begun and not ended. After a crash or a full disk, the files may be half way. */
const MOVING = new State('moving', z.number().nullable());

type Direction = 'undo' | 'redo';

const WORDS = {
  undo: { past: 'Undid', told: 'undid', next: '/redo brings it back.' },
  redo: { past: 'Redid', told: 'restored', next: '/undo takes it back.' },
};

export const UNDO_COMMANDS = (['undo', 'redo'] as const).map(
  (name): TurnCommand => ({
    name,
    async run(turn, argument, message) {
      turn.record({ type: 'notice', ...(await travel(turn, name, argument, message)) });
      return null;
    },
  }),
);

async function travel(turn: Turn, direction: Direction, argument: string, { sender }: UserEvent) {
  const { workspace } = turn;
  const undoing = direction === 'undo';
  const nothing = { user: `There is nothing to ${direction}.` };
  if (turn.policy.role === 'viewer') return { user: `/${direction} is for members. Ask an admin.` };
  if (!LATEST.get(turn)) return nothing;
  const now = await keeperOf(turn).take();

  const { done, undone } = historyOf(turn);
  const turnId = (undoing ? done : undone).at(-1);
  const step = STEP.get(turn, String(turnId));
  // The Undo button names its turn.
  if (argument && argument !== `#${turnId}`) return { user: whyNot(Number(argument.slice(1)), undone) };
  if (turnId === undefined || !step) return nothing;

  const git = await workspace.git();
  const legs = undoing
    ? step.spans.map(({ before, after }) => ({ before: after, after: before })).reverse()
    : step.spans;
  const goal = legs.at(-1)?.after ?? now;
  if ((await present(git, [goal.tree])).length === 0)
    return { user: `I cannot ${direction} that: its checkpoint stayed on the worker that this session left.` };
  const all = workspace.inPlace ? await aroundOwnEdits(git, legs, now) : await changesBetween(git, now.tree, goal.tree);
  const isSecret = await secrecyFor(turn);
  const changes = all.filter(({ quoted }) => !isSecret(quoted));

  if (!workspace.inPlace && MOVING.get(turn) !== turnId) {
    // The way back leads to the files as they are now, with whatever has happened since that turn.
    const span = undoing ? { before: goal, after: now } : { before: now, after: goal };
    STEP.set(turn, { turnId, spans: [span] }, String(turnId));
    MOVING.set(turn, turnId);
  }
  await turn.commit();
  await writeChanges(workspace, changes);
  if (!workspace.inPlace) await moveHead(workspace, goal);

  LATEST.set(turn, await takeCheckpoint(turn));
  MOVING.set(turn, null);
  const [from, to] = undoing ? [done, undone] : [undone, done];
  const [shorter, longer] = [from.slice(0, -1), [...to, turnId]];
  HISTORY.set(turn, undoing ? { done: shorter, undone: longer } : { done: longer, undone: shorter });

  const request = turn.log.find((event): event is UserEvent => event.type === 'user' && event.inputId === turnId);
  const asked = `“${shorten(request?.text ?? '', 60)}”`;
  const commits = now.head === goal.head ? [] : ['its commits'];
  const what = (show: (path: string) => string) => [...namesOf(changes, show), ...commits].join(', ') || 'no files';
  const { past, told, next } = WORDS[direction];
  return {
    user: `${past} ${literal(asked)}: ${what(inlineCode)}. ${next}`,
    model: `${sender.name} ${told} the changes made for ${asked}: ${what(String)}. Read files again before you rely on them.`,
  };
}

function whyNot(turnId: number, undone: number[]): string {
  if (undone.includes(turnId)) return 'That is undone already. /redo brings it back.';
  return 'That is no longer the latest change, so I left the files alone. /undo takes back the latest.';
}

/** Only what these legs change, in a user's own checkout. Throws if they have edited any of the same files. */
async function aroundOwnEdits(git: Git, legs: Span[], now: Checkpoint): Promise<Change[]> {
  const planned = new Map<string, Change>();
  const overlaps: Change[] = [];
  for (const { before, after } of legs) {
    const since = new Map((await changesBetween(git, before.tree, now.tree)).map(({ quoted, to }) => [quoted, to]));
    for (const change of await changesBetween(git, before.tree, after.tree)) {
      const { quoted, from, to } = change;
      const current = planned.get(quoted)?.to ?? since.get(quoted) ?? from;
      if (current === from || current === to) planned.set(quoted, change);
      else overlaps.push(change);
    }
  }
  overlaps.push(...(await inTheWay(git, [...planned.values()], now)));
  if (overlaps.length === 0) return [...planned.values()];
  throw new UserError(
    `You have edited the same files, so I changed nothing: ${namesOf(overlaps, inlineCode).join(', ')}. Ask me for the change that you want instead.`,
  );
}

/** Files that would come back where the user has since put a folder, or inside what is now a file of theirs. */
async function inTheWay(git: Git, planned: Change[], now: Checkpoint): Promise<Change[]> {
  const returning = planned.filter(({ from }) => isAbsent(from));
  if (returning.length === 0) return [];
  const pathOf = ({ quoted }: Change) => unquote(quoted).toString();
  const ours = new Set(planned.map(pathOf));
  const listing = await git.run(['ls-tree', '-r', '-z', '--name-only', now.tree]);
  const theirs = new Set(splitNul(listing).filter((path) => !ours.has(path)));
  const foldersOf = (path: string) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
  const theirFolders = new Set([...theirs].flatMap(foldersOf));
  return returning.filter(
    (change) => theirFolders.has(pathOf(change)) || foldersOf(pathOf(change)).some((folder) => theirs.has(folder)),
  );
}

function namesOf(changes: Change[], show: (path: string) => string): string[] {
  const paths = [...new Set(changes.map(({ quoted }) => quoted))];
  const named = paths.slice(0, MAX_NAMED).map((quoted) => show(unquote(quoted).toString()));
  return paths.length > MAX_NAMED ? [...named, `${paths.length - MAX_NAMED} more`] : named;
}
