// What parts of the worker must remember goes in the log, so that it survives whatever the log survives.
import { z } from 'zod';
import type { SessionEvent } from '../protocol/events.ts';
import { after } from '../protocol/transcript.ts';
import { rootOf, type Turn, type Visit } from './engine.ts';

export type Logged = Pick<Visit, 'log'>;

interface Index {
  /** How many events it covers, and the last of them. */
  length: number;
  last?: SessionEvent;
  latest: Map<string, { position: number; value: unknown }>;
}

const indexes = new WeakMap<Logged['log'], Index>();

/** The latest value for each key. A log is read once and then only where it has grown, unless its end was taken back. */
function latestIn(log: Logged['log']): Index['latest'] {
  const known = indexes.get(log);
  const { length, latest }: Index =
    known && log[known.length - 1] === known.last ? known : { length: 0, latest: new Map() };
  for (let position = length; position < log.length; position++) {
    const event = log[position];
    if (event?.type === 'state') latest.set(event.key, { position, value: event.value });
  }
  if (length < log.length) indexes.set(log, { length: log.length, last: log.at(-1), latest });
  return latest;
}

/** One value for each agent's log, or with `item`, one for each item. */
export class State<Value> {
  readonly #name: string;
  readonly #schema: z.ZodType<Value>;

  constructor(name: string, schema: z.ZodType<Value>) {
    this.#name = name;
    this.#schema = schema;
  }

  get({ log }: Logged, item?: string): Value | undefined {
    const found = latestIn(log).get(this.#key(item));
    return found && this.#schema.parse(found.value);
  }

  /** Where in the log it was last set. */
  positionIn({ log }: Logged): number | undefined {
    return latestIn(log).get(this.#name)?.position;
  }

  set(turn: Pick<Turn, 'record'>, value: Value, item?: string): void {
    turn.record({ type: 'state', key: this.#key(item), value });
  }

  #key(item?: string): string {
    return item === undefined ? this.#name : `${this.#name}:${item}`;
  }
}

/** The part of the log that the current turn wrote, for a `State` that lapses with the turn. */
export const thisTurn = ({ log }: Logged) => ({ log: after(log, 'turn_ended') });

const WARNED = new State('warned', z.literal(true));

/** Tells the chat of something that it should mend, such as a broken settings file, once in a session. */
export function warnOnce(turn: Turn, markdown: string): void {
  const root = rootOf(turn);
  if (WARNED.get(root, markdown)) return;
  WARNED.set(root, true, markdown);
  root.record({ type: 'notice', user: `⚠️ ${markdown}` });
}
