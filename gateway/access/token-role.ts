// On the API's platform, each named token is a person, who is gone once it is revoked.
import type { Tx } from '../../db/database.ts';
import { findCredentials } from '../../db/queries/credentials.ts';
import { addressOf } from '../../protocol/ids.ts';
import type { Role } from '../../protocol/policy.ts';
import { API_ADMIN } from '../identity.ts';

/** A read-only token sees as an admin does. The API's guard keeps it from acting. */
export async function roleOfToken(tx: Tx, personId: string): Promise<Role | undefined> {
  if (personId === API_ADMIN.id) return 'admin';
  const [token] = await findCredentials(tx, { kind: 'token', id: addressOf(personId) });
  return token && (token.scope === 'chat' ? 'member' : 'admin');
}
