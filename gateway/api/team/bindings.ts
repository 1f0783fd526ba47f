import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { lineOfText, PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { Binding } from '../../../protocol/api/team/repos.ts';
import { RepoName } from '../../../protocol/frames.ts';
import type { Context } from '../../context.ts';
import { BINDINGS } from '../../settings/kinds.ts';
import { pageThrough } from '../paging.ts';
import { asCaller, errors, fail, json, jsonBody, newRouter, noContent } from '../routing.ts';
import { checkRepo } from './shared.ts';

const PlaceId = z
  .string()
  .trim()
  .regex(
    /^(telegram:-?\d{1,20}|slack:[CDG][A-Z0-9]{1,20})$/i,
    'expected a chat’s id, such as slack:C0ABC123 or telegram:-100123',
  )
  .overwrite((id) => id.toLowerCase().replace(/:.*/, (address) => address.toUpperCase()));

const list = createRoute({
  method: 'get',
  path: '/bindings',
  summary: 'List the chats whose new sessions use a set repo',
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Binding), 'By place'), ...errors },
});

const bind = createRoute({
  method: 'put',
  path: '/bindings/{place}',
  summary: 'Have a chat’s new sessions use this repo',
  request: { params: z.object({ place: PlaceId }), body: jsonBody(z.strictObject({ repo: RepoName })) },
  responses: { 200: json(Binding, 'The binding'), ...errors },
});

const unbind = createRoute({
  method: 'delete',
  path: '/bindings/{place}',
  summary: 'Have a chat’s new sessions ask for their repo again',
  // `/repo NAME always` can bind an API client too.
  request: { params: z.object({ place: PlaceId.or(lineOfText(300)) }) },
  responses: noContent('Unbound'),
});

export const bindingRoutes = (context: Context) =>
  newRouter()
    .openapi(list, async (c) => {
      const bound = await asCaller(context, c, (work) => BINDINGS.all(work));
      const bindings = [...bound].map(([place, repo]) => ({ place, repo }));
      return c.json(
        pageThrough(bindings, c.req.valid('query'), ({ place }) => place),
        200,
      );
    })
    .openapi(bind, async (c) => {
      const { place, repo } = { ...c.req.valid('param'), ...c.req.valid('json') };
      await asCaller(context, c, async (work, { person }) => {
        await checkRepo(work, person, repo);
        await BINDINGS.set(work, place, repo);
      });
      return c.json({ place, repo }, 200);
    })
    .openapi(unbind, async (c) => {
      const { place } = c.req.valid('param');
      await asCaller(context, c, async (work) => {
        if (!(await BINDINGS.get(work, place)))
          fail(404, `${place} is not bound. GET /api/v1/bindings lists those that are.`);
        await BINDINGS.set(work, place, undefined);
      });
      return c.body(null, 204);
    });
