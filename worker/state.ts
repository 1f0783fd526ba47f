// What parts of the worker must remember goes in the log, so that it survives whatever the log survives.
import { z } from 'zod';
import type { EventOf } from '../protocol/events.ts';
import { after } from '../protocol/transcript.ts';
import { rootOf, type Turn, type Visit } from './engine.ts';

/** One value for each agent's log, or with `item`, one for each item. */
export class State<Value> {
  readonly #name: string;
  readonly #schema: z.ZodType<Value>;

  constructor(name: string, schema: z.ZodType<Value>) {
    this.#name = name;
    this.#schema = schema;
  }

  get({ log }: Pick<Visit, 'log'>, item?: string): Value | undefined {
    const key = this.#key(item);
    const event = log.findLast((each): each is EventOf<'state'> => each.type === 'state' && each.key === key);
    return event && this.#schema.parse(event.value);
  }

  set(turn: Pick<Turn, 'record'>, value: Value, item?: string): void {
    turn.record({ type: 'state', key: this.#key(item), value });
  }

  #key(item?: string): string {
    return item === undefined ? this.#name : `${this.#name}:${item}`;
  }
}

/** The part of the log that the current turn wrote, for a `State` that lapses with the turn. */
export const thisTurn = ({ log }: Pick<Visit, 'log'>) => ({ log: after(log, 'turn_ended') });

const WARNED = new State('warned', z.literal(true));

/** Tells the chat of something that it should mend, such as a broken settings file, once in a session. */
export function warnOnce(turn: Turn, markdown: string): void {
  const root = rootOf(turn);
  if (WARNED.get(root, markdown)) return;
  WARNED.set(root, true, markdown);
  root.record({ type: 'notice', user: `⚠️ ${markdown}` });
}
