import { createRoute } from '@hono/zod-openapi';
import { readAudit } from '../../../db/queries/audit.ts';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { AuditEntry, AuditFilter } from '../../../protocol/audit.ts';
import type { Context } from '../../context.ts';
import { readCursor, toPage } from '../paging.ts';
import { errors, json, newRouter } from '../routing.ts';
import { Serial } from './shared.ts';

const list = createRoute({
  method: 'get',
  path: '/audit',
  summary: 'Read the audit log',
  request: { query: PageQuery.extend(AuditFilter.shape) },
  responses: { 200: json(pageOf(AuditEntry), 'Newest first'), ...errors },
});

export const auditRoutes = ({ db }: Context) =>
  newRouter().openapi(list, async (c) => {
    const { limit, cursor, ...filter } = c.req.valid('query');
    const before = readCursor(cursor, Serial);
    const entries = await db.query((tx) => readAudit(tx, filter, limit + 1, before));
    return c.json(
      toPage(entries, limit, ({ id }) => id),
      200,
    );
  });
