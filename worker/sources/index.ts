// The places that skills, agents, hooks, rules and MCP servers come from.
import { isTurn, type Visit } from '../engine.ts';
import { warnOnce } from '../state.ts';
import { pluginSource } from './plugin.ts';
import { repoSource, type Source } from './source.ts';

/** The repo at its base commit, then each plugin that this worker could fetch. */
export async function sourcesOf(visit: Visit): Promise<Source[]> {
  const plugins = await Promise.all(visit.plugins.map((plugin) => pluginSource(visit, plugin)));
  for (const { problem } of plugins) if (problem && isTurn(visit)) warnOnce(visit, problem);
  return [await repoSource(visit), ...plugins.flatMap(({ value }) => value ?? [])];
}
