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
import type { Work } from '../sessions/work.ts';
import { hashToken, newSecret, newToken } from '../tokens.ts';

export const LINK_MINUTES = 10;

type Within = Pick<Work, 'tx' | 'context'>;

/** An id shows under which admin token its credential was made. */
const idFor = ({ context }: Within, hash: string) =>
  `key_${createHmac('sha256', context.adminToken).update(hash).digest('hex').slice(0, 16)}`;

/** The sign-ins and links of the admin token end when it changes. A named token stands by itself. */
export const isCurrent = (work: Within, { id, kind, hash, person }: Credential) =>
  kind === 'token' || person.id !== API_ADMIN.id || id === idFor(work, hash);

export const currentCredentials = async (work: Within, match: Match) =>
  (await findCredentials(work.tx, match)).filter((credential) => isCurrent(work, credential));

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

/** Returns whether there was such a token. */
export async function revokeToken(work: Work, id: string, by: Person): Promise<boolean> {
  if (!(await takeCredential(work.tx, { kind: 'token', id }))) return false;
  work.audit({ action: 'changed', person: by, detail: { apiToken: id, to: null } });
  return true;
}

/** With those that were made with them, or someone who is no longer an admin could make themselves one again. */
export async function revokeTokensOf(work: Work, personIds: string[], by: Person): Promise<void> {
  const tokens = await findCredentials(work.tx, { kind: 'token' });
  const makers = new Set(personIds);
  for (const maker of makers)
    for (const { id } of tokens.filter(({ person }) => person.id === maker)) {
      await revokeToken(work, id, by);
      makers.add(`${API_PLATFORM}:${id}`);
    }
}

/** For good, so that a lost phone is not signed in again when its owner is let back in. */
export async function endSignInsAndLinksOf({ tx }: Work, personIds: string[]): Promise<void> {
  for (const kind of ['link', 'browser', 'share'] as const)
    for (const { id, person } of await findCredentials(tx, { kind }))
      if (personIds.includes(person.id)) await takeCredential(tx, { kind, id });
}
