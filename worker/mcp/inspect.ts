// What /mcp says, as data for the API. The visit is to a stand-in session, which must leave nothing behind.
import { rm } from 'node:fs/promises';
import { messageOf } from '../../base/log.ts';
import type { Inspection, McpList, McpServer } from '../../protocol/api/team/extensions.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Visit } from '../engine.ts';
import type { Definition } from './definitions.ts';
import { isShared } from './pool.ts';
import type { Server } from './server.ts';
import type { Servers } from './servers.ts';

const FAILURE_CHARS = 700;

function describe(definition: Definition, server: Server | undefined, failure?: string): McpServer {
  const { name, source, entry } = definition;
  const cause = failure ?? (server?.state === 'failed' ? server.failure : undefined);
  return {
    name,
    origin: { kind: source?.kind ?? 'worker', name: source?.name ?? '' },
    transport: entry.type,
    shared: isShared(definition),
    state: cause === undefined ? (server?.state ?? 'stopped') : 'failed',
    failure: cause === undefined ? null : shorten(cause, FAILURE_CHARS),
    tools: server?.catalog?.tools.map((tool) => tool.name) ?? null,
  };
}

async function test({ pool }: Servers, visit: Visit, definition: Definition): Promise<McpServer> {
  const server = pool.get(visit, definition);
  // Otherwise it would repeat the last failure until its next retry is due.
  if (server.state === 'failed') server.stop();
  const failure = await server.request(visit, 'ping', {}).then(() => undefined, messageOf);
  const found = describe(definition, server, failure);
  if (isShared(definition)) return found;
  pool.prune(visit);
  await rm(visit.workspace.folder, { recursive: true, force: true, maxRetries: 3 });
  return found;
}

/** A test or a restart reports only on the server that it names. */
export async function inspect(servers: Servers, visit: Visit, { action, server }: Inspection): Promise<McpList> {
  const { definitions, problems } = await servers.definitions.of(visit);
  if (action === 'list')
    return { items: definitions.map((each) => describe(each, servers.pool.find(visit, each))), problems };
  const definition = definitions.find(({ name }) => name === server);
  if (definition && action === 'restart') servers.pool.stopEvery(definition);
  return { items: definition ? [await test(servers, visit, definition)] : [], problems };
}
