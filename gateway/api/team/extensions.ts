// Skills and MCP servers, as a new session in some repo would find them on some worker.
import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { lineOfText } from '../../../protocol/api/shared.ts';
import { type Inspection, McpList, McpServer, SkillList, WorkerChoice } from '../../../protocol/api/team/extensions.ts';
import type { Context } from '../../context.ts';
import { type ApiRequest, asCaller, errors, fail, json, newRouter, openTo } from '../routing.ts';
import { askWorker } from './ask-worker.ts';
import { checkRepo } from './shared.ts';

const listSkills = createRoute({
  method: 'get',
  path: '/skills',
  summary: 'List the skills that a new session would have',
  ...openTo('viewer'),
  request: { query: WorkerChoice },
  responses: { 200: json(SkillList, 'All of them'), ...errors },
});

const listServers = createRoute({
  method: 'get',
  path: '/mcp',
  summary: 'List the MCP servers that a new session would have. It starts none.',
  ...openTo('viewer'),
  request: { query: WorkerChoice },
  responses: { 200: json(McpList, 'All of them'), ...errors },
});

const onAServer = {
  method: 'post',
  request: { params: z.object({ name: lineOfText(200) }), query: WorkerChoice },
  responses: { 200: json(McpServer, 'The server: ready, or failed and why'), ...errors },
} as const;

const test = createRoute({
  ...onAServer,
  path: '/mcp/{name}/test',
  summary: 'Start an MCP server if need be, and check that it answers',
});

const restart = createRoute({
  ...onAServer,
  path: '/mcp/{name}/restart',
  summary: 'Stop an MCP server in every session on one worker, even in a call, and test it',
});

export function extensionRoutes(context: Context) {
  async function inspect<Found>(
    c: ApiRequest,
    errand: string,
    choice: WorkerChoice,
    argument: Inspection,
    schema: z.ZodType<Found>,
  ) {
    const { value } = await askWorker(context, c, async (work) => {
      if (choice.repo) await checkRepo(work, c.var.caller.person, choice.repo);
      return { ...choice, errand, argument };
    });
    return (
      schema.safeParse(value).data ?? fail(502, 'The worker runs another version. Upgrade it to match the gateway.')
    );
  }

  async function tryServer(c: ApiRequest, action: 'test' | 'restart', server: string, choice: WorkerChoice) {
    const { items } = await inspect(c, 'mcp', choice, { action, server }, McpList);
    const found = items[0] ?? fail(404, `There is no MCP server ${server}. GET /api/v1/mcp lists them.`);
    if (action === 'restart')
      await asCaller(context, c, async (work, { person }) =>
        work.audit({ action: 'changed', person, detail: { mcp: found.name, to: 'restarted' } }),
      );
    return c.json(found, 200);
  }

  return newRouter()
    .openapi(listSkills, async (c) =>
      c.json(await inspect(c, 'skills', c.req.valid('query'), { action: 'list' }, SkillList), 200),
    )
    .openapi(listServers, async (c) =>
      c.json(await inspect(c, 'mcp', c.req.valid('query'), { action: 'list' }, McpList), 200),
    )
    .openapi(test, (c) => tryServer(c, 'test', c.req.valid('param').name, c.req.valid('query')))
    .openapi(restart, (c) => tryServer(c, 'restart', c.req.valid('param').name, c.req.valid('query')));
}
