import { homedir } from 'node:os';
import { join } from 'node:path';
import JSON5 from 'json5';
import { z } from 'zod';
import { Rules } from '../../../protocol/policy.ts';
import { Harvest, NEEDS_SIGN_IN } from './harvest.ts';

const Servers = z.record(z.string(), z.looseObject({})).default({});
const State = z.object({
  mcpServers: Servers,
  projects: z.record(z.string(), z.object({ mcpServers: Servers })).default({}),
});
const Settings = z.looseObject({ permissions: Rules.loose().prefault({}) });

const SETTINGS_LEFT = {
  hooks: 'hooks run programs, so copy those that you want to hooks in config.yaml',
  enabledPlugins: 'add each plugin with /plugin',
  env: 'commands get only a fixed list of variables',
  sandbox: 'Patchbay has a sandbox of its own',
};
const PERMISSIONS_LEFT = {
  defaultMode: 'PATCHBAY_MODE sets the mode, for everyone',
  additionalDirectories: 'the agent’s file tools stay inside the repo',
};

const parseJson = (text: string) => JSON5.parse(text.trim() || '{}');

export function readClaudeCode({ CLAUDE_CONFIG_DIR }: NodeJS.ProcessEnv): Harvest {
  const harvest = new Harvest('Claude Code');
  const folder = CLAUDE_CONFIG_DIR || join(homedir(), '.claude');

  const state = harvest.read(join(CLAUDE_CONFIG_DIR || homedir(), '.claude.json'), parseJson, State);
  for (const [name, server] of Object.entries(state?.mcpServers ?? {})) {
    if (server.oauth || server.headersHelper) harvest.left.push(`MCP server ${name}: ${NEEDS_SIGN_IN}.`);
    else harvest.servers[name] = server;
  }
  for (const [project, { mcpServers }] of Object.entries(state?.projects ?? {}))
    for (const name of Object.keys(mcpServers))
      harvest.left.push(`MCP server ${name}: it is only for ${project}. Commit it there in .mcp.json.`);

  const settings = harvest.read(join(folder, 'settings.json'), parseJson, Settings);
  if (settings) {
    Object.assign(harvest.rules, Rules.parse(settings.permissions));
    for (const [key, why] of Object.entries({ ...SETTINGS_LEFT, ...PERMISSIONS_LEFT }))
      if (key in settings || key in settings.permissions) harvest.left.push(`The setting ${key}: ${why}.`);
  }

  harvest.addSkillsIn(join(folder, 'skills'));
  harvest.leaveFiles(folder, {
    'CLAUDE.md': 'instructions come from each repo, and from /memory',
    agents: 'subagents come from a repo or a plugin',
    commands: 'make each a skill, as skills/NAME/SKILL.md in the home',
  });
  return harvest;
}
