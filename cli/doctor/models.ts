// A real request of a few tokens, since only that proves the key, the model's name and the credit.
import { join } from 'node:path';
import { HOUR_MS } from '../../base/clock.ts';
import { vendorOf } from '../../protocol/profiles.ts';
import { ACP } from '../../worker/acp/config.ts';
import { Catalog } from '../../worker/models/catalog.ts';
import { Models } from '../../worker/models/index.ts';
import { ModelError } from '../../worker/models/provider.ts';
import { settingNamed } from '../config.ts';
import { ENV_FILE } from '../config-files.ts';
import { commandLine } from '../invocation.ts';
import { type Check, failed, ok, type Setup, skipped, type Verdict, warning } from './check.ts';

/** The name under which one of a vendor's settings is best known. */
const settingOf = (model: string, field: 'apiKey' | 'baseUrl') =>
  settingNamed(`${vendorOf(model)}.${field}`)?.env ?? `providers.${vendorOf(model)}.${field}`;

function explain(model: string, { message, status, outOfCredit }: ModelError): Verdict {
  const detail = `${model}: ${message}`;
  const address = settingOf(model, 'baseUrl');
  if (outOfCredit) return failed(detail, 'Add credit to the account, or choose another model.');
  if (status === 401 || status === 403) return failed(detail, `Set ${settingOf(model, 'apiKey')} to a key that works.`);
  if (status === undefined) return failed(detail, `Check this machine’s network, and ${address} if you set it.`);
  if (status === 429 || status >= 500) return warning(detail, 'The provider is busy. Try again in a minute.');
  return failed(detail, `Check the model’s name, and ${address} if you set it.`);
}

async function ask(setup: Setup, model: string, signal: AbortSignal): Promise<Verdict> {
  if (vendorOf(model) === ACP) return skipped(`${model} is an external agent, which signs in by itself.`);
  const envPath = join(setup.home, ENV_FILE);
  const missing = new Catalog(setup.config).missingKey(model);
  if (missing)
    return failed(`${model} has no key.`, `Add ${missing}=… to ${envPath}, or run: ${commandLine(setup.home, 'init')}`);
  const provider = await new Models(setup.config, envPath).provider(model);
  try {
    const messages = [{ role: 'user' as const, text: 'Say OK.' }];
    await provider.reply({ system: 'Answer in one word.', tools: [], messages, limitMs: HOUR_MS, signal });
    return ok(`${model} answers.`);
  } catch (error) {
    if (error instanceof ModelError && !signal.aborted) return explain(model, error);
    throw error;
  }
}

export const modelCheck = (setup: Setup, model = setup.config.model, name = 'Model'): Check => ({
  name,
  fix: `Check the name ${model}, this machine’s network, and ${settingOf(model, 'baseUrl')} if you set it.`,
  run: (signal) => ask(setup, model, signal),
});

export function modelChecks(setup: Setup): Check[] {
  const { model, smallModel, fallbacks } = setup.config;
  return [
    modelCheck(setup),
    ...(smallModel && smallModel !== model ? [modelCheck(setup, smallModel, 'Small model')] : []),
    ...fallbacks.map((fallback) => modelCheck(setup, fallback, 'Fallback')),
  ];
}
