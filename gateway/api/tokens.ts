import { createRoute } from '@hono/zod-openapi';
import type { Credential } from '../../db/queries/credentials.ts';
import { CreatedToken, NewToken, Token } from '../../protocol/api/access.ts';
import { PageQuery, pageOf } from '../../protocol/api/shared.ts';
import { currentCredentials, issue, revokeToken } from '../access/issue.ts';
import type { Context } from '../context.ts';
import { lookUp } from '../sessions/look-up.ts';
import { oldestFirst, pageThrough } from './paging.ts';
import { asCaller, byId, errors, fail, json, jsonBody, newRouter, noContent } from './routing.ts';

const list = createRoute({
  method: 'get',
  path: '/tokens',
  summary: 'List the named tokens that work',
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
  summary: 'Revoke a token, and those that were made with it',
  request: byId,
  responses: noContent('Revoked'),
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
      const tokens = await lookUp(context, (work) => currentCredentials(work, { kind: 'token' }));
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
