// `patchbay init`, and the offer of it that `start` makes. What each needs is loaded on demand.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { botsOf, loadConfig } from '../config.ts';
import { ENV_FILE, YAML_FILE } from '../config-files.ts';
import { homePath } from '../home.ts';
import type { InitOptions } from './unattended.ts';

const hasTerminal = () => Boolean(process.stdin.isTTY && process.stdout.isTTY);

/** Returns the exit code, unless the user wants Patchbay started. */
export async function init(options: InitOptions): Promise<number | 'start'> {
  const home = homePath(process.env);
  if (hasTerminal() && Object.keys(options).length === 0)
    return (await (await import('./wizard.ts')).runWizard(home, { offered: false })) ? 'start' : 0;
  const { Draft } = await import('./draft.ts');
  return (await import('./unattended.ts')).initUnattended(options, new Draft(home, process.env));
}

export async function offerInit(): Promise<void> {
  const home = homePath(process.env);
  if (!hasTerminal() || [ENV_FILE, YAML_FILE].some((file) => existsSync(join(home, file)))) return;
  const { config } = await loadConfig(home, process.env);
  if (process.env.PATCHBAY_MODEL || config.anthropic.apiKey || botsOf(config).length > 0) return;
  await (await import('./wizard.ts')).runWizard(home, { offered: true });
}
