// Links that show one session to whoever has them, and the routes that those links open.
import { createRoute } from '@hono/zod-openapi';
import { HOUR_MS } from '../../base/clock.ts';
import { type Credential, takeCredential } from '../../db/queries/credentials.ts';
import { findBlob } from '../../db/queries/session-files.ts';
import { findSession } from '../../db/queries/session-list.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import { CreatedShare, NewShare, Share } from '../../protocol/api/access.ts';
import { SharedSession } from '../../protocol/api/sessions.ts';
import { PageQuery, pageOf } from '../../protocol/api/shared.ts';
import { TranscriptItem } from '../../protocol/api/transcript.ts';
import { Id } from '../../protocol/ids.ts';
import { baseUrlOf } from '../access/browser.ts';
import { currentCredentials, expiryOf, issue } from '../access/issue.ts';
import type { Context } from '../context.ts';
import { atLeast, roleOf } from '../people/accounts.ts';
import { lookUp } from '../sessions/look-up.ts';
import { maySee } from '../sessions/visibility.ts';
import type { Work } from '../sessions/work.ts';
import { bearerOf, hashToken } from '../tokens.ts';
import { transcriptItems } from '../trace/transcript.ts';
import { fail } from './errors.ts';
import { DOWNLOAD, noSuchFile, sendFile } from './files.ts';
import { oldestFirst, pageThrough } from './paging.ts';
import { type ApiRequest, asCaller, byId, errors, json, jsonBody, newRouter, noContent, openTo } from './routing.ts';
import { lockSessionFor, readSession, summaryOf } from './session-access.ts';
import { BACKWARDS, pageOfLog } from './session-log.ts';

const WITH_LINK = { ...openTo('anyone'), description: 'The bearer token is what follows the # in a share link.' };

const list = createRoute({
  method: 'get',
  path: '/sessions/{id}/shares',
  summary: 'List a session’s share links',
  ...openTo('viewer'),
  request: { ...byId, query: PageQuery },
  responses: { 200: json(pageOf(Share), 'Oldest first'), ...errors },
});

const create = createRoute({
  method: 'post',
  path: '/sessions/{id}/shares',
  summary: 'Make a read-only link to a session',
  ...openTo('member'),
  request: { ...byId, body: jsonBody(NewShare) },
  responses: { 201: json(CreatedShare, 'The link is shown only this once'), ...errors },
});

const revoke = createRoute({
  method: 'delete',
  path: '/sessions/{id}/shares/{shareId}',
  summary: 'Revoke a share link',
  ...openTo('viewer'),
  request: { params: byId.params.extend({ shareId: Id }) },
  responses: noContent('Revoked'),
});

const describe = createRoute({
  method: 'get',
  path: '/shared',
  summary: 'Describe the session that a link shares',
  ...WITH_LINK,
  responses: { 200: json(SharedSession, 'The session'), ...errors },
});

const transcript = createRoute({
  method: 'get',
  path: '/shared/transcript',
  summary: 'Read the session that a link shares',
  ...WITH_LINK,
  request: { query: PageQuery },
  responses: { 200: json(pageOf(TranscriptItem), BACKWARDS), ...errors },
});

const download = createRoute({
  method: 'get',
  path: '/shared/files/{id}',
  summary: 'Fetch a file of the session that a link shares',
  ...WITH_LINK,
  ...DOWNLOAD,
});

const toShare = (share: Credential): Share => ({
  id: share.id,
  createdBy: share.person,
  createdAt: share.createdAt.toISOString(),
  expiresAt: expiryOf(share),
});

/** A stranger learns who spoke, but not how to reach them. */
function withoutIds(item: TranscriptItem): TranscriptItem {
  if (item.type === 'user') return { ...item, sender: { ...item.sender, id: '' } };
  if (item.type !== 'approval' || !item.decision) return item;
  return { ...item, decision: { ...item.decision, by: { ...item.decision.by, id: '' } } };
}

export function shareRoutes(context: Context) {
  /** A link shows no more than whoever made it may still see. */
  const withLink = <T>(c: ApiRequest, read: (work: Work, row: SessionRow, share: Credential) => Promise<T>) =>
    lookUp(context, async (work) => {
      const hash = hashToken(bearerOf(c.req.header('authorization')));
      const [share] = await currentCredentials(work, { kind: 'share', hash });
      const row = share?.sessionId ? await findSession(work.tx, share.sessionId) : undefined;
      if (!share || !row || !(await maySee(work, share.person, row)))
        fail(401, 'This link has expired or was revoked. Ask whoever sent it for a new one.');
      return read(work, row, share);
    });

  return newRouter()
    .openapi(list, async (c) => {
      const shares = await lookUp(context, async (work) => {
        const { id } = await readSession(work, c.var.caller.person, c.req.valid('param').id);
        return currentCredentials(work, { kind: 'share', sessionId: id });
      });
      return c.json(pageThrough(shares.map(toShare), c.req.valid('query'), oldestFirst), 200);
    })
    .openapi(create, async (c) => {
      const lastsMs = c.req.valid('json').expiresInHours * HOUR_MS;
      const created = await asCaller(context, c, async (work, { person }) => {
        const session = await lockSessionFor(work, person, c.req.valid('param').id);
        const { id: sessionId, repo } = session.row;
        if (!atLeast(await roleOf(work, person, repo), 'member'))
          fail(403, 'Only a member of its repo can share a session.');
        const { secret, credential } = await issue(work, { kind: 'share', person, name: '', sessionId, lastsMs });
        session.audit('changed', person, { share: credential.id, to: { expiresAt: expiryOf(credential) } });
        return { ...toShare(credential), url: new URL(`/shared#${secret}`, baseUrlOf(c, context.config)).href };
      });
      return c.json(created, 201);
    })
    .openapi(revoke, async (c) => {
      const { id, shareId } = c.req.valid('param');
      await asCaller(context, c, async (work, { person }) => {
        const session = await lockSessionFor(work, person, id);
        if (!(await takeCredential(work.tx, { kind: 'share', id: shareId, sessionId: id })))
          fail(404, `This session has no share link ${shareId}.`);
        session.audit('changed', person, { share: shareId, to: null });
      });
      return c.body(null, 204);
    })
    .openapi(describe, async (c) => {
      const all = await withLink(c, async (work, row, share) => ({
        ...(await summaryOf(work, row)),
        expiresAt: expiryOf(share),
      }));
      return c.json(SharedSession.parse(all), 200);
    })
    .openapi(transcript, async (c) => {
      const page = await withLink(c, ({ tx }, row) =>
        pageOfLog(tx, { row, whole: false }, c.req.valid('query'), (log) => transcriptItems(log).map(withoutIds)),
      );
      return c.json(page, 200);
    })
    .openapi(download, async (c) => {
      const { id } = c.req.valid('param');
      await withLink(c, async ({ tx }, row) => (await findBlob(tx, id))?.sessionId === row.id || noSuchFile(id));
      return sendFile(c, context, id, c.req.valid('query').name);
    });
}
