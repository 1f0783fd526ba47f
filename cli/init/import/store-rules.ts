// Admins' rules live in the database, where /permissions lists and removes them.
import { join } from 'node:path';
import { UserError } from '../../../base/log.ts';
import { createLogger } from '../../../base/logger.ts';
import { Redactor } from '../../../base/redact.ts';
import { Database, type Tx } from '../../../db/database.ts';
import { appendAudit } from '../../../db/queries/audit.ts';
import { lockSettings, readSettings, writeSetting } from '../../../db/queries/settings.ts';
import { API_ADMIN } from '../../../gateway/identity.ts';
import { EVERY_REPO } from '../../../gateway/settings/kinds.ts';
import { RuleEffect } from '../../../protocol/api/team/repos.ts';
import { mergeRules, Rules } from '../../../protocol/policy.ts';
import { cannotReach, errorIn, fetchApi, findGateway } from '../../api-client.ts';
import type { Setup } from '../../doctor/check.ts';
import { prepareHome } from '../../home.ts';
import { lockHome } from '../../lock.ts';
import { writeLogLine } from '../../log-output.ts';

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

async function sendToGateway(home: string, rules: Rules): Promise<void> {
  const gateway = await findGateway(home);
  for (const effect of RuleEffect.options) {
    for (const rule of rules[effect]) {
      const request = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ effect, rule }),
      };
      const response = await fetchApi(gateway, 'rules', request).catch((error) => {
        throw new UserError(cannotReach(gateway, error));
      });
      if (!response.ok) throw await errorIn(response, gateway);
    }
  }
}

/** A gateway that is running, or is elsewhere, has the database. It gets the restrictions first. */
export async function addRules({ home, config, secrets }: Setup, rules: Rules): Promise<void> {
  prepareHome(home);
  const redactor = new Redactor(secrets);
  const log = createLogger('error', redactor, writeLogLine);
  const release = config.gatewayUrl ? undefined : await lockHome(home, 'gateway').catch(() => undefined);
  if (!release) return sendToGateway(home, rules);
  try {
    const db = await Database.open({ url: config.databaseUrl, folder: join(home, 'data'), log });
    await db.transaction((tx) => merge(tx, rules, redactor)).finally(() => db.close());
  } finally {
    await release();
  }
}
