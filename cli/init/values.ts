// Values that the questions and the options both lead to.
import { UserError } from '../../base/log.ts';
import { resolveRepos } from '../../worker/workspace/repos.ts';
import { Config, SETTINGS, type Setting, tidy } from '../config.ts';
import { installedPath } from '../installed.ts';
import type { Values } from './draft.ts';

/** Those of the chosen settings that the environment has. They are saved, so that another shell gets the same. */
export function valuesIn(env: NodeJS.ProcessEnv, isChosen: (setting: Setting) => boolean): Values {
  const entries = SETTINGS.filter(isChosen).map(({ env: name = '' }) => [name, tidy(env[name])]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/** With its path made absolute, since Patchbay may be started from anywhere. */
export function repoEntry(typed: string): string {
  const { data: entries, error } = Config.shape.repos.safeParse([tidy(typed)]);
  if (!entries) throw new UserError(`The repo: ${error.issues[0]?.message}.`);
  const name = entries[0]?.name;
  return `${name ? `${name}=` : ''}${resolveRepos(entries, process.cwd())[0]?.source}`;
}

/** Not Patchbay's own clone, where `npm start` is typed. */
export function repoHere(): string | undefined {
  const source = resolveRepos([], process.cwd())[0]?.source;
  return source === installedPath() ? undefined : source;
}
