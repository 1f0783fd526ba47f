// The answer to /mcp.
import type { Report } from '../../protocol/frames.ts';
import { inlineCode, literal, plural, shorten } from '../../protocol/markdown.ts';
import { nearMiss } from '../../protocol/suggest.ts';
import type { Visit } from '../engine.ts';
import { noticeReport } from '../extension.ts';
import type { Catalog } from './catalog.ts';
import type { Definition } from './definitions.ts';
import { isShared } from './pool.ts';
import { usageOf } from './prompts.ts';
import { recordedCatalog, type Servers } from './servers.ts';

const NONE =
  'There are no MCP servers here. Add them to the repo’s `.mcp.json`, or to `mcpServers` in the worker’s `config.yaml`.';
const STATES = { ready: '🟢 ready', starting: '🟡 starting', stopped: '⚪ starts when needed', failed: '🔴 failed' };
const MAX_BUTTONS = 20;
const PROMPTS_SHOWN = 10;

function originOf({ source }: Definition): string {
  if (!source) return 'the worker';
  return source.kind === 'repo' ? 'the repo' : `the plugin ${literal(source.name)}`;
}

function offeredIn(server: string, { tools, prompts, hasResources }: Catalog): string[] {
  const counts = [
    plural(tools.length, 'tool'),
    hasResources && 'resources',
    prompts.length > 0 && plural(prompts.length, 'prompt'),
  ];
  return [
    counts.filter(Boolean).join(', '),
    ...prompts.slice(0, PROMPTS_SHOWN).map((each) => inlineCode(usageOf(server, each))),
  ];
}

async function describe({ pool }: Servers, visit: Visit, definition: Definition): Promise<string> {
  const server = pool.get(visit, definition);
  const known = () => server.catalog ?? recordedCatalog(visit, definition);
  if (server.state === 'stopped' && !known()?.digest) await server.start(visit);
  await server.waitBriefly(visit.signal);
  const catalog = known();
  const isFailing = server.state === 'failed' || (server.state === 'starting' && server.failure);
  return [
    `**${literal(definition.name)}** ${STATES[server.state]}`,
    `From ${originOf(definition)}, over ${definition.entry.type}`,
    ...(isFailing ? [inlineCode(shorten(server.failure, 700))] : []),
    ...(catalog?.digest ? offeredIn(definition.name, catalog) : []),
  ].join('\n');
}

/** `restart` names a server to restart first, or is empty. */
export async function reportOn(servers: Servers, visit: Visit, restart: string): Promise<Report> {
  const { definitions, problems } = await servers.definitions.of(visit);
  const names = definitions.map(({ name }) => name);
  if (restart) {
    const definition =
      definitions.find(({ name }) => name === restart) ??
      definitions.find(({ name }) => name.toLowerCase() === restart.toLowerCase());
    const meant = nearMiss(restart, names);
    if (!definition)
      return noticeReport(
        `There is no MCP server ${inlineCode(shorten(restart, 100))}. ${meant ? `Did you mean ${inlineCode(meant)}?` : '/mcp lists them.'}`,
      );
    const server = servers.pool.get(visit, definition);
    if (server.openRequests > 0 && isShared(definition) && visit.policy.role !== 'admin')
      return noticeReport(
        'That server is shared, and in the middle of a call. Try again in a moment, or ask an admin.',
      );
    server.stop();
    await server.start(visit);
  }
  const lines = await Promise.all(definitions.map((definition) => describe(servers, visit, definition)));
  return {
    ...noticeReport([...lines, ...problems.map((problem) => `⚠️ ${problem}`)].join('\n\n') || NONE),
    offers: names.slice(0, MAX_BUTTONS).map((name) => ({ label: `Restart ${name}`, command: `/mcp restart ${name}` })),
  };
}
