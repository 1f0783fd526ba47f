// What needs a session's files, and so its worker.
import { createRoute } from '@hono/zod-openapi';
import { deleteBlobs } from '../../db/queries/blobs.ts';
import { Diff } from '../../protocol/api/diff.ts';
import { ForkRequest, SessionSummary } from '../../protocol/api/sessions.ts';
import type { Context } from '../context.ts';
import { readFile } from '../files.ts';
import { obstacleToFork } from '../sessions/fork.ts';
import { lookUp } from '../sessions/look-up.ts';
import { reportIn, startErrand, workerOffline } from './errand.ts';
import { asCaller, byId, errors, fail, json, jsonBody, newRouter, openTo } from './routing.ts';
import { lockSessionFor, readSession, summaryOf } from './session-access.ts';

const UNCHANGED: Diff = { files: [], moreFiles: 0 };

const diff = createRoute({
  method: 'get',
  path: '/sessions/{id}/diff',
  summary: 'Show all that a session has changed, committed or not',
  ...openTo('viewer'),
  request: byId,
  responses: { 200: json(Diff, 'By file, hunk and line'), ...errors },
});

const fork = createRoute({
  method: 'post',
  path: '/sessions/{id}/fork',
  summary: 'Copy a session’s conversation and files into a new session',
  ...openTo('viewer'),
  request: { ...byId, body: jsonBody(ForkRequest) },
  responses: { 201: json(SessionSummary, 'The new session'), ...errors },
});

export const sessionWorkspaceRoutes = (context: Context) =>
  newRouter()
    .openapi(diff, async (c) => {
      const { id } = c.req.valid('param');
      const conversation = await asCaller(context, c, async (work, { person }) => {
        const session = await lockSessionFor(work, person, id);
        if (!session.row.repo || session.row.lastSeq === 0) return undefined;
        // This may bring a removed workspace back, which must then be removed again.
        session.row.shelvedSeq = 0;
        return (await startErrand(session, person, 'structuredDiff')) ?? workerOffline();
      });
      const file = conversation && (await reportIn(context, conversation)).messages[0]?.file;
      if (!file) return c.json(UNCHANGED, 200);
      const content = await readFile(context.db, file);
      await context.db.query((tx) => deleteBlobs(tx, id, [file.id]));
      return c.json(Diff.parse(JSON.parse(content.toString())), 200);
    })
    .openapi(fork, async (c) => {
      const title = context.redactor.text(c.req.valid('json').title ?? '');
      const conversation = await asCaller(context, c, async (work, { person }) => {
        const session = await lockSessionFor(work, person, c.req.valid('param').id);
        const obstacle = obstacleToFork(session.row);
        if (obstacle) fail(409, obstacle);
        return (await startErrand(session, person, 'fork', title)) ?? workerOffline();
      });
      const { sessionId, messages } = await reportIn(context, conversation);
      if (!sessionId) fail(409, messages.at(-1)?.markdown ?? 'The session was deleted meanwhile.');
      const summary = await lookUp(context, async (work) =>
        summaryOf(work, await readSession(work, c.var.caller.person, sessionId)),
      );
      return c.json(summary, 201);
    });
