// Gives the turns that are waiting in the database to this gateway's workers, fairly. A failure loses nothing.
import { claimQueued, type QueuedTurn, queuedTurns, runningByPerson } from '../../db/queries/queue.ts';
import type { Context } from '../context.ts';
import { dispatch, lastServedAt } from '../sessions/dispatch.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';
import { bestLink, needsOf, shouldYield } from './routing.ts';

const TURNS_PER_COMMIT = 20;
/** For a turn that was left to another gateway, or that another transaction held. */
const LOOK_AGAIN_MS = 100;

export class Dispatcher {
  readonly #context: Context;
  #busy = false;
  #wanted = false;
  #later: NodeJS.Timeout | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** One round runs at a time, however many wake-ups come. */
  async wake(): Promise<void> {
    const context = this.#context;
    this.#wanted = true;
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#wanted && !context.closing.aborted) {
        this.#wanted = false;
        if (this.#withRoom().length > 0) await transact(context, (work) => this.#round(work));
      }
    } catch (err) {
      if (!context.closing.aborted) context.log.error({ err }, 'Could not dispatch queued turns');
    }
    this.#busy = false;
  }

  #withRoom(): string[] {
    return [...this.#context.links.values()].flatMap((link) => (link.freeSlots > 0 ? link.workerId : []));
  }

  async #round(work: Work): Promise<void> {
    const servable: QueuedTurn[] = [];
    for (const turn of await queuedTurns(work.tx, this.#withRoom(), TURNS_PER_COMMIT))
      if (bestLink(work, await needsOf(work, turn))) servable.push(turn);

    let started = 0;
    for (const turn of await inFairOrder(work, servable)) {
      const needs = await needsOf(work, turn);
      const link = bestLink(work, needs);
      if (!link) continue;
      const row = (await shouldYield(work, needs, link, turn.waitedMs))
        ? undefined
        : await claimQueued(work.tx, turn.id);
      const session = row && work.adopt(row);
      if (session) await dispatch(session);
      if (!session || session.row.status === 'queued') this.#lookAgain();
      else if (++started === TURNS_PER_COMMIT) {
        this.#wanted = true;
        return;
      }
    }
  }

  #lookAgain(): void {
    this.#later ??= setTimeout(() => {
      this.#later = undefined;
      void this.wake();
    }, LOOK_AGAIN_MS).unref();
  }
}

/** Takes turns oldest first. Whoever has the fewest running goes next, and between equals, who was served longest ago. */
async function inFairOrder(work: Work, turns: QueuedTurn[]): Promise<QueuedTurn[]> {
  if (turns.length < 2) return turns;
  const counts = await runningByPerson(work.tx);
  const ranked = turns.map((turn) => {
    const personId = turn.principal?.id ?? '';
    const ahead = counts.get(personId) ?? 0;
    counts.set(personId, ahead + 1);
    return { turn, ahead, servedAt: lastServedAt(work.context).get(personId) ?? 0 };
  });
  return ranked.sort((a, b) => a.ahead - b.ahead || a.servedAt - b.servedAt).map(({ turn }) => turn);
}
