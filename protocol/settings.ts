// Building blocks for each part's configuration schema. A value may come from YAML or from an environment variable.
import { z } from 'zod';

/** Names the variable that sets a field. `secret` values are masked everywhere. */
export const fromEnv = <Schema extends z.ZodType>(env: string, schema: Schema, { secret = false } = {}) =>
  schema.meta({ env, secret });

export const wholeNumber = (min: number, max: number) => {
  const expected = `expected a whole number from ${min} to ${max}`;
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value),
    z.int(expected).min(min, expected).max(max, expected),
  );
};

export const flag = z.union([z.boolean(), z.stringbool()], 'expected true or false');

/** A YAML list, or one comma-separated string. */
export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess(
    (value) => (typeof value === 'string' ? value.split(/[,\n]/).flatMap((part) => part.trim() || []) : value),
    z.array(item, 'expected a list'),
  );

/** One of an enum's values, in any letter case. */
export const oneOf = <Value extends string>(values: readonly Value[]) =>
  z.preprocess(
    (value) => values.find((each) => each.toLowerCase() === String(value).toLowerCase()) ?? value,
    z.enum(values, `expected one of ${values.join(', ')}`),
  );

export const httpUrl = (example: string) => z.url({ protocol: /^https?$/, error: `expected a URL such as ${example}` });

export const token = z
  .string('expected text; put it in quotes')
  .regex(/^[\x21-\x7e]+$/, 'it holds a space, a curly quote or another character that no token has; paste it again');

export function fromJson(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}
