// Reads the two files that people write in the home. Errors never quote them, as any line may hold a secret.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '../base/log.ts';

export const ENV_FILE = '.env';
export const YAML_FILE = 'config.yaml';

/** The text of each. One that is missing is empty. */
export type ConfigFiles = Record<typeof ENV_FILE | typeof YAML_FILE, string>;

export function readText(path: string): string {
  if (!existsSync(path)) return '';
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new UserError(
      error instanceof TypeError
        ? `${path} is not UTF-8 text. Save it as UTF-8.`
        : `Cannot read ${path}: ${messageOf(error)}`,
    );
  }
}

export function readConfigFiles(home: string): ConfigFiles {
  const path = join(home, YAML_FILE);
  const misnamed = join(home, 'config.yml');
  if (!existsSync(path) && existsSync(misnamed)) throw new UserError(`${misnamed} is not read. Rename it to ${path}.`);
  return { [ENV_FILE]: readText(join(home, ENV_FILE)), [YAML_FILE]: readText(path) };
}

export const ASSIGNMENT = /^(?:export\s+)?([A-Z_]\w*)\s*(?:=|:(?=\s))(.*)$/is;
const QUOTED = /^(?:"([^"]*)"|'([^']*)'|[“”]([^“”]*)[“”]|[‘’]([^‘’]*)[‘’])\s*(?:#.*)?$/s;

/** Not dotenv's parser, which skips lines that it cannot read and cuts a password at its first `#`. */
export function parseEnv(text: string, path: string): Record<string, string> {
  const entries = text.split(/\r\n?|\n/).flatMap((untrimmed, index) => {
    const line = untrimmed.trim();
    if (!line || line.startsWith('#')) return [];
    const place = `${path}, line ${index + 1}`;
    const [, name, rest = ''] = line.match(ASSIGNMENT) ?? [];
    if (!name) throw new UserError(`${place}: expected NAME=value on one line, or a # comment.`);
    const value = /^\s*["'“”‘’]/.test(rest) ? rest.trim().match(QUOTED)?.slice(1).join('') : rest.split(/\s#/)[0];
    if (value === undefined) throw new UserError(`${place}: end the value of ${name} with its closing quote.`);
    return [[name.toUpperCase(), value.trim()]];
  });
  return Object.fromEntries(entries);
}

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Text copied from a web page has no-break spaces, which YAML does not take for spaces. */
export const plainYaml = (text: string) => text.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ');

export async function parseYaml(text: string, path: string): Promise<Record<string, unknown>> {
  if (!text.trim()) return {};
  // It is CommonJS, so in the bundle it has only a default export.
  const { parseDocument } = (await import('yaml')).default;
  const document = parseDocument(plainYaml(text));
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const cause = problem.code.toLowerCase().replaceAll('_', ' ');
    throw new UserError(
      `${path}, line ${problem.linePos?.[0].line}: not valid YAML (${cause}). Write each setting once, as “name: value”, indent with spaces, and quote a value that holds punctuation.`,
    );
  }
  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch {
    throw new UserError(`${path}: a value that starts with * must be in quotes.`);
  }
  if (!isMapping(value)) throw new UserError(`${path} must hold settings such as “port: 7420”, one to a line.`);
  return value;
}
