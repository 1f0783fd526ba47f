// How each step of the set-up goes: ask, check, then save. So Ctrl-C keeps the finished steps and nothing of the rest.
import { cancel, confirm, isCancel, log, password, select, text } from '@clack/prompts';
import stringWidth from 'string-width';
import { UserError } from '../../base/log.ts';
import { tidy } from '../config.ts';
import { type Check, type Finding, hasFailed, runChecks, type Setup } from '../doctor/check.ts';
import { INTERRUPTED } from '../exit-codes.ts';
import { withProgress } from '../progress.ts';
import { type Draft, holdsPassword, type Values } from './draft.ts';

export async function answer<Value>(prompt: Promise<Value>): Promise<Exclude<Value, symbol>> {
  const value = await prompt;
  if (!isCancel(value)) return value as Exclude<Value, symbol>;
  cancel('Stopped. The steps that you finished are saved.');
  process.exit(INTERRUPTED);
}

export const agrees = (message: string, initialValue = true) => answer(confirm({ message, initialValue }));

const required = (typed = '') => (typed.trim() ? undefined : 'This is needed. Ctrl-C leaves.');

export async function askText(message: string, defaultValue?: string): Promise<string> {
  const validate = defaultValue ? undefined : required;
  const typed = await answer(text({ message, defaultValue, placeholder: defaultValue, validate }));
  if (holdsPassword(typed)) retract(typed);
  return String(tidy(typed) ?? '');
}

/** Takes the answer that was just given off the screen, and so out of the scrollback. */
function retract(typed: string): void {
  const { stdout } = process;
  stdout.moveCursor(0, -Math.ceil(stringWidth(`│  ${typed}`) / stdout.columns));
  stdout.clearScreenDown();
  log.message(typed.replace(/(?<=:\/\/)[^/]*@/g, '•••@'), { spacing: 0 });
}

/** Offers the value that there is, if any, without showing it. */
export async function askSecret(draft: Draft, name: string, message: string, ifEmpty?: string): Promise<string> {
  const inEnvironment = tidy(draft.env[name]);
  const known = inEnvironment ?? (await draft.saved(name))?.value;
  if (known && (await agrees(`Use the ${name} that is ${inEnvironment ? 'in your environment' : 'saved'}?`, !ifEmpty)))
    return String(known);
  const typed = await answer(password({ message, validate: ifEmpty ? undefined : required }));
  // People paste a whole line from another .env.
  const value = (typed ?? '').trim().replace(/^(export\s+)?[A-Z]+_[A-Z_]+=/, '');
  return String(tidy(value.replace(/^(["'])(.*)\1$/, '$2')) ?? ifEmpty);
}

const LOGS = { ok: log.success, skipped: log.info, warning: log.warn, failed: log.error };

export async function showChecks(setup: Setup, doing: string, checks: Check[]): Promise<Finding[]> {
  const findings = await withProgress(doing, () => runChecks(setup, checks));
  for (const { name, status, detail, fix } of findings) LOGS[status](`${name}: ${detail}${fix ? `\n${fix}` : ''}`);
  return findings;
}

export interface Step {
  ask(draft: Draft): Promise<Values>;
  /** Shown while the checks run. */
  doing: string;
  checks(setup: Setup): Check[];
}

type Next = 'ask' | 'check' | 'save' | 'skip';

function askWhatNext(choices: Next[]): Promise<Next> {
  const labels = { ask: 'Enter it again', check: 'Check again', save: 'Save it anyway', skip: 'Skip this step' };
  return answer(
    select<Next>({ message: 'What now?', options: choices.map((value) => ({ value, label: labels[value] })) }),
  );
}

async function tryStep(draft: Draft, { ask, doing, checks }: Step): Promise<Draft | Next> {
  const values = await ask(draft);
  const changed = await draft.with(values);
  const setup = await changed.setup();
  let next: Next = 'check';
  while (next === 'check') {
    const findings = await showChecks(setup, doing, checks(setup));
    next = hasFailed(findings) ? await askWhatNext(['ask', 'check', 'save', 'skip']) : 'save';
  }
  if (next !== 'save') return next;
  const replaced = await draft.replacedBy(values);
  return replaced.length === 0 || (await agrees(`Replace the saved ${replaced.join(' and ')}?`, false))
    ? changed
    : 'skip';
}

export async function runStep(draft: Draft, step: Step): Promise<Draft> {
  for (;;) {
    const outcome = await tryStep(draft, step).catch((error) => {
      if (!(error instanceof UserError)) throw error;
      // The value was only typed, so it is in no file yet.
      log.error(error.message.replace(/ in \/.*?\/(\.env|config\.yaml)/g, ''));
      return askWhatNext(['ask', 'skip']);
    });
    if (outcome === 'skip') return draft;
    if (typeof outcome === 'object') return outcome.save();
  }
}
