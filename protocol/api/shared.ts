// What every route of the HTTP API has in common: one error shape, and paging by cursor.
import { z } from 'zod';

export const ApiError = z.object({ error: z.object({ code: z.string(), message: z.string() }) });
export type ApiError = z.infer<typeof ApiError>;

export const Moment = z.iso.datetime();

/** A name or a title that a person chose. */
export const lineOfText = (maxChars: number) =>
  z
    .string()
    .trim()
    .min(1)
    .max(maxChars)
    .regex(/^\P{Cc}*$/u, 'expected one line of text');

export const PageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().max(1000).optional().describe('The last page’s nextCursor'),
});
export type PageQuery = z.infer<typeof PageQuery>;

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), nextCursor: z.string().nullable().describe('Null on the last page') });

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}
