import { inspectionIn } from '../../protocol/api/team/extensions.ts';
import { externalAgentOf } from '../acp/index.ts';
import type { Turn } from '../engine.ts';
import type { Extension, Parts } from '../extension.ts';
import type { Tool } from '../tools/tool.ts';
import { callTools } from './calls.ts';
import type { Catalog } from './catalog.ts';
import { inspect } from './inspect.ts';
import { commandOf } from './prompts.ts';
import { toolsToOffer } from './search.ts';
import { type Offering, Servers } from './servers.ts';
import { reportOn } from './status.ts';

export function mcp(parts: Parts): Extension {
  const servers = new Servers(parts);
  const { toolOf, resourcesOf, getPrompt } = callTools(servers, parts.redactor);
  const made = new WeakMap<Catalog, Tool[]>();

  function toolsIn({ server, catalog }: Offering): Tool[] {
    const tools = made.get(catalog) ?? [
      ...new Map(catalog.tools.map((listed) => toolOf(server, listed)).map((tool) => [tool.name, tool])).values(),
    ];
    made.set(catalog, tools);
    return tools;
  }

  const sync = (turn: Turn) => (turn.profile.textOnly || externalAgentOf(parts, turn) ? undefined : servers.sync(turn));

  return {
    beforeStep: sync,

    async tools(turn) {
      const offerings = await servers.offerings(turn);
      const withResources = offerings.flatMap(({ server, catalog }) => (catalog.hasResources ? server : []));
      const resources = withResources.length > 0 ? [resourcesOf(withResources)] : [];
      return [...resources, ...toolsToOffer(turn, offerings.flatMap(toolsIn))];
    },

    async findTool(turn, name) {
      if (turn.profile.textOnly) return undefined;
      return [getPrompt, ...(await servers.offerings(turn)).flatMap(toolsIn)].find((tool) => tool.name === name);
    },

    async prompt(turn) {
      return (turn.profile.textOnly ? [] : await servers.offerings(turn))
        .filter(({ catalog }) => catalog.instructions)
        .map(
          ({ server, catalog }) => `The MCP server ${server} says this about its own tools:\n${catalog.instructions}`,
        );
    },

    async commands(turn) {
      await sync(turn);
      return (await servers.offerings(turn)).flatMap(({ server, catalog }) =>
        catalog.prompts.map((prompt) => commandOf(parts.agent, getPrompt.name, server, prompt)),
      );
    },

    // Only a model's calls have a provider's id. Whoever typed the command need not also tap Allow.
    beforeCall: (_turn, { name, providerId }) =>
      name === getPrompt.name && !providerId ? { allowedBy: 'the person who typed the command' } : undefined,

    errands: {
      async mcp(visit, argument) {
        const inspection = inspectionIn(argument);
        return inspection
          ? { messages: [], value: await inspect(servers, visit, inspection) }
          : reportOn(servers, visit, argument);
      },
    },
    endSession: (visit) => servers.pool.prune(visit),
    close: () => servers.pool.close(),
  };
}
