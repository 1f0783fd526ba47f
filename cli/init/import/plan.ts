// What an import would bring, judged by the code that will use it. Nothing that the home already has is replaced.
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { RuleEffect } from '../../../protocol/api/team/repos.ts';
import type { Rules } from '../../../protocol/policy.ts';
import { entrySchema, isDisabled } from '../../../worker/mcp/entry.ts';
import { serverName } from '../../../worker/mcp/names.ts';
import { readSkill, type Skill } from '../../../worker/skills/skill.ts';
import { type Reading, unreadable } from '../../../worker/sources/read.ts';
import { ENV_FILE, isMapping, parseEnv } from '../../config-files.ts';
import { oneLine } from '../../doctor/check.ts';
import type { Draft } from '../draft.ts';
import { readClaudeCode } from './claude.ts';
import { readCodex } from './codex.ts';
import { type Harvest, namesIn } from './harvest.ts';
import { carryRules } from './rules.ts';

export const IMPORTERS = { claude: readClaudeCode, codex: readCodex };
export type Importer = keyof typeof IMPORTERS;

export interface Server {
  name: string;
  /** Its program or its host. The rest may hold secrets. */
  summary: string;
  fields: Record<string, unknown>;
  /** For .env. The fields refer to them. */
  variables: Record<string, string>;
}

export interface Plan {
  product: string;
  servers: Server[];
  skills: { name: string; folder: string; allowedTools: string[] }[];
  rules: Rules;
  left: string[];
}

const isEmpty = (value: unknown) =>
  value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);

/** Returns why not, if it cannot come. */
function carryServer(name: string, raw: unknown, draft: Draft): Server | string {
  if (isDisabled(raw)) return 'it is turned off';
  const saved = parseEnv(draft.files[ENV_FILE], ENV_FILE);
  const secrets: string[] = [];
  const { data: entry, error } = entrySchema({
    lookUp: (variable) => saved[variable] ?? draft.env[variable],
    advice: 'Add it to .env in the home, and import again',
    onSecret: (secret) => void secrets.push(secret),
  }).safeParse(raw);
  if (!entry || !isMapping(raw)) return `${error?.issues[0]?.path.join('.')}: ${error?.issues[0]?.message}`;

  const variables: Server['variables'] = {};
  const withoutSecrets = (table: unknown) => {
    const entries = Object.entries(isMapping(table) ? table : {}).map(([key, value]) => {
      const text = String(value);
      const variable = `MCP_${name}_${key}`.toUpperCase().replace(/\W/g, '_');
      // A value with a reference, a line break or a quote in it might not read back from .env the same.
      const mayMove = /^[^$\n\r"]+$/.test(text) && text === text.trim() && !(variable in { ...saved, ...variables });
      if (!mayMove || !secrets.some((secret) => secret && text.includes(secret))) return [key, value];
      variables[variable] = text;
      return [key, `\${${variable}}`];
    });
    return Object.fromEntries(entries);
  };
  const all = { ...raw, env: withoutSecrets(raw.env), headers: withoutSecrets(raw.headers) };
  const fields = Object.fromEntries(Object.entries(all).filter(([, value]) => !isEmpty(value)));
  const summary =
    entry.type === 'stdio'
      ? `runs ${entry.command.split(/\s/)[0]} outside the sandbox`
      : `at ${new URL(entry.url).host}`;
  return { name, summary, fields, variables };
}

async function planServers(plan: Plan, { servers }: Harvest, draft: Draft): Promise<void> {
  const { value = {}, file } = (await draft.saved('PATCHBAY_MCP_SERVERS')) ?? {};
  const isHidden = !isMapping(value) || file === ENV_FILE || draft.env.PATCHBAY_MCP_SERVERS;
  const taken = Object.keys(isMapping(value) ? value : {}).map(serverName);
  for (const [name, raw] of Object.entries(servers)) {
    const clash = taken.includes(serverName(name)) && 'there is one of that name already';
    const server = isHidden ? 'PATCHBAY_MCP_SERVERS would hide it' : clash || carryServer(name, raw, draft);
    if (typeof server === 'string') plan.left.push(`MCP server ${name}: ${server}.`);
    else plan.servers.push(server);
    taken.push(serverName(name));
  }
}

/** Nothing, for a folder that is no skill. */
function skillIn(folder: string): Reading<Skill> | undefined {
  try {
    const file = namesIn(folder).find((name) => name.toLowerCase() === 'skill.md');
    const origin = { kind: 'worker' as const, name: '', folder, place: 'it' };
    return readSkill(file && readFileSync(join(folder, file), 'utf8'), basename(folder), origin);
  } catch (error) {
    return unreadable('it', error);
  }
}

function planSkills(plan: Plan, { skillFolders }: Harvest, home: string, earlier: Plan[]): void {
  const isTaken = (name: string) =>
    existsSync(join(home, 'skills', name)) ||
    [...earlier, plan].some(({ skills }) => skills.some((each) => each.name === name));
  for (const folder of skillFolders) {
    const { value: skill, problem } = skillIn(folder) ?? {};
    if (problem) plan.left.push(`Skill ${basename(folder)}: ${problem.replace(/^I am leaving out it:? /, '')}`);
    if (!skill) continue;
    if (isTaken(skill.name)) plan.left.push(`Skill ${skill.name}: there is one of that name already.`);
    else plan.skills.push({ name: skill.name, folder, allowedTools: skill.allowedTools });
  }
}

/** `earlier` are plans that are not saved yet. */
export async function planImport(importer: Importer, draft: Draft, earlier: Plan[] = []): Promise<Plan> {
  const harvest = IMPORTERS[importer](draft.env);
  const { rules, left } = carryRules(harvest);
  const plan: Plan = { product: harvest.product, servers: [], skills: [], rules, left };
  await planServers(plan, harvest, draft);
  planSkills(plan, harvest, draft.home, earlier);
  plan.left.push(...harvest.left);
  return plan;
}

export const rulesIn = ({ rules }: Plan) =>
  RuleEffect.options.flatMap((list) => rules[list].map((rule) => `${list} ${rule}`));

export function describePlan(plan: Plan): string {
  const sections: [string, string[]][] = [
    [
      'MCP servers, with their credentials, for everyone who may use the bot',
      plan.servers.map(({ name, summary }) => `${name}, ${summary}`),
    ],
    [
      'Skills',
      plan.skills.map(
        ({ name, allowedTools }) => name + (allowedTools.length > 0 ? `, which allows ${allowedTools.join(', ')}` : ''),
      ),
    ],
    ['Permission rules, for everyone in every repo', rulesIn(plan)],
    ['Not carried over', plan.left],
  ];
  const blocks = sections
    .filter(([, lines]) => lines.length > 0)
    .map(([title, lines]) => [`${title}:`, ...lines.map((line) => `- ${oneLine(line)}`)].join('\n'));
  return blocks.join('\n\n') || 'There is nothing to import.';
}
