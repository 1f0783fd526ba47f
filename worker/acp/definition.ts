// From `acp/NAME` to a program, with all that the sandbox must let through for it.
import { statSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { UserError } from '../../base/log.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import type { Parts } from '../extension.ts';
import { type Environment, searchPath } from '../process/environment.ts';
import { realPathOf } from '../sandbox/host-view.ts';
import { spell, targetOfUrl } from '../sandbox/hosts.ts';
import { ACP } from './config.ts';
import { PRESETS, type Preset } from './presets.ts';

export interface Definition extends Pick<Preset, 'hosts' | 'mode' | 'authMethod'> {
  name: string;
  /** `acp/NAME`. */
  model: string;
  file: string;
  args: string[];
  env: Environment;
  readable: string[];
  /** What to do if it is signed out. */
  signInAdvice: string;
}

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD/i;

const isFile = (path: string) => isAbsolute(path) && !!realPathOf(path) && statSync(path).isFile();

/** Throws a `UserError` with the fix, if there is no such agent on this worker. */
export function definitionOf({ config, environment, home, redactor }: Parts, model: string): Definition {
  const name = model.slice(ACP.length + 1).toLowerCase();
  const preset = Object.hasOwn(PRESETS, name) ? PRESETS[name] : undefined;
  const { command, args = [], mode, ...own } = { ...preset, env: {}, hosts: [], ...config.agents[name] };
  const place = `${inlineCode(`agents.${name}`)} in ${inlineCode(join(home, 'config.yaml'))}`;
  if (!command) {
    const known = Object.keys({ ...PRESETS, ...config.agents }).filter((each) => each !== name);
    throw new UserError(
      `I have no agent ${inlineCode(model)}. Choose ${known.map((each) => inlineCode(`${ACP}/${each}`)).join(', ')} with /model, or set a \`command\` under ${place}.`,
    );
  }

  const env = { ...preset?.env(config), ...own.env };
  for (const [key, value] of Object.entries(env)) {
    env[key] = value?.replace(/\$\{(\w+)\}/g, (_, variable) => {
      if (SECRET_NAME.test(`${key} ${variable}`)) redactor.add(environment[variable]);
      return environment[variable] ?? '';
    });
    if (SECRET_NAME.test(key)) redactor.add(env[key]);
  }
  const folders = searchPath({ ...environment, ...env });
  const found = [command, ...folders.map((folder) => join(folder, command))].find(isFile);
  if (!found) {
    const fix = preset ? `Run \`npm install -g ${preset.install}\` there` : `Install it, or mend ${place}`;
    throw new UserError(`I cannot find ${inlineCode(command)} on the worker. ${fix}, then write to try again.`);
  }

  const urls = Object.entries(env).flatMap(([key, value = '']) => (/_URL$/i.test(key) && URL.parse(value)) || []);
  return {
    name,
    model,
    mode,
    args,
    env,
    file: found,
    authMethod: preset?.authMethod,
    hosts: [...(preset?.hosts ?? []), ...own.hosts, ...urls.map((url) => spell(targetOfUrl(url)))],
    readable: [found, ...args.filter(isFile)].flatMap(codeOf),
    signInAdvice: preset
      ? `Add \`${preset.signIn}=…\` to ${inlineCode(join(home, '.env'))} on the worker, and restart it.`
      : `Give it its key under \`env\` of ${place}, and restart the worker.`,
  };
}

/** A program's file, and the packages that Node would look in for it. Not its folder, which may be a home. */
function codeOf(path: string): string[] {
  const real = realPathOf(path) ?? path;
  const packages: string[] = [];
  for (let folder = dirname(real); folder !== dirname(folder); folder = dirname(folder))
    packages.push(join(folder, 'node_modules'));
  const shown = packages.filter(realPathOf);
  const isShown = (file: string) => shown.some((folder) => file.startsWith(`${folder}/`));
  return [...shown, ...[path, real].filter((file) => !isShown(file))];
}
