// Takes one attempt's checkpoints. They run beside the model, and only the next tool that may write waits for one.
import { SECOND_MS, unlessAborted } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import type { Checkpoint } from '../../protocol/checkpoints.ts';
import { formatBytes } from '../../protocol/files.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import { rootOf, type Turn } from '../engine.ts';
import { thisTurn, warnOnce } from '../state.ts';
import { storeCheckpoint, TooLarge } from './bundle.ts';
import { DISK_FULL, soundsLikeFullDisk } from './disk.ts';
import {
  BUNDLE,
  HISTORY,
  historyOf,
  isJustChecked,
  isSame,
  LATEST,
  MAX_STEPS,
  STEP,
  turnIdAt,
  uncheckedTurn,
} from './history.ts';
import { takeCheckpoint } from './take.ts';

/** The workspace stays until a later upload succeeds, so a slow one need not hold up the answer. */
const UPLOAD_WAIT_MS = 3 * SECOND_MS;
/** A bundle counts once it is in the stored log. Most go with the next step's commit, but that may be minutes away. */
const COMMIT_AFTER_MS = SECOND_MS;
export const TOO_LARGE = `This session’s changes are over ${formatBytes(LIMITS.fileBytes)}, too much to store off its worker.`;

const keepers = new WeakMap<Turn, Keeper>();

/** Subagents share their parent's. */
export function keeperOf(turn: Turn): Keeper {
  const root = rootOf(turn);
  const keeper = keepers.get(root) ?? new Keeper(root);
  keepers.set(root, keeper);
  return keeper;
}

class Keeper {
  readonly #turn: Turn;
  readonly #closed = new AbortController();
  #taking: Promise<unknown> = Promise.resolve();
  #storing: Promise<unknown> = Promise.resolve();
  /** Whether this attempt knows how the files stood before its tools. */
  #begun = false;
  /** Whether a tool may have written since the last checkpoint was asked for. */
  #dirty = false;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** Await it before anything that may change the files. */
  async beforeWrite(): Promise<void> {
    this.#begun ||= isJustChecked(this.#turn);
    // In a user's own checkout, they may have edited since the last look.
    if (!this.#begun || this.#turn.workspace.inPlace) void this.#takeInBackground();
    await this.#taking;
    this.#dirty = true;
  }

  /** Takes the checkpoint that an approved call will need, so that the tap does not wait for it. */
  beforeCard(): void {
    const turn = this.#turn;
    if (turn.workspace.exists && !turn.workspace.inPlace && !isJustChecked(turn)) void this.#takeInBackground();
  }

  afterWrite(): void {
    this.#dirty = this.#begun;
  }

  afterBatch(): void {
    if (this.#dirty) void this.#takeInBackground().then(() => this.store());
  }

  /** Records how the workspace stands, and what has changed as the doing of the turn whose tools last ran. */
  take(): Promise<Checkpoint> {
    const turn = this.#turn;
    // What a tool of an earlier attempt did cannot be told from what the checkout's owner has done since.
    const earlier = this.#begun || turn.workspace.inPlace ? undefined : uncheckedTurn(turn);
    const turnId = this.#dirty ? turnIdAt(turn) : earlier;
    this.#begun = true;
    this.#dirty = false;
    const taken = this.#taking.then(async () => {
      const now = await takeCheckpoint(turn);
      this.#closed.signal.throwIfAborted();
      const last = LATEST.get(turn);
      if (last && turnId !== undefined && !isSame(last, now)) extendStep(turn, turnId, last, now);
      LATEST.set(turn, now);
      return now;
    });
    this.#taking = taken.catch(() => {});
    return taken;
  }

  /** Uploads the latest checkpoint in the background. */
  store(): void {
    const turn = this.#turn;
    const signal = AbortSignal.any([turn.signal, this.#closed.signal]);
    const store = async () => {
      const latest = LATEST.get(turn);
      if (!latest || turn.workspace.inPlace || !HISTORY.get(turn)) return;
      const bundle = await storeCheckpoint(turn, latest, signal);
      if (!bundle || signal.aborted) return;
      BUNDLE.set(turn, bundle);
      setTimeout(() => signal.aborted || commitIfMidStep(turn), COMMIT_AFTER_MS).unref();
    };
    this.#storing = this.#storing.then(store).catch((error) => this.#warn(error));
  }

  /** For when the attempt is about to end. Nothing is recorded after it. */
  async close(): Promise<void> {
    const turn = this.#turn;
    if (this.#closed.signal.aborted) return;
    const cutOff = !this.#begun && uncheckedTurn(thisTurn(turn)) !== undefined && turn.workspace.exists;
    if (!turn.signal.aborted && (this.#dirty || cutOff)) void this.#takeInBackground();
    await this.#taking;
    if (this.#begun && !turn.signal.aborted) {
      this.store();
      await unlessAborted(this.#storing, AbortSignal.timeout(UPLOAD_WAIT_MS)).catch(() => {});
    }
    this.#closed.abort();
  }

  #takeInBackground(): Promise<unknown> {
    this.#taking = this.take().catch((error) => this.#warn(error));
    return this.#taking;
  }

  #warn(error: unknown): void {
    if (this.#turn.signal.aborted || this.#closed.signal.aborted) return;
    const cause = messageOf(error);
    const failure = `I could not save a checkpoint, so /undo may miss the latest changes: ${inlineCode(shorten(cause, 200))}`;
    if (error instanceof TooLarge) warnOnce(this.#turn, `${TOO_LARGE} They stay there, and /undo still works.`);
    else warnOnce(this.#turn, soundsLikeFullDisk(cause) ? DISK_FULL : failure);
  }
}

/** Not after a reply, which must be stored together with the turn's end. */
function commitIfMidStep(turn: Turn): void {
  const last = turn.log.findLast(
    ({ type }) => type === 'assistant' || type === 'tool_started' || type === 'tool_result',
  );
  if (last?.type !== 'assistant') turn.commit().catch(() => {});
}

function extendStep(turn: Turn, turnId: number, last: Checkpoint, now: Checkpoint): void {
  const spans = STEP.get(turn, String(turnId))?.spans ?? [];
  const open = spans.at(-1);
  const joins = open && (!turn.workspace.inPlace || isSame(open.after, last));
  const span = { before: joins ? open.before : last, after: now };
  STEP.set(turn, { turnId, spans: [...(joins ? spans.slice(0, -1) : spans), span] }, String(turnId));

  const { done } = historyOf(turn);
  if (done.at(-1) !== turnId) HISTORY.set(turn, { done: [...done, turnId].slice(-MAX_STEPS), undone: [] });
}
