import { z } from 'zod';

const DiffLine = z.object({
  kind: z.enum(['context', 'added', 'removed']),
  text: z.string(),
  oldNumber: z.number().nullable(),
  newNumber: z.number().nullable(),
});

export const DiffFile = z.object({
  path: z.string(),
  renamedFrom: z.string().optional(),
  status: z.enum(['added', 'deleted', 'modified', 'renamed']),
  added: z.number(),
  removed: z.number(),
  /** Why it has no hunks, if it has changes that they would show. */
  omitted: z.enum(['binary', 'too large']).optional(),
  hunks: z.array(z.object({ header: z.string(), lines: z.array(DiffLine) })),
});
export type DiffFile = z.infer<typeof DiffFile>;

/** All that a session has changed, committed or not. */
export const Diff = z.object({
  files: z.array(DiffFile),
  /** How many changed files are not listed. */
  moreFiles: z.number(),
});
export type Diff = z.infer<typeof Diff>;
