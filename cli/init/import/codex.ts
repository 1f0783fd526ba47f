import { homedir } from 'node:os';
import { join } from 'node:path';
import JSON5 from 'json5';
import { parse as parseToml } from 'smol-toml';
import { z } from 'zod';
import { Harvest, NEEDS_SIGN_IN, namesIn } from './harvest.ts';

const Table = z.record(z.string(), z.string()).default({});
const Server = z.object({
  command: z.string().optional(),
  args: z.array(z.string()).optional(),
  cwd: z.string().optional(),
  env: Table,
  env_vars: z.array(z.string()).default([]),
  url: z.string().optional(),
  http_headers: Table,
  env_http_headers: Table,
  bearer_token_env_var: z.string().optional(),
  oauth: z.unknown().optional(),
  tool_timeout_sec: z.number().transform(Math.ceil).optional(),
  enabled: z.boolean().default(true),
  enabled_tools: z.array(z.string()).optional(),
  disabled_tools: z.array(z.string()).default([]),
});
const Config = z.looseObject({ mcp_servers: z.record(z.string(), Server.optional().catch(undefined)).default({}) });

const SETTINGS_LEFT = {
  approval_policy: 'PATCHBAY_MODE sets the mode, for everyone',
  sandbox_mode: 'Patchbay has a sandbox of its own',
  model_providers: 'add them under providers in config.yaml',
  profiles: 'make them with /profile',
};

const LISTS = { allow: 'allow', prompt: 'ask', forbidden: 'deny' } as const;
const PrefixRule = z.object({
  call: z.literal('prefix_rule'),
  pattern: z.array(z.union([z.string().transform((word) => [word]), z.array(z.string())])).min(1),
  decision: z.enum(['allow', 'prompt', 'forbidden']).default('allow'),
});
const Calls = z.array(z.union([PrefixRule, z.object({ call: z.enum(['network_rule', 'host_executable']) })]));
const MAX_SPELLINGS = 200;
/** Anything else would have to be quoted, and a rule's words cannot be. */
const PLAIN_WORD = /^[\w./:=@%+,-]+$/;

const STARLARK_TOKEN = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|(\w+)\s*\(|[)=]/g;

/** A rules file is Starlark. One that only makes calls with literal arguments is JSON5 but for its punctuation. */
function parseCalls(text: string): unknown {
  const respell = (token: string, call?: string) =>
    call ? `{call: "${call}",` : token.startsWith('#') ? '' : ({ ')': '},', '=': ':' }[token] ?? token);
  return JSON5.parse(`[${text.replace(STARLARK_TOKEN, respell)}]`);
}

function addPrefixRule(harvest: Harvest, { pattern, decision }: z.infer<typeof PrefixRule>): void {
  const count = pattern.reduce((product, { length }) => product * length, 1);
  if (count <= MAX_SPELLINGS && pattern.flat().every((word) => PLAIN_WORD.test(word))) {
    const prefixes = pattern.reduce((starts, words) =>
      starts.flatMap((start) => words.map((word) => `${start} ${word}`)),
    );
    harvest.rules[LISTS[decision]].push(...prefixes.map((prefix) => `Bash(${prefix}:*)`));
    return;
  }
  harvest.left.push(`A rule for ${pattern[0]?.join(', ')}: it has quoted words, or too many choices.`);
  harvest.rulesIncomplete ||= decision !== 'allow';
}

const references = (variables: [name: string, variable: string][]) =>
  Object.fromEntries(variables.map(([name, variable]) => [name, `\${${variable}}`]));

function translate(server: z.infer<typeof Server>) {
  const { command, args, cwd, url, bearer_token_env_var: bearer, tool_timeout_sec: timeoutSeconds } = server;
  const env = { ...references(server.env_vars.map((name) => [name, `${name}:-`])), ...server.env };
  const headers = {
    ...server.http_headers,
    ...references(Object.entries(server.env_http_headers)),
    ...(bearer && { Authorization: `Bearer \${${bearer}}` }),
  };
  return { command, args, cwd, env, url, headers, timeoutSeconds, disabled: !server.enabled || undefined };
}

export function readCodex({ CODEX_HOME }: NodeJS.ProcessEnv): Harvest {
  const harvest = new Harvest('Codex');
  const folder = CODEX_HOME || join(homedir(), '.codex');

  const config = harvest.read(join(folder, 'config.toml'), parseToml, Config);
  for (const [name, server] of Object.entries(config?.mcp_servers ?? {})) {
    const leave = (why: string) => harvest.left.push(`MCP server ${name}: ${why}.`);
    if (!server) leave('its fields are in a form that I do not know');
    else if (server.oauth) leave(NEEDS_SIGN_IN);
    else if (server.enabled_tools || server.disabled_tools.length > 0)
      leave('Codex hides some of its tools, and here it would offer all. Add it by hand, with deny rules');
    else harvest.servers[name] = translate(server);
  }
  for (const [key, why] of Object.entries(SETTINGS_LEFT))
    if (config && key in config) harvest.left.push(`The setting ${key}: ${why}.`);

  for (const name of namesIn(join(folder, 'rules')).filter((each) => each.endsWith('.rules'))) {
    const calls = harvest.read(join(folder, 'rules', name), parseCalls, Calls);
    harvest.rulesIncomplete ||= !calls;
    for (const call of calls ?? []) {
      if (call.call === 'prefix_rule') addPrefixRule(harvest, call);
      else harvest.left.push(`A ${call.call} in ${name}: only rules for commands are carried over.`);
    }
  }

  for (const parent of [folder, join(homedir(), '.agents')]) harvest.addSkillsIn(join(parent, 'skills'));
  harvest.leaveFiles(folder, {
    'AGENTS.md': 'instructions come from each repo, and from /memory',
    prompts: 'make each a skill, as skills/NAME/SKILL.md in the home',
  });
  return harvest;
}
