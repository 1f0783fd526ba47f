import { createRoute } from '@hono/zod-openapi';
import { type Credential, findCredentials } from '../../db/queries/credentials.ts';
import { CreatedToken, NewToken, Token } from '../../protocol/api/access.ts';
import { PageQuery, pageOf } from '../../protocol/api/shared.ts';
import { issue, revokeToken } from '../access/issue.ts';
import type { Context } from '../context.ts';
import { oldestFirst, pageThrough } from './paging.ts';
import { asCaller, byId, errors, fail, json, jsonBody, newRouter } from './routing.ts';

const list = createRoute({
  method: 'get',
  path: '/tokens',
  summary: 'List named tokens',
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Token), 'Oldest first'), ...errors },
});

const create = createRoute({
  method: 'post',
  path: '/tokens',
  summary: 'Create a named token',
  request: { body: jsonBody(NewToken) },
  responses: { 201: json(CreatedToken, 'The token is shown only this once'), ...errors },
});

const revoke = createRoute({
  method: 'delete',
  path: '/tokens/{id}',
  summary: 'Revoke a token',
  request: byId,
  responses: { 204: { description: 'Revoked' }, ...errors },
});

const toToken = ({ id, name, scope, person, createdAt, usedAt }: Credential): Token => ({
  id,
  name,
  scope: scope ?? 'read-only',
  createdBy: person,
  createdAt: createdAt.toISOString(),
  usedAt: usedAt?.toISOString() ?? null,
});

export const tokenRoutes = (context: Context) =>
  newRouter()
    .openapi(list, async (c) => {
      const tokens = await context.db.query((tx) => findCredentials(tx, { kind: 'token' }));
      return c.json(pageThrough(tokens.map(toToken), c.req.valid('query'), oldestFirst), 200);
    })
    .openapi(create, async (c) => {
      const wanted = c.req.valid('json');
      const token = await asCaller(context, c, async (work, { person }) => {
        const { secret, credential } = await issue(work, { kind: 'token', person, ...wanted });
        work.audit({ action: 'changed', person, detail: { apiToken: credential.id, to: wanted } });
        return { ...toToken(credential), token: secret };
      });
      return c.json(token, 201);
    })
    .openapi(revoke, async (c) => {
      const { id } = c.req.valid('param');
      await asCaller(context, c, async (work, { person }) => {
        if (!(await revokeToken(work, id, person)))
          fail(404, `There is no token ${id}. GET /api/v1/tokens lists them.`);
      });
      return c.body(null, 204);
    });
