// Making credentials. Each secret is returned once, and only its hash is kept.
import { MINUTE_MS } from '../../base/clock.ts';
import type { Tx } from '../../db/database.ts';
import { type Credential, insertCredential, type NewCredential } from '../../db/queries/credentials.ts';
import type { SignInLink } from '../../protocol/api/access.ts';
import { newId } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import { hashToken, newSecret, newToken } from '../tokens.ts';

export const LINK_MINUTES = 10;

export async function issue(tx: Tx, about: Omit<NewCredential, 'id' | 'hash'>) {
  const secret = about.kind === 'token' ? newToken('key') : newSecret();
  return { secret, credential: await insertCredential(tx, { ...about, id: newId('key'), hash: hashToken(secret) }) };
}

/** For every kind but a token, which has none. */
export const expiryOf = ({ expiresAt, createdAt }: Credential) => (expiresAt ?? createdAt).toISOString();

/** The code is in the fragment, which no link preview, proxy or log is ever sent. */
export async function newSignInLink(tx: Tx, person: Person, baseUrl: string): Promise<SignInLink> {
  const { secret, credential } = await issue(tx, { kind: 'link', person, name: '', lastsMs: LINK_MINUTES * MINUTE_MS });
  return { url: new URL(`/sign-in#${secret}`, baseUrl).href, expiresAt: expiryOf(credential) };
}
