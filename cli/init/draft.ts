// The home's two files with changes that are not saved yet. A change makes a new draft, so giving one up is free.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { messageOf, UserError } from '../../base/log.ts';
import { listOf } from '../../protocol/settings.ts';
import { configFrom, findSettings, type Setting, settingNamed } from '../config.ts';
import { type ConfigFiles, ENV_FILE, readConfigFiles, YAML_FILE } from '../config-files.ts';
import type { Setup } from '../doctor/check.ts';
import { prepareHome, replaceFile } from '../home.ts';
import { installedPath } from '../installed.ts';
import { setInEnv, setInYaml } from './edit.ts';

/** By the name of each setting's variable. */
export type Values = Record<string, string | string[]>;

/** What a person may want to edit or share. All else that is new goes to .env. */
const YAML_SETTINGS = ['PATCHBAY_MODEL', 'PATCHBAY_REPOS', 'PATCHBAY_ADMINS'];

export const entriesOf = (value: unknown) => listOf(z.coerce.string()).safeParse(value).data ?? [String(value)];

/** A token may stand where a URL has its user's name. */
export const holdsPassword = (text: string) => /https?:\/\/[^/,]*@/i.test(text);

const withSchema = (yaml: string) =>
  yaml.includes('yaml-language-server:')
    ? yaml
    : `# yaml-language-server: $schema=${pathToFileURL(installedPath('dist', 'config.schema.json'))}${yaml.includes('\r\n') ? '\r\n' : '\n'}${yaml}`;

export function settingOf(name: string): Setting {
  const setting = settingNamed(name);
  if (!setting) throw new Error(`There is no setting ${name}`);
  return setting;
}

export class Draft {
  readonly home: string;
  readonly files: ConfigFiles;
  /** Without what the draft has set, which would hide the new value from a check. */
  readonly env: NodeJS.ProcessEnv;
  readonly #onDisk: ConfigFiles;

  constructor(home: string, env: NodeJS.ProcessEnv, files = readConfigFiles(home), onDisk = files) {
    this.home = home;
    this.env = env;
    this.files = files;
    this.#onDisk = onDisk;
  }

  /** Throws a `UserError` if Patchbay would not start with it. */
  async setup(): Promise<Setup> {
    return { home: this.home, ...(await configFrom(this.files, this.home, this.env)) };
  }

  /** What the files say of a setting, whatever the environment does. */
  async saved(name: string) {
    return (await findSettings(this.files, this.home, {})).get(settingOf(name));
  }

  /** The names of those that would lose a saved value. Adding to a list loses none. */
  async replacedBy(values: Values): Promise<string[]> {
    const names: string[] = [];
    for (const [name, value] of Object.entries(values)) {
      const saved = await this.saved(name);
      const isKept = (old: unknown) =>
        Array.isArray(value) ? entriesOf(old).every((entry) => value.includes(entry)) : `${old}` === value;
      if (saved && !isKept(saved.value)) names.push(name);
    }
    return names;
  }

  /** A list as it is saved, with these entries too. */
  async listWith(name: string, entries: string[]): Promise<string[]> {
    return [...new Set([...entriesOf((await this.saved(name))?.value ?? []), ...entries])];
  }

  /** A setting stays in the file that has it, unless it now holds a password. */
  async with(values: Values): Promise<Draft> {
    let draft: Draft = this;
    for (const [name, value] of Object.entries(values)) {
      const { secret, path } = settingOf(name);
      const saved = await draft.saved(name);
      const text = [value].flat().join(',');
      if (saved && [saved.value].flat().join(',') === text) continue;
      const file = saved?.file ?? (YAML_SETTINGS.includes(name) ? YAML_FILE : ENV_FILE);
      if (file === YAML_FILE && !holdsPassword(text))
        draft = draft.withKey(saved?.keys ?? path, /^(0|[1-9]\d{0,8})$/.test(text) && !secret ? Number(text) : value);
      else draft = (saved?.keys ? draft.withKey(saved.keys, null) : draft).withVariable(name, text);
    }
    const env = Object.fromEntries(Object.entries(this.env).filter(([name]) => !(name in values)));
    return new Draft(this.home, env, draft.files, this.#onDisk);
  }

  withVariable(name: string, value: string): Draft {
    return this.#withText(ENV_FILE, setInEnv(this.files[ENV_FILE], name, value));
  }

  withKey(keys: string[], value: unknown): Draft {
    return this.#withText(YAML_FILE, withSchema(setInYaml(this.files[YAML_FILE], keys, value)));
  }

  /** Secrets come first, so that config.yaml never names a model or a variable that .env lacks. */
  get changed(): (keyof ConfigFiles)[] {
    return ([ENV_FILE, YAML_FILE] as const).filter((file) => this.files[file] !== this.#onDisk[file]);
  }

  save(): Draft {
    prepareHome(this.home);
    const now = readConfigFiles(this.home);
    const edited = this.changed.find((file) => now[file] !== this.#onDisk[file]);
    if (edited)
      throw new UserError(`${join(this.home, edited)} was changed meanwhile, so I left it alone. Run this again.`);
    for (const file of this.changed) {
      try {
        replaceFile(join(this.home, file), this.files[file]);
      } catch (error) {
        throw new UserError(
          `Cannot write ${file}: ${messageOf(error)}. It is as it was. Mend that, and run this again.`,
        );
      }
    }
    return new Draft(this.home, this.env);
  }

  #withText(file: keyof ConfigFiles, text: string): Draft {
    return new Draft(this.home, this.env, { ...this.files, [file]: text }, this.#onDisk);
  }
}
