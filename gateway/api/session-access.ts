// Reaching a session on a caller's behalf. One that they may not see is answered as one that does not exist.
import { findSession } from '../../db/queries/session-list.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import type { SessionSummary } from '../../protocol/api/sessions.ts';
import type { Place } from '../../protocol/chat.ts';
import { conversationId, platformOf } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import { API_ADMIN, API_PLATFORM } from '../identity.ts';
import { ACCOUNTS } from '../people/accounts.ts';
import { reposOpenTo } from '../sessions/repos.ts';
import type { Session } from '../sessions/session.ts';
import { maySee } from '../sessions/visibility.ts';
import type { Work } from '../sessions/work.ts';
import { fail } from './errors.ts';

export const noSuchSession = (id: string) =>
  fail(404, `There is no session ${id}. GET /api/v1/sessions lists them, and /status in a chat shows its id.`);

export async function readSession(work: Work, person: Person, id: string): Promise<SessionRow> {
  const row = await findSession(work.tx, id);
  return row && (await maySee(work, person, row)) ? row : noSuchSession(id);
}

export async function lockSessionFor(work: Work, person: Person, id: string): Promise<Session> {
  const session = await work.session(id);
  return session && (await maySee(work, person, session.row)) ? session : noSuchSession(id);
}

/** Each person has their own in a session, since the replies to their commands are for them alone. */
export const conversationOf = (person: Person, sessionId: string) =>
  conversationId(API_PLATFORM, person.id === API_ADMIN.id ? sessionId : `${sessionId}@${person.id}`);

export const placeOf = ({ id }: Person): Place => ({
  id: platformOf(id) === API_PLATFORM ? id : `${API_PLATFORM}:${id}`,
  private: true,
});

export async function startSession(work: Work, person: Person, id: string, repo: string | undefined): Promise<Session> {
  if (repo) {
    const open = await reposOpenTo(work, person);
    if (!open.includes(repo)) fail(400, `No worker has a repo named ${repo}. They have: ${open.join(', ') || 'none'}.`);
  }
  return work.newSession(conversationOf(person, id), person, placeOf(person), { id, repo: repo ?? null });
}

export async function summaryOf(work: Work, row: SessionRow): Promise<SessionSummary> {
  const { id, title, repo, status, ownerId, principal, model, mode, workerId, costUsd, pinned, archived } = row;
  const { name } =
    [principal, API_ADMIN].find((each) => each?.id === ownerId) ?? (await ACCOUNTS.get(work, ownerId)) ?? {};
  return {
    ...{ id, title, repo, status, model, mode, workerId, costUsd, pinned, archived },
    platform: platformOf(row.placeId),
    owner: { id: ownerId, name: name || ownerId },
    private: row.private,
    turns: row.turn,
    createdAt: row.createdAt.toISOString(),
    updatedAt: row.statusAt.toISOString(),
  };
}
