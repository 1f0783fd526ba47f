// Gathers settings from the environment, then the home's .env, then its config.yaml. The first that has one wins.
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../base/log.ts';
import { GatewayConfig } from '../gateway/config.ts';
import { fromEnv, oneOf } from '../protocol/settings.ts';
import { WorkerConfig } from '../worker/config.ts';
import {
  type ConfigFiles,
  ENV_FILE,
  isMapping,
  parseEnv,
  parseYaml,
  readConfigFiles,
  YAML_FILE,
} from './config-files.ts';
import { likelyName, loose } from './config-names.ts';

export const Config = z.strictObject({
  ...GatewayConfig.shape,
  ...WorkerConfig.shape,
  logLevel: fromEnv('PATCHBAY_LOG_LEVEL', oneOf(['debug', 'info', 'warn', 'error']).default('info')),
});
export type Config = z.infer<typeof Config>;

/** The platforms that have a bot, as people call them. */
export const botsOf = ({ slack, telegram }: Config) =>
  Object.entries({ Slack: slack, Telegram: telegram }).flatMap(([name, { botToken }]) => (botToken ? name : []));

const FieldMeta = z.object({ env: z.string().optional(), secret: z.boolean().optional() });

export interface Setting extends z.infer<typeof FieldMeta> {
  path: string[];
}

/** A value, and the words that lead the user to it. */
interface Found {
  value: unknown;
  origin: string;
  /** Nothing, for the environment. */
  file?: keyof ConfigFiles;
  /** The way to it in config.yaml, as it is spelt there. */
  keys?: string[];
}

function settingsOf(schema: z.ZodObject, parents: string[] = []): Setting[] {
  return Object.entries<z.ZodType>(schema.shape).flatMap(([key, field]) => {
    const path = [...parents, key];
    const group = field instanceof z.ZodPrefault ? field.unwrap() : undefined;
    return group instanceof z.ZodObject ? settingsOf(group, path) : { path, ...FieldMeta.parse(field.meta() ?? {}) };
  });
}

export const SETTINGS = settingsOf(Config);

const VARIABLES = SETTINGS.flatMap(({ env }) => env ?? []);
const KEYS = SETTINGS.flatMap(({ path }) => (path.length > 1 ? [path.join('.'), ...path.slice(0, 1)] : path));

export interface Loaded {
  config: Config;
  secrets: string[];
  /** The environment, over those lines of .env that are no setting, such as a token for an MCP server. */
  environment: NodeJS.ProcessEnv;
  /** About lines of .env that may be another program's, but look like a slip. */
  doubts: string[];
}

export const loadConfig = async (home: string, env: NodeJS.ProcessEnv) => configFrom(readConfigFiles(home), home, env);

/** Each setting that has a value, not yet checked. */
export async function findSettings(files: ConfigFiles, home: string, env: NodeJS.ProcessEnv) {
  const envPath = join(home, ENV_FILE);
  const yamlPath = join(home, YAML_FILE);
  return new Map([
    ...fromYaml(await parseYaml(files[YAML_FILE], yamlPath), yamlPath),
    ...fromVariables(parseEnv(files[ENV_FILE], envPath), envPath, ENV_FILE),
    ...fromVariables(env, 'the environment'),
  ]);
}

export async function configFrom(files: ConfigFiles, home: string, env: NodeJS.ProcessEnv): Promise<Loaded> {
  const envPath = join(home, ENV_FILE);
  const others = Object.entries(parseEnv(files[ENV_FILE], envPath)).filter(([name]) => !VARIABLES.includes(name));
  const isOurs = (name: string) => /^PATCH_?BAY/.test(name) || VARIABLES.some((each) => loose(each) === loose(name));
  const stray = others.find(([name]) => isOurs(name));
  if (stray) throw noSuchSetting(stray[0], envPath, VARIABLES);
  const found = await findSettings(files, home, env);

  const input = {};
  for (const [{ path }, { value }] of found) put(input, path, value);
  const parsed = Config.safeParse(input);
  if (!parsed.success) {
    // One bad value can fail several checks, and the first says enough.
    const problems = new Map<string, string>();
    for (const { path, message } of parsed.error.issues) {
      const place = placeOf(path, found, envPath);
      if (!problems.has(place)) problems.set(place, `${place}: ${message}.`);
    }
    throw new UserError([...problems.values()].join('\n'));
  }
  return {
    config: parsed.data,
    secrets: [...found].flatMap(([{ secret }, { value }]) => (secret ? `${value}` : [])),
    environment: { ...Object.fromEntries(others), ...env },
    doubts: others.flatMap(([name]) => {
      const meant = settingNamed(name)?.env ?? likelyName(name, VARIABLES);
      const isUsed = files[YAML_FILE].includes(name) || [...found.keys()].some((setting) => setting.env === meant);
      return meant && !isUsed ? `${name} in ${envPath} is no setting. Did you mean ${meant}?` : [];
    }),
  };
}

