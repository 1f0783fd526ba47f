// Who may see which sessions.
import { reposOfSessions, type SessionFilter } from '../../db/queries/session-list.ts';
import type { SessionRow, Visibility } from '../../db/queries/sessions.ts';
import { platformOf } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Invocation } from '../commands/command.ts';
import { API_PLATFORM } from '../identity.ts';
import { identitiesOf, roleOf } from '../people/accounts.ts';
import type { Work } from './work.ts';

/** The owner of what is left of a deleted session while its worker clears up. */
export const NOBODY = '';

/**
 * The sessions that may be named in this conversation. Everyone in a shared place reads the reply, so there it is
 * that place's sessions and no others. In private, it is the person's own, from every platform.
 */
export async function visibilityFor({ work, session, conversationId, sender }: Invocation): Promise<Visibility> {
  if (platformOf(conversationId) === API_PLATFORM) return sessionsOpenTo(work, sender);
  return session.row.private ? { ownerIds: await identitiesOf(work, sender) } : { placeId: session.row.placeId };
}

/** Through the API, an admin sees all. Nothing there shows who is in a channel, so others see what they would in a DM. */
export async function sessionsOpenTo(work: Work, person: Person): Promise<SessionFilter> {
  if ((await roleOf(work, person)) === 'admin') return {};
  const ownerIds = await identitiesOf(work, person);
  const openRepos: string[] = [];
  for (const repo of await reposOfSessions(work.tx, { ownerIds }))
    if (await roleOf(work, person, repo)) openRepos.push(repo);
  return { ownerIds, openRepos };
}

/** The same rule, for one session. */
export async function maySee(
  work: Work,
  person: Person,
  { ownerId, repo }: Pick<SessionRow, 'ownerId' | 'repo'>,
): Promise<boolean> {
  const role = ownerId === NOBODY ? undefined : await roleOf(work, person, repo);
  return role === 'admin' || (role !== undefined && (await identitiesOf(work, person)).includes(ownerId));
}
