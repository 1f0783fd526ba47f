// Finding sessions, and keeping them in order.
import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { deleteSession } from '../../db/queries/housekeeping.ts';
import { searchPassages } from '../../db/queries/passages.ts';
import { keyOf, listSessions } from '../../db/queries/session-list.ts';
import { insertSession, lockSession } from '../../db/queries/sessions.ts';
import { ListedSession, NewSession, SessionChange, SessionQuery, SessionSummary } from '../../protocol/api/sessions.ts';
import { type Page, pageOf } from '../../protocol/api/shared.ts';
import { isActive } from '../../protocol/events.ts';
import { conversationId, Id, newId } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Context } from '../context.ts';
import { API_PLATFORM } from '../identity.ts';
import { lookUp } from '../sessions/look-up.ts';
import { excerptOf, indexSessions, retitle, searchWords } from '../sessions/search-index.ts';
import { titleOf } from '../sessions/turns.ts';
import { NOBODY, sessionsOpenTo } from '../sessions/visibility.ts';
import type { Work } from '../sessions/work.ts';
import { reportIn, startErrand } from './errand.ts';
import { readCursor, toPage } from './paging.ts';
import { asCaller, byId, errors, fail, json, jsonBody, newRouter, noContent, openTo } from './routing.ts';
import { lockSessionFor, noSuchSession, readSession, startSession, summaryOf } from './session-access.ts';

const ListKey = z.tuple([z.boolean(), z.int().min(0), Id]);

const list = createRoute({
  method: 'get',
  path: '/sessions',
  summary: 'List or search sessions',
  ...openTo('viewer'),
  request: { query: SessionQuery },
  responses: { 200: json(pageOf(ListedSession), 'Newest first. Unless it is a search, pinned ones lead.'), ...errors },
});

const create = createRoute({
  method: 'post',
  path: '/sessions',
  summary: 'Create an empty session, to upload files to before its first message',
  ...openTo('viewer'),
  request: { body: jsonBody(NewSession) },
  responses: { 201: json(SessionSummary, 'It is not listed until its first turn'), ...errors },
});

const read = createRoute({
  method: 'get',
  path: '/sessions/{id}',
  summary: 'Describe a session',
  ...openTo('viewer'),
  request: byId,
  responses: { 200: json(SessionSummary, 'The session'), ...errors },
});

const change = createRoute({
  method: 'patch',
  path: '/sessions/{id}',
  summary: 'Rename, pin or archive a session',
  ...openTo('viewer'),
  request: { ...byId, body: jsonBody(SessionChange) },
  responses: { 200: json(SessionSummary, 'The session'), ...errors },
});

const remove = createRoute({
  method: 'delete',
  path: '/sessions/{id}',
  summary: 'Delete a session with its log, files, share links and workspace',
  request: byId,
  responses: noContent('Deleted'),
});

async function findSessions(work: Work, person: Person, query: SessionQuery): Promise<Page<ListedSession>> {
  const { q = '', limit, cursor, archived, ...asked } = query;
  const after = readCursor(cursor, ListKey);
  const open = await sessionsOpenTo(work, person);
  const filter = { ...asked, archived: archived === 'any' ? undefined : archived === 'true', ...open };
  const words = searchWords(q);
  const find = async () => {
    if (!q.trim())
      return (await listSessions(work.tx, filter, limit + 1, after)).map((session) => ({ session, event: null }));
    if (words.length === 0) return [];
    return searchPassages(work.tx, words, filter, limit + 1, after);
  };
  const { items: found, nextCursor } = toPage(await find(), limit, ({ session }) => keyOf(session));
  const items: ListedSession[] = [];
  for (const { session, event } of found)
    items.push({ ...(await summaryOf(work, session)), excerpt: excerptOf(event, words) || undefined });
  return { items, nextCursor };
}

/** Returns where the worker will say that the workspace is gone too. */
async function erase(work: Work, person: Person, id: string): Promise<string | undefined> {
  const row = await lockSession(work.tx, id);
  if (!row || row.ownerId === NOBODY) return noSuchSession(id);
  if (isActive(row.status)) fail(409, 'This session is working or waiting. Stop it first.');
  await deleteSession(work.tx, id, conversationId(API_PLATFORM, id));
  work.audit({ action: 'changed', person, sessionId: id, repo: row.repo, detail: { session: id, to: null } });
  if (!row.workerId) return undefined;

  // An errand needs a session, so an empty one stands in until the worker has answered.
  const standIn = work.adopt(await insertSession(work.tx, { ...row, ownerId: NOBODY, allowRules: [] }));
  standIn.row.workerId = row.workerId;
  return startErrand(standIn, person, 'discard');
}

export const sessionRoutes = (context: Context) =>
  newRouter()
    .openapi(list, async (c) => {
      const query = c.req.valid('query');
      const { person } = c.var.caller;
      // By itself, as it locks sessions that may be running, which must not wait for the search.
      if (query.q && !query.cursor)
        await asCaller(context, c, async (work) => indexSessions(work, await sessionsOpenTo(work, person)));
      return c.json(await lookUp(context, (work) => findSessions(work, person, query)), 200);
    })
    .openapi(create, async (c) => {
      const summary = await asCaller(context, c, async (work, { person }) =>
        summaryOf(work, (await startSession(work, person, newId('ses'), c.req.valid('json').repo)).row),
      );
      return c.json(summary, 201);
    })
    .openapi(read, async (c) => {
      const summary = await lookUp(context, async (work) =>
        summaryOf(work, await readSession(work, c.var.caller.person, c.req.valid('param').id)),
      );
      return c.json(summary, 200);
    })
    .openapi(change, async (c) => {
      const { title, ...flags } = c.req.valid('json');
      const summary = await asCaller(context, c, async (work, { person }) => {
        const session = await lockSessionFor(work, person, c.req.valid('param').id);
        if (title) await retitle(session, titleOf(context.redactor.text(title)));
        return summaryOf(work, Object.assign(session.row, flags));
      });
      return c.json(summary, 200);
    })
    .openapi(remove, async (c) => {
      const { id } = c.req.valid('param');
      const conversation = await asCaller(context, c, (work, { person }) => erase(work, person, id));
      if (conversation)
        await reportIn(context, conversation).catch((err) =>
          context.log.warn({ err, sessionId: id }, 'A deleted session’s workspace stays'),
        );
      await context.db.query((tx) => deleteSession(tx, id, conversationId(API_PLATFORM, id)));
      return c.body(null, 204);
    });
