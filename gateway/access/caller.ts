import { MINUTE_MS } from '../../base/clock.ts';
import { markUsed } from '../../db/queries/credentials.ts';
import type { Person, Role } from '../../protocol/policy.ts';
import type { Context } from '../context.ts';
import { API_ADMIN, API_PLATFORM } from '../identity.ts';
import { roleOf } from '../people/accounts.ts';
import { lookUp } from '../sessions/look-up.ts';
import { hashToken, sameToken } from '../tokens.ts';
import { currentCredentials } from './issue.ts';

/** Who sent an API request. */
export interface Caller {
  person: Person;
  /** The best that they have in any repo, as of this request. */
  role: Role;
  /** Their credential can look, but change nothing. */
  readOnly: boolean;
  /** Set for a browser that is signed in. */
  signInId?: string;
}

/** Whom a bearer token stands for. */
export async function identify(context: Context, bearer: string): Promise<Caller | undefined> {
  if (sameToken(bearer, context.adminToken)) return { person: API_ADMIN, role: 'admin', readOnly: false };
  return holderOf(context, 'token', bearer);
}

export async function holderOf(
  context: Context,
  kind: 'token' | 'browser',
  secret: string,
): Promise<Caller | undefined> {
  if (!secret) return undefined;
  return lookUp(context, async (work) => {
    const [credential] = await currentCredentials(work, { kind, hash: hashToken(secret) });
    if (!credential) return undefined;
    const { id, name, scope, usedAt } = credential;
    const person = kind === 'token' ? { id: `${API_PLATFORM}:${id}`, name } : credential.person;
    const role = await roleOf(work, person);
    if (!role) return undefined;
    if (!usedAt || Date.now() - usedAt.getTime() > MINUTE_MS) await markUsed(work.tx, id);
    return { person, role, readOnly: scope === 'read-only', signInId: kind === 'browser' ? id : undefined };
  });
}
