import { createRoute } from '@hono/zod-openapi';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { NewPlugin } from '../../../protocol/api/team/extensions.ts';
import { Plugin, type PluginRequest } from '../../../protocol/plugins.ts';
import type { Context } from '../../context.ts';
import type { Work } from '../../sessions/work.ts';
import { PLUGINS } from '../../settings/kinds.ts';
import { requestToAdd, requestToUpdate } from '../../settings/plugins.ts';
import { pageThrough } from '../paging.ts';
import { type ApiRequest, asCaller, errors, fail, json, jsonBody, newRouter, noContent } from '../routing.ts';
import { askWorker } from './ask-worker.ts';
import { byName } from './shared.ts';

const list = createRoute({
  method: 'get',
  path: '/plugins',
  summary: 'List plugins',
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Plugin), 'By name'), ...errors },
});

const add = createRoute({
  method: 'post',
  path: '/plugins',
  summary: 'Add a plugin, pinned to the commit that a worker finds',
  request: { body: jsonBody(NewPlugin) },
  responses: { 201: json(Plugin, 'The plugin'), ...errors },
});

const update = createRoute({
  method: 'post',
  path: '/plugins/{name}/update',
  summary: 'Pin a plugin to the newest commit of its ref, or of another',
  request: { ...byName, body: jsonBody(NewPlugin.pick({ ref: true })) },
  responses: { 200: json(Plugin, 'The plugin'), ...errors },
});

const remove = createRoute({
  method: 'delete',
  path: '/plugins/{name}',
  summary: 'Remove a plugin',
  request: byName,
  responses: noContent('Removed'),
});

const findPlugin = async (work: Work, name: string) =>
  (await PLUGINS.get(work, name)) ?? fail(404, `There is no plugin ${name}. GET /api/v1/plugins lists them.`);

export function pluginRoutes(context: Context) {
  async function pin(c: ApiRequest, request: (work: Work) => Promise<PluginRequest>): Promise<Plugin> {
    const { question } = await askWorker(context, c, async (work) => ({
      errand: 'plugin',
      argument: await request(work),
    }));
    return asCaller(context, c, (work) => findPlugin(work, question.argument.name));
  }

  return newRouter()
    .openapi(list, async (c) => {
      const plugins = await asCaller(context, c, (work) => PLUGINS.all(work));
      return c.json(
        pageThrough([...plugins.values()], c.req.valid('query'), ({ name }) => name),
        200,
      );
    })
    .openapi(add, async (c) => {
      const { source, ref } = c.req.valid('json');
      return c.json(await pin(c, (work) => requestToAdd(work, source, ref || undefined)), 201);
    })
    .openapi(update, async (c) => {
      const { name, ref } = { ...c.req.valid('param'), ...c.req.valid('json') };
      return c.json(await pin(c, async (work) => requestToUpdate(await findPlugin(work, name), ref || undefined)), 200);
    })
    .openapi(remove, async (c) => {
      const { name } = c.req.valid('param');
      await asCaller(context, c, (work) => findPlugin(work, name).then(() => PLUGINS.set(work, name, undefined)));
      return c.body(null, 204);
    });
}
