// `init` from options and the environment. It writes only once everything has passed.
import { join } from 'node:path';
import { vendorOf } from '../../protocol/profiles.ts';
import { PRESETS } from '../../worker/models/vendors.ts';
import { missingModelKey } from '../advice.ts';
import { botsOf } from '../config.ts';
import { asWarning, hasFailed, runChecks } from '../doctor/check.ts';
import { gatewaySetupChecks, workerSetupChecks } from '../doctor/parts.ts';
import { describeFindings } from '../doctor/report.ts';
import { sandboxCheck } from '../doctor/sandbox.ts';
import { commandLine } from '../invocation.ts';
import { withProgress } from '../progress.ts';
import { type Draft, entriesOf, type Values } from './draft.ts';
import { saveImports, withServers } from './import/apply.ts';
import { describePlan, type Importer, type Plan, planImport } from './import/plan.ts';
import { repoEntry, repoHere, valuesIn } from './values.ts';

export interface InitOptions {
  yes?: boolean;
  model?: string;
  repo?: string[];
  admin?: string[];
  import?: Importer[];
  force?: boolean;
  skipChecks?: boolean;
  dryRun?: boolean;
}

const EXIT_CODES = { checkFailed: 1, missing: 2, wouldReplace: 3 };

function refuse(why: keyof typeof EXIT_CODES, message: string): number {
  console.error(`${message}\nNothing was saved.`);
  return EXIT_CODES[why];
}

async function valuesFrom(options: InitOptions, draft: Draft): Promise<Values> {
  const chosen: Values = options.model ? { PATCHBAY_MODEL: options.model } : {};
  const { config } = await (await draft.with(chosen)).setup();
  const vendors = [config.model, config.smallModel ?? '', ...config.fallbacks].map(vendorOf);
  // A shell often holds keys that are meant for other programs.
  const values = valuesIn(draft.env, ({ path: [group = ''] }) => !(group in PRESETS) || vendors.includes(group));
  const repos = (options.repo ?? entriesOf(values.PATCHBAY_REPOS ?? [])).map(repoEntry);
  const here = config.repos.length + repos.length === 0 && repoHere();
  const lists = {
    PATCHBAY_REPOS: here ? [here] : repos,
    PATCHBAY_ADMINS: entriesOf((options.admin ?? [values.PATCHBAY_ADMINS ?? '']).join(',')),
  };
  for (const [name, entries] of Object.entries(lists))
    if (entries.length > 0) values[name] = await draft.listWith(name, entries);
  const isModelSaved = await draft.saved('PATCHBAY_MODEL');
  return { ...(!isModelSaved && { PATCHBAY_MODEL: config.model }), ...values, ...chosen };
}

/** Returns the exit code. */
export async function initUnattended(options: InitOptions, start: Draft): Promise<number> {
  const values = await valuesFrom(options, start);
  let draft = await start.with(values);
  const setup = await draft.setup();
  const { config } = setup;

  const key = missingModelKey(config);
  if (key) return refuse('missing', `${config.model} needs ${key} in the environment. Or choose another with --model.`);
  if (config.repos.length === 0) return refuse('missing', 'Name a repo with --repo, or run this inside one.');
  const replaced = options.force ? [] : await start.replacedBy(values);
  if (replaced.length > 0)
    return refuse(
      'wouldReplace',
      `${start.home} has another value for ${replaced.join(', ')}. To replace it, add --force.`,
    );

  if (!options.skipChecks) {
    const checks = [...workerSetupChecks(setup, asWarning(sandboxCheck(setup))), ...gatewaySetupChecks(setup)];
    const findings = await withProgress('Checking', () => runChecks(setup, checks));
    console.log(`${describeFindings(findings)}\n`);
    if (hasFailed(findings)) return refuse('checkFailed', 'A check failed. Mend it, or add --skip-checks.');
  }

  const plans: Plan[] = [];
  for (const importer of new Set(options.import)) {
    const plan = await planImport(importer, draft, plans);
    console.log(`From ${plan.product}\n\n${describePlan(plan)}\n`);
    draft = await withServers(draft, plan);
    plans.push(plan);
  }
  const files = draft.changed.map((file) => join(draft.home, file)).join(' and ');
  if (options.dryRun) {
    console.log(`Nothing was saved.${files && ` Without --dry-run, I would write ${files}.`}`);
    return 0;
  }
  await withProgress('Saving', () => saveImports(draft, plans));
  console.log(
    `${files ? `Saved ${files}` : 'The settings are as they were'}. Next: ${commandLine(setup.home, 'start')}`,
  );
  if (config.admins.length === 0 && botsOf(config).length > 0)
    console.log('Until there is an admin, it prints a /pair line. Send that to the bot to become the first.');
  return 0;
}
