// What is still missing from a set-up, with the exact line to add for each.
import { dirname } from 'node:path';
import { vendorOf } from '../protocol/profiles.ts';
import { ACP } from '../worker/acp/config.ts';
import { Catalog } from '../worker/models/catalog.ts';
import type { Repo } from '../worker/workspace/repos.ts';
import { botsOf, type Config } from './config.ts';
import { commandLine } from './invocation.ts';

type Missing = [why: string, ...lines: string[]];

export function gatewayGaps(config: Config): Missing[] {
  if (botsOf(config).length > 0) return [];
  return [
    ['For Telegram, a bot token from @BotFather', 'TELEGRAM_BOT_TOKEN=…'],
    ['For Slack, an app’s two tokens (see docs/slack.md)', 'SLACK_BOT_TOKEN=xoxb-…', 'SLACK_APP_TOKEN=xapp-…'],
    ['Its admins. Without this line, it prints a code that pairs the first', 'PATCHBAY_ADMINS=telegram:…,slack:…'],
  ];
}

/** The variable that the main model lacks. An external agent signs in by itself. */
export const missingModelKey = (config: Config) =>
  vendorOf(config.model) === ACP ? undefined : new Catalog(config).missingKey(config.model);

export function workerGaps(config: Config, repos: Repo[]): Missing[] {
  const catalog = new Catalog(config);
  const key = catalog.missingKey(config.model);
  const gaps: Missing[] = [];
  if (key) gaps.push([`A key for ${config.model} (or choose another model with PATCHBAY_MODEL)`, `${key}=…`]);
  for (const model of new Set([...config.fallbacks, ...(config.smallModel ? [config.smallModel] : [])])) {
    const another = catalog.missingKey(model);
    if (another && another !== key) gaps.push([`A key for ${model}, which is passed over until then`, `${another}=…`]);
  }
  if (repos.length === 0)
    gaps.push(['A repo to work on (or start Patchbay inside one)', 'PATCHBAY_REPOS=/path/to/repo']);
  return gaps;
}

export function adviceFor(gaps: Missing[], envPath: string): string {
  const entries = gaps.map(([why, ...lines]) => [`# ${why}`, ...lines].map((line) => `  ${line}`).join('\n'));
  return gaps.length === 0
    ? ''
    : `\nTo be led through the rest, run: ${commandLine(dirname(envPath), 'init')}\nOr add what you need of this to ${envPath}, then restart:\n\n${entries.join('\n\n')}\n`;
}
