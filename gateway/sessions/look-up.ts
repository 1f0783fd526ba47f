import type { Context } from '../context.ts';
import { Work } from './work.ts';

/** For reading through code that takes a `Work`, with no transaction. Nothing that is put in it is saved. */
export const lookUp = <T>(context: Context, body: (work: Work) => Promise<T>): Promise<T> =>
  context.db.query((tx) => body(new Work(context, tx)));
