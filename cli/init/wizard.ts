// `init` in a terminal.
import { intro, log, multiselect, outro, select } from '@clack/prompts';
import { SECOND_MS } from '../../base/clock.ts';
import { UserError } from '../../base/log.ts';
import { Rules } from '../../protocol/policy.ts';
import { missingModelKey } from '../advice.ts';
import { botsOf } from '../config.ts';
import { asWarning, type Setup } from '../doctor/check.ts';
import { runningGateway } from '../doctor/gateway.ts';
import { sandboxCheck } from '../doctor/sandbox.ts';
import { commandLine } from '../invocation.ts';
import { withProgress } from '../progress.ts';
import { agrees, answer, runStep, showChecks } from './dialogue.ts';
import { Draft } from './draft.ts';
import { saveImports, withServers } from './import/apply.ts';
import { describePlan, IMPORTERS, type Importer, planImport, rulesIn } from './import/plan.ts';
import { modelStep } from './model-step.ts';
import { repoStep, slackStep, telegramStep } from './steps.ts';

const CHAT_STEPS = { Telegram: telegramStep, Slack: slackStep };
type Chat = keyof typeof CHAT_STEPS;

function askChats(saved: Setup): Promise<Chat[]> {
  const have = botsOf(saved.config);
  const none = {
    value: [],
    label: have.length > 0 ? `Keep ${have.join(' and ')} as it is` : 'Only in a terminal or a browser, for now',
  };
  const chats: { value: Chat[]; label: string }[] = [
    { value: ['Telegram'], label: 'Telegram' },
    { value: ['Slack'], label: 'Slack' },
    { value: ['Telegram', 'Slack'], label: 'Both' },
  ];
  const options = have.length > 0 ? [none, ...chats] : [...chats, none];
  return answer(select<Chat[]>({ message: 'Where will you talk to it?', options }));
}

async function offerImport(draft: Draft, importer: Importer): Promise<Draft> {
  const found = await planImport(importer, draft);
  const counts = {
    'MCP servers': found.servers.length,
    Skills: found.skills.length,
    'Permission rules': rulesIn(found).length,
  };
  const options = Object.entries(counts).flatMap(([value, count]) =>
    count > 0 ? { value, label: `${value} (${count})` } : [],
  );
  if (options.length === 0) return draft;
  log.info(`You have a ${found.product} set-up. This is what I can copy from it.\n\n${describePlan(found)}`);
  if (!(await agrees(`Import from ${found.product}?`, false))) return draft;
  const all = options.map(({ value }) => value);
  const chosen =
    all.length === 1 ? all : await answer(multiselect({ message: 'Which parts?', options, initialValues: all }));
  const plan = {
    ...found,
    servers: chosen.includes('MCP servers') ? found.servers : [],
    skills: chosen.includes('Skills') ? found.skills : [],
    rules: chosen.includes('Permission rules') ? found.rules : Rules.parse({}),
  };
  try {
    const saved = await withProgress('Importing', async () => saveImports(await withServers(draft, plan), [plan]));
    log.success(`Imported from ${found.product}.`);
    return saved;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    log.error(`The import stopped. ${error.message}`);
    return draft;
  }
}

/** The environment beats the files, so a key that the user has just replaced would come back. */
async function dropOverrides(draft: Draft): Promise<void> {
  for (const [name, value] of Object.entries(process.env)) {
    if (name in draft.env) continue;
    if (value && String((await draft.saved(name))?.value) !== value)
      log.warn(`${name} in your environment overrides what I saved. Unset it before you next start Patchbay.`);
    delete process.env[name];
  }
}

/** Returns whether to start now. Pairing needs the bot to listen, so `start` finishes it. */
async function finish(setup: Setup, { willStart }: { willStart: boolean }): Promise<boolean> {
  const saved = `Your settings are in ${setup.home}.`;
  const start = commandLine(setup.home, 'start');
  if (await runningGateway(setup, AbortSignal.timeout(5 * SECOND_MS))) {
    outro(`${saved} A Patchbay is running: restart it to use them.`);
    return false;
  }
  const mayPair = botsOf(setup.config).length > 0 && setup.config.admins.length === 0;
  const starts = willStart || (await agrees(`Start Patchbay now${mayPair ? ', and pair its first admin' : ''}?`));
  outro(`${saved} ${starts ? `Starting. Next time: ${start}` : `Start with: ${start}`}`);
  return starts;
}

/** Returns whether to start now. `offered` says that the user asked for `start`, and may not want this. */
export async function runWizard(home: string, { offered }: { offered: boolean }): Promise<boolean> {
  let draft = new Draft(home, process.env);
  await draft.setup();
  const saved = await new Draft(home, {}).setup().catch(() => draft.setup());
  const { model, repos } = saved.config;

  intro('Set up Patchbay');
  if (offered && !(await agrees('Nothing is set up yet. Do that now? It takes about five minutes.'))) {
    outro('Starting as it is.');
    return true;
  }
  if (missingModelKey(saved.config) || (await agrees(`The model is ${model}. Change it, or its key?`, false)))
    draft = await runStep(draft, modelStep);
  if (repos.length === 0 || (await agrees('Add another repo?', false))) draft = await runStep(draft, repoStep);
  for (const chat of await askChats(saved)) draft = await runStep(draft, CHAT_STEPS[chat]);
  for (const importer of Object.keys(IMPORTERS) as Importer[]) draft = await offerImport(draft, importer);

  const setup = await draft.setup();
  await showChecks(setup, 'Trying the sandbox', [asWarning(sandboxCheck(setup))]);
  await dropOverrides(draft);
  return finish(setup, { willStart: offered });
}
