// Whose memory may be seen, and changed, from where.
import type { MemoryRow } from '../../db/queries/memories.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import type { Fact } from '../../protocol/memory.ts';
import type { Person } from '../../protocol/policy.ts';
import { identitiesOf } from '../people/accounts.ts';
import type { Work } from '../sessions/work.ts';

const REPO_PREFIX = 'repo:';

export const repoScopes = (repo: string | null | undefined) => (repo ? [`${REPO_PREFIX}${repo}`] : []);

export const repoOf = (scope: string) => (scope.startsWith(REPO_PREFIX) ? scope.slice(REPO_PREFIX.length) : null);

/** The person's own, in a private chat of their own. None in a shared place, or for an admin who looks in. */
export async function personalScopes(work: Work, session: SessionRow, person: Person | null): Promise<string[]> {
  const identities = session.private && person ? await identitiesOf(work, person) : [];
  return identities.includes(session.ownerId) ? identities : [];
}

export const factOf = ({ id, text, scope, source, createdAt }: MemoryRow): Fact => ({
  id,
  text,
  personal: !repoOf(scope),
  by: source.by.name,
  date: createdAt.toISOString().slice(0, 10),
});

export const VIEWERS_CANNOT = 'A viewer cannot change the repo’s memory. Ask a member.';
