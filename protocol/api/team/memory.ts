import { z } from 'zod';
import { RepoName } from '../../frames.ts';
import { FactText } from '../../memory.ts';
import { Person } from '../../policy.ts';

export const Memory = z.object({
  id: z.number(),
  text: z.string(),
  repo: z.string().nullable().describe('Null for a fact about the caller'),
  by: Person,
  createdAt: z.iso.datetime(),
});
export type Memory = z.infer<typeof Memory>;

export const NewMemory = z.strictObject({
  text: FactText,
  repo: RepoName.nullable().describe('With null, it is about the caller, and only they see it'),
});
