// On the API's platform, each named token is a person, who is gone once it no longer works.

import { addressOf } from '../../protocol/ids.ts';
import type { Role } from '../../protocol/policy.ts';
import { API_ADMIN } from '../identity.ts';
import type { Work } from '../sessions/work.ts';
import { currentCredentials } from './issue.ts';

/** A read-only token sees as an admin does. The API's guard keeps it from acting. */
export async function roleOfToken(work: Work, personId: string): Promise<Role | undefined> {
  if (personId === API_ADMIN.id) return 'admin';
  const [token] = await currentCredentials(work, { kind: 'token', id: addressOf(personId) });
  return token && (token.scope === 'chat' ? 'member' : 'admin');
}