export const settingNamed = (name: string) =>
  SETTINGS.find(({ path, env }) => loose(path.join('')) === loose(name) || (env && loose(env) === loose(name)));

/** Pasted text brings spaces and curly quotes along. An empty value counts as none. */
export function tidy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(tidy);
  if (typeof value !== 'string') return value ?? undefined;
  return value.trim().replace(/^[“”‘’]([^“”‘’]*)[“”‘’]$/, '$1') || undefined;
}

function fromVariables(variables: NodeJS.ProcessEnv, place: string, file?: Found['file']): [Setting, Found][] {
  return SETTINGS.flatMap((setting): [Setting, Found][] => {
    const value = setting.env && tidy(variables[setting.env]);
    return value ? [[setting, { value, origin: `${setting.env} in ${place}`, file }]] : [];
  });
}

function fromYaml(yaml: Record<string, unknown>, file: string): Map<Setting, Found> {
  const found = new Map<Setting, Found>();
  const visit = (keys: string[], given: unknown) => {
    const name = keys.join('.');
    const value = tidy(given);
    const setting = settingNamed(name);
    const member = SETTINGS.find(({ path }) => path.length > 1 && loose(path[0] ?? '') === loose(name));
    if (!setting && !member) throw noSuchSetting(name, file, /^[A-Z]+_/.test(name) ? VARIABLES : KEYS);
    if (value === undefined) return;
    if (setting) {
      if (found.has(setting)) throw new UserError(`${name} in ${file}: this is set twice. Remove one.`);
      found.set(setting, { value, origin: `${name} in ${file}`, file: YAML_FILE, keys });
    } else if (isMapping(value)) {
      for (const [key, inner] of Object.entries(value)) visit([...keys, key], inner);
    } else
      throw new UserError(`${name} in ${file}: expected indented lines below it, such as “${member?.path[1]}: …”.`);
  };
  for (const [name, value] of Object.entries(yaml)) visit([name], value);
  return found;
}

function noSuchSetting(written: string, file: string, names: string[]): UserError {
  // A mistyped line can leave its value in the name.
  const name = written.replace(/[=:].*/s, '');
  if (loose(name) === loose('PATCHBAY_HOME'))
    return new UserError(`${name} in ${file}: this can be set only in the environment. Move it there.`);
  const meant = likelyName(name, names);
  const [group, key] = meant?.split('.') ?? [];
  const fix = meant
    ? `Did you mean ${key ? `${key}, indented under ${group}` : meant}?`
    : 'Remove it, or look up its name in docs/configuration.md.';
  return new UserError(`${name} in ${file}: there is no such setting. ${fix}`);
}

function put(target: Record<string, unknown>, [key = '', ...rest]: string[], value: unknown): unknown {
  const group = target[key];
  target[key] = rest.length === 0 ? value : put(isMapping(group) ? group : {}, rest, value);
  return target;
}

function placeOf(path: PropertyKey[], found: Map<Setting, Found>, envPath: string): string {
  const setting = SETTINGS.find((each) => each.path.every((key, index) => key === path[index]));
  if (!setting) return path.join('.');
  const origin = found.get(setting)?.origin ?? `${setting.env} is missing from ${envPath}`;
  const [entry, ...inner] = path.slice(setting.path.length);
  if (typeof entry === 'number') return `${origin}, entry ${entry + 1}`;
  // A mistyped line can leave its value in a name.
  return entry ? `${origin}, under ${[entry, ...inner].join('.').replace(/[=:].*/s, '')}` : origin;
}
