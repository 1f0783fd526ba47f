// Making, finding and ending credentials. Each secret is returned once, and only its hash is kept.
import { createHmac } from 'node:crypto';
import { MINUTE_MS } from '../../base/clock.ts';
import {
  type Credential,
  findCredentials,
  insertCredential,
  type Match,
  type NewCredential,
  takeCredential,
} from '../../db/queries/credentials.ts';
import type { SignInLink } from '../../protocol/api/access.ts';
import type { Person } from '../../protocol/policy.ts';
import { API_ADMIN, API_PLATFORM } from '../identity.ts';
import { roleOf } from '../people/accounts.ts';
import type { Work } from '../sessions/work.ts';
import { hashToken, newSecret, newToken } from '../tokens.ts';

export const LINK_MINUTES = 10;

type Within = Pick<Work, 'tx' | 'context'>;

/** An id shows under which admin token its credential was made. */
const idFor = ({ context }: Within, hash: string) =>
  `key_${createHmac('sha256', context.adminToken).update(hash).digest('hex').slice(0, 16)}`;

/** What the admin token made ends when that changes, and a named token works only while its maker is an admin. */
export async function isCurrent(work: Work, { id, kind, hash, person }: Credential): Promise<boolean> {
  if (person.id === API_ADMIN.id) return id === idFor(work, hash);
  return kind !== 'token' || (await roleOf(work, person)) === 'admin';
}

export async function currentCredentials(work: Work, match: Match): Promise<Credential[]> {
  const current: Credential[] = [];
  for (const each of await findCredentials(work.tx, match)) if (await isCurrent(work, each)) current.push(each);
  return current;
}

export async function issue(work: Within, about: Omit<NewCredential, 'id' | 'hash'>) {
  const secret = about.kind === 'token' ? newToken('key') : newSecret();
  const hash = hashToken(secret);
  return { secret, credential: await insertCredential(work.tx, { ...about, id: idFor(work, hash), hash }) };
}

/** For every kind but a token, which has none. */
export const expiryOf = ({ expiresAt, createdAt }: Credential) => (expiresAt ?? createdAt).toISOString();

/** The code is in the fragment, which no link preview, proxy or log is ever sent. */
export async function newSignInLink(work: Within, person: Person, baseUrl: string): Promise<SignInLink> {
  const { secret, credential } = await issue(work, {
    kind: 'link',
    person,
    name: '',
    lastsMs: LINK_MINUTES * MINUTE_MS,
  });
  return { url: new URL(`/sign-in#${secret}`, baseUrl).href, expiresAt: expiryOf(credential) };
}

/** With those that were made with it. Returns whether there was such a token. */
export async function revokeToken(work: Work, id: string, by: Person): Promise<boolean> {
  if (!(await takeCredential(work.tx, { kind: 'token', id }))) return false;
  work.audit({ action: 'changed', person: by, detail: { apiToken: id, to: null } });
  await revokeTokensOf(work, [`${API_PLATFORM}:${id}`], by);
  return true;
}

/** For good, so that they do not work again if their maker becomes an admin again. */
export async function revokeTokensOf(work: Work, personIds: string[], by: Person): Promise<void> {
  for (const { id, person } of await findCredentials(work.tx, { kind: 'token' }))
    if (personIds.includes(person.id)) await revokeToken(work, id, by);
}

/** For good, so that a lost phone is not signed in again when its owner is let back in. */
export async function endSignInsAndLinksOf({ tx }: Work, personIds: string[]): Promise<void> {
  for (const kind of ['link', 'browser', 'share'] as const)
    for (const { id, person } of await findCredentials(tx, { kind }))
      if (personIds.includes(person.id)) await takeCredential(tx, { kind, id });
}
