// Admins' rules live in the database, where /permissions lists and removes them.
import { join } from 'node:path';
import { createLogger } from '../../../base/log.ts';
import { Redactor } from '../../../base/redact.ts';
import { Database, type Tx } from '../../../db/database.ts';
import { appendAudit } from '../../../db/queries/audit.ts';
import { lockSettings, readSettings, writeSetting } from '../../../db/queries/settings.ts';
import { API_ADMIN } from '../../../gateway/identity.ts';
import { EVERY_REPO } from '../../../gateway/settings/kinds.ts';
import { mergeRules, Rules } from '../../../protocol/policy.ts';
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

export async function addRules({ home, config, secrets }: Setup, rules: Rules): Promise<void> {
  prepareHome(home);
  const redactor = new Redactor(secrets);
  const log = createLogger('error', redactor, writeLogLine);
  const release = await lockHome(home, 'gateway');
  try {
    const db = await Database.open({ url: config.databaseUrl, folder: join(home, 'data'), log });
    await db.transaction((tx) => merge(tx, rules, redactor)).finally(() => db.close());
  } finally {
    await release();
  }
}
