import { createRoute } from '@hono/zod-openapi';
import { revive } from '../../../db/queries/outbox.ts';
import { discardDead, pageOfDead } from '../../../db/queries/undelivered.ts';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { Undelivered } from '../../../protocol/api/team/undelivered.ts';
import type { Context } from '../../context.ts';
import { readCursor, toPage } from '../paging.ts';
import { asCaller, errors, fail, json, newRouter, noContent } from '../routing.ts';
import { byNumber, Serial } from './shared.ts';

const list = createRoute({
  method: 'get',
  path: '/undelivered',
  summary: 'List messages that could not be delivered',
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Undelivered), 'Newest first'), ...errors },
});

const retry = createRoute({
  method: 'post',
  path: '/undelivered/{id}/retry',
  summary: 'Send an undelivered message again',
  request: byNumber,
  responses: noContent('Queued'),
});

const discard = createRoute({
  method: 'delete',
  path: '/undelivered/{id}',
  summary: 'Give up on an undelivered message',
  request: byNumber,
  responses: noContent('Discarded'),
});

const missing = (id: number) => fail(404, `There is no undelivered message ${id}. GET /api/v1/undelivered lists them.`);

export const undeliveredRoutes = (context: Context) =>
  newRouter()
    .openapi(list, async (c) => {
      const { limit, cursor } = c.req.valid('query');
      const before = readCursor(cursor, Serial);
      const rows = await context.db.query((tx) => pageOfDead(tx, limit + 1, before));
      const items = rows.map(({ id, conversationId, message: { kind, markdown }, error, createdAt }) => ({
        ...{ id, conversationId, kind, error },
        markdown: kind === 'answer' || kind === 'error' ? markdown : null,
        createdAt: createdAt.toISOString(),
      }));
      return c.json(
        toPage(items, limit, ({ id }) => id),
        200,
      );
    })
    .openapi(retry, async (c) => {
      const { id } = c.req.valid('param');
      await asCaller(context, c, async (work, { person }) => {
        const conversationId = (await revive(work.tx, id)) ?? missing(id);
        work.audit({ action: 'changed', person, detail: { undelivered: id, to: 'pending' } });
        work.signal({ type: 'posted', conversationId });
      });
      return c.body(null, 204);
    })
    .openapi(discard, async (c) => {
      const { id } = c.req.valid('param');
      await asCaller(context, c, async (work, { person }) => {
        if (!(await discardDead(work.tx, id))) missing(id);
        work.audit({ action: 'changed', person, detail: { undelivered: id, to: 'discarded' } });
      });
      return c.body(null, 204);
    });
