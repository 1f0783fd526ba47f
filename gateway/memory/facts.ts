// Finding, adding and forgetting facts, for the agent, chat and the API alike.

import { deleteMemories, insertMemory, listMemories, type MemoryRow } from '../../db/queries/memories.ts';
import { wordsOf } from '../../db/words.ts';
import { MEMORY_LIMITS } from '../../protocol/memory.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Work } from '../sessions/work.ts';
import { repoOf } from './scopes.ts';

export const MEMORY_FULL = `This memory is full, at ${MEMORY_LIMITS.facts} facts. Forget one that is out of date first.`;

const MAX_QUERY_WORDS = 40;

export const searchWordsOf = (query: string) => wordsOf(query).slice(0, MAX_QUERY_WORDS);

type Saving = { outcome: 'saved' | 'known'; row: MemoryRow } | { outcome: 'full' } | { outcome: 'repeat' };

/** `scopes` is the whole of the memory that `fact.scope` is part of: a person has one for each account. */
export async function addFact(
  { tx, context }: Work,
  scopes: string[],
  fact: Omit<MemoryRow, 'id' | 'createdAt'>,
): Promise<Saving> {
  const text = context.redactor.text(fact.text).replace(/\s+/g, ' ').toWellFormed();
  const known = await listMemories(tx, scopes);
  const same = known.find((each) => each.text === text);
  if (same) return { outcome: 'known', row: same };
  if (known.length >= MEMORY_LIMITS.facts) return { outcome: 'full' };
  const row = await insertMemory(tx, { ...fact, text });
  return row ? { outcome: 'saved', row } : { outcome: 'repeat' };
}

/** Admins read the audit log, so it never holds a personal fact's text. */
export function auditFact(work: Work, { id, scope, text }: MemoryRow, person: Person, to: 'saved' | 'forgotten'): void {
  const repo = repoOf(scope);
  work.audit({ action: 'changed', person, repo, detail: { memory: id, to, text: repo ? text : undefined } });
}

export async function forgetFacts(work: Work, scopes: string[], ids: number[], by: Person): Promise<MemoryRow[]> {
  const gone = await deleteMemories(work.tx, scopes, ids);
  for (const row of gone) auditFact(work, row, by, 'forgotten');
  return gone;
}
