import type { z } from 'zod';
import { UserError } from '../../base/log.ts';
import { listOf } from './client.ts';

/** The thing with this id, or the only one with this name. */
export async function named<Item extends { id: string; name: string }>(
  item: z.ZodType<Item>,
  noun: string,
  typed: string,
): Promise<Item> {
  const all = await listOf(item, noun);
  const matches = all.filter(({ name }) => name.toLowerCase() === typed.toLowerCase());
  const found = all.find(({ id }) => id === typed) ?? (matches.length === 1 ? matches[0] : undefined);
  if (found) return found;
  throw new UserError(
    matches.length > 1
      ? `Several ${noun} are named ${typed}. Give an id: ${matches.map(({ id }) => id).join(', ')}.`
      : `None of the ${noun} is named ${typed}. “patchbay admin ${noun}” lists them.`,
  );
}
