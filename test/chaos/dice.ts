import { createHash } from 'node:crypto';

export type Dice = ReturnType<typeof diceFor>;
export type Range = [least: number, most: number];

/** Each name has a sequence of its own, so what one part draws never shifts another's. */
export function diceFor(seed: number, name: string) {
  let rolls = 0;
  const roll = () => createHash('sha256').update(`${seed} ${name} ${++rolls}`).digest().readUInt32BE() / 2 ** 32;
  const between = ([least, most]: Range) => least + Math.floor(roll() * (most - least + 1));
  const pick = <T>(items: readonly T[]) => items[between([0, items.length - 1])];
  return {
    between,
    /** Mostly near the least. */
    skewed: ([least, most]: Range) => least + Math.floor(roll() ** 2.5 * (most - least)),
    pick,
    chance: (odds: number) => roll() < odds,
    weighted: <Key extends string>(weights: Record<Key, number>) =>
      pick(Object.entries<number>(weights).flatMap(([key, weight]) => Array<Key>(weight).fill(key as Key))),
    shuffled: <T>(items: T[]) =>
      items
        .map((item) => ({ item, place: roll() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}
