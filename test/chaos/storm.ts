// Deals faults from shuffled decks, one after another without waiting for the last to end.
import { setTimeout } from 'node:timers/promises';
import { until } from '../support/until.ts';
import { diceFor, type Range } from './dice.ts';
import type { FaultKind } from './faults.ts';

const GAP_MS: Range = [100, 600];
/** A run of fewer faults leaves out those that take over ten seconds. */
const LONG_RUN = 200;
/** On a slow machine the storm waits for the people, so that faults never fall on a system at a standstill. */
export const ANSWERS_PER_FAULT = 1;
const STANDSTILL_MS = 120_000;

export interface Blow {
  kind: string;
  target: string;
  fromMs: number;
  toMs?: number;
  /** Whether it met any traffic. Only those that did are counted. */
  struck?: boolean;
  muddles?: boolean;
  interrupts?: boolean;
}

interface Options {
  seed: number;
  faults: number;
  kinds: FaultKind[];
  answered(): number;
  /** Is added to as the storm goes. */
  blows: Blow[];
  signal: AbortSignal;
  endsAtMs: number;
}

/** Resolves when all is healed. It gives up early if nothing is being answered. */
export async function storm({ seed, faults, kinds, answered, blows, signal, endsAtMs }: Options) {
  const dice = diceFor(seed, 'deck');
  const inPlay = kinds.filter(({ long }) => !long || faults >= LONG_RUN);
  const claimed = new Set<string>();
  const underWay = new Set<Promise<void>>();
  const freeTargets = ({ targets }: FaultKind) => targets.filter(({ claims }) => !claims.some((it) => claimed.has(it)));
  const dealt = () => blows.filter(({ struck }) => struck !== false).length;
  // The first deck has one of each, so that a short run has them all.
  let deck = dice.shuffled(inPlay);

  function deal(kind: FaultKind) {
    const own = diceFor(seed, `blow ${blows.length}`);
    const { claims, strike } = own.pick(freeTargets(kind));
    const { name, muddles, interrupts } = kind;
    const blow: Blow = { kind: name, target: claims.join(' '), fromMs: Date.now(), muddles, interrupts };
    const holdMs = own.skewed(kind.holdMs);
    blows.push(blow);
    for (const claim of claims) claimed.add(claim);
    const going = strike(() => setTimeout(holdMs), own).then((struck) => {
      Object.assign(blow, { struck, toMs: Date.now() });
      for (const claim of claims) claimed.delete(claim);
      underWay.delete(going);
    });
    underWay.add(going);
  }

  while (!signal.aborted && Date.now() < endsAtMs && (dealt() < faults || underWay.size > 0)) {
    await setTimeout(dice.between(GAP_MS));
    if (dealt() >= faults) continue;
    const keepsUp = () => signal.aborted || answered() > dealt() * ANSWERS_PER_FAULT;
    if (!(await until(keepsUp, '', STANDSTILL_MS).catch(() => false))) break;
    // Cards whose targets are busy stay on top.
    const isStuck = deck.length < inPlay.length && !deck.some((kind) => freeTargets(kind).length > 0);
    if (deck.length === 0 || (isStuck && dealt() >= inPlay.length))
      deck = [...deck, ...dice.shuffled(inPlay.flatMap((kind) => Array(kind.weight).fill(kind)))];
    const index = deck.findIndex((kind) => freeTargets(kind).length > 0);
    if (index >= 0) deal(deck.splice(index, 1)[0]);
  }
  if (!signal.aborted) await Promise.all(underWay);
}
