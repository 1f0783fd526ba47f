// Whether a call runs, asks or is refused. Deny beats ask beats allow, and what is unknown asks.
import type { Agent } from '../agent/agent.ts';
import type { Turn, Visit } from '../engine.ts';
import { ReadDenies } from '../sandbox/secret-files.ts';
import { warnOnce } from '../state.ts';
import type { Access } from '../tools/tool.ts';
import type { CommitFiles } from '../workspace/commit-files.ts';
import { ADVICE } from './advice.ts';
import { type Ruleset, rulesFor } from './layers.ts';
import { cover, restriction, scriptOf } from './match.ts';
import { type Question, questionAbout } from './question.ts';
import { denialOf, readOnlyBecause } from './refusals.ts';
import { riskOf } from './risk.ts';
import { beyondRules } from './shell/cover.ts';
import { isReadOnly } from './shell/read-only.ts';
import type { SimpleCommand } from './shell/script.ts';

/** `checkable` marks a question that `auto` mode's second model may answer. */
export type Verdict = { allowedBy: string } | { question: Question; checkable?: boolean } | { refusal: string };

/** Holds also after a tap, and against any hook or skill. */
export async function refusalOf(visit: Visit, access: Access): Promise<string | undefined> {
  if (access.kind === 'session') return undefined;
  const rules = await rulesFor(visit);
  const denial = await denialOf(visit, access, rules);
  const limit = readOnlyBecause(visit);
  if (denial || !limit || access.kind === 'read') return denial;
  const onlyReads =
    access.kind === 'shell' && !access.outsideSandbox && cover(access, [], await freeCommands(visit, access, rules)).by;
  return onlyReads && !(await visit.workspace.sandboxProblem()) ? undefined : limit;
}

/** For a call that is not refused. `allowedBy` names an extension that has allowed it, as an allow rule would. */
export async function judge(
  { models }: Pick<Agent, 'models'>,
  turn: Turn,
  access: Access,
  allowedBy?: string,
): Promise<Verdict> {
  if (access.kind === 'session') return { allowedBy: 'the session' };
  const rules = await rulesFor(turn);
  for (const problem of rules.problems) warnOnce(turn, problem);
  const verdict = await verdictOn(turn, access, rules, allowedBy);
  if (!('question' in verdict && verdict.checkable && access.kind === 'shell')) return verdict;
  const risk = await riskOf(models, turn, access.command);
  if (!risk) return { allowedBy: 'auto mode’s risk check' };
  return {
    question: { ...verdict.question, notes: [`I am asking because ${risk}.`, ...verdict.question.notes.slice(1)] },
  };
}

export async function verdictOn(visit: Visit, access: Access, rules: Ruleset, allowedBy?: string): Promise<Verdict> {
  const { mode } = visit.policy;
  const noSandbox = access.kind === 'shell' ? await visit.workspace.sandboxProblem() : undefined;
  const where = whereItRuns(visit, access, noSandbox);
  const ask = (why: string, offer: string[] = [], extra = {}): Verdict => {
    if (mode === 'dontAsk')
      return { refusal: `Refused: ${why}, and in dontAsk mode nobody is asked. ${ADVICE.unasked}` };
    return { question: { ...questionAbout(access, [`I am asking because ${why}.`, ...where], offer), ...extra } };
  };

  if (access.kind === 'shell' && access.outsideSandbox && !noSandbox)
    return ask('it would leave the sandbox', [], { adminOnly: true });
  const doubtful = rules.deny.find((rule) => restriction(rule, access));
  if (doubtful) return ask(`I cannot tell whether the deny rule ${doubtful.text} covers it`);
  if (mode === 'bypassPermissions') return { allowedBy: 'bypassPermissions mode' };
  const asking = rules.ask.find((rule) => restriction(rule, access));
  if (asking) return ask(`of the rule ${asking.text}`);
  if (access.kind === 'read' || allowedBy) return { allowedBy: allowedBy ?? 'being a read' };
  if (access.kind === 'edit' && mode !== 'manual') return { allowedBy: `${mode} mode` };

  const { by, offer } = cover(access, rules.allow, await freeCommands(visit, access, rules));
  if (by) return { allowedBy: by.map(({ text }) => text).join(', ') || 'being read-only' };
  const doubt = access.kind === 'shell' ? beyondRules(scriptOf(access)) : undefined;
  const verdict = ask(doubt ?? (access.kind === 'edit' ? 'the mode is manual' : 'no rule allows it yet'), offer);
  return { ...verdict, checkable: mode === 'auto' && access.kind === 'shell' && !noSandbox && !rules.incomplete };
}

function whereItRuns({ workspace }: Visit, access: Access, noSandbox: string | undefined): string[] {
  if (access.kind !== 'shell') return [];
  const copy = `${workspace.inPlace ? 'your own checkout' : 'this session’s copy'} of ${workspace.mirror.repo.name}`;
  if (noSandbox) return [`⚠️ It runs in ${copy} with no sandbox, so it can do all that the worker’s user can.`];
  return [
    access.outsideSandbox
      ? `⚠️ It runs in ${copy}, and can do all that the worker’s user can.`
      : `It runs in the sandbox, in ${copy}.`,
  ];
}

/** Read-only commands need no rule, but only where the sandbox bounds what they can read. */
async function freeCommands(
  { workspace }: Visit,
  access: Access,
  { deny }: Ruleset,
): Promise<(command: SimpleCommand) => boolean> {
  if (access.kind !== 'shell') return () => false;
  const stepsDown = ({ words: [name, folder, ...more] }: SimpleCommand) =>
    name?.text === 'cd' && more.length === 0 && folder?.literal === true && /^(?!.*\.\.)\w/.test(folder.text);
  if (await workspace.sandboxProblem()) return stepsDown;

  const names = scriptOf(access).commands.map(({ words }) => words[0]?.text ?? '');
  const commitsHoldSecrets = names.includes('git') && (await holdSecrets(await workspace.baseFiles(), deny));
  const changesFolder = names.some((name) => /^(cd|pushd|popd)$/.test(name));
  return (command) => isReadOnly(command, { changesFolder, commitsHoldSecrets });
}

function holdSecrets(files: CommitFiles, deny: Ruleset['deny']): Promise<boolean> {
  const denies = new ReadDenies(deny.map(({ text }) => text));
  return files.derive(`any ${denies.key}`, async () => (await files.allPaths()).some((path) => denies.mayCover(path)));
}
