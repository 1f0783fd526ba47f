// Admins' rules live in the database, where /permissions lists and removes them.
import { Redactor } from '../../../base/redact.ts';
import type { Tx } from '../../../db/database.ts';
import { appendAudit } from '../../../db/queries/audit.ts';
import { lockSettings, readSettings, writeSetting } from '../../../db/queries/settings.ts';
import { API_ADMIN } from '../../../gateway/identity.ts';
import { EVERY_REPO } from '../../../gateway/settings/kinds.ts';
import { RuleEffect } from '../../../protocol/api/team/repos.ts';
import { mergeRules, Rules } from '../../../protocol/policy.ts';
import { send } from '../../admin/client.ts';
import { withDatabase } from '../../database.ts';
import type { Setup } from '../../doctor/check.ts';
import { prepareHome } from '../../home.ts';
import { HomeInUse } from '../../lock.ts';

const KIND = 'rules';

async function merge(tx: Tx, added: Rules, redactor: Redactor): Promise<void> {
  await lockSettings(tx, KIND);
  const stored = (await readSettings(tx, KIND)).find(({ name }) => name === EVERY_REPO);
  const all = Object.entries(mergeRules(Rules.parse(stored?.value ?? {}), added));
  const rules = Object.fromEntries(all.map(([list, texts]) => [list, [...new Set(texts)]]));
  await writeSetting(tx, KIND, EVERY_REPO, rules);
  const detail = redactor.json({ [KIND]: EVERY_REPO, to: rules });
  await appendAudit(tx, { action: 'changed', person: API_ADMIN, sessionId: null, repo: null, detail });
}

/** The restrictions go first. */
async function sendToGateway(rules: Rules): Promise<void> {
  for (const effect of RuleEffect.options)
    for (const rule of rules[effect]) await send('POST', 'rules', { effect, rule });
}

/** A gateway that is running, or is elsewhere, has the database. */
export async function addRules({ home, config, secrets }: Setup, rules: Rules): Promise<void> {
  prepareHome(home);
  if (config.gatewayUrl) return sendToGateway(rules);
  await withDatabase(home, { url: config.databaseUrl, alone: true }, (db) =>
    db.transaction((tx) => merge(tx, rules, new Redactor(secrets))),
  ).catch((error) => {
    if (!(error instanceof HomeInUse)) throw error;
    return sendToGateway(rules);
  });
}
