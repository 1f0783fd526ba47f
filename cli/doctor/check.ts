// What `doctor` and `init` both run. A check only looks: it changes nothing, and a running Patchbay does not notice it.
import { formatDuration, SECOND_MS, unlessAborted } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import { Redactor } from '../../base/redact.ts';
import { shorten } from '../../protocol/markdown.ts';
import { credentialOf } from '../../worker/workspace/repos.ts';
import type { Loaded } from '../config.ts';

export const CHECK_SECONDS = 30;
const MAX_DETAIL_CHARS = 400;

export interface Setup extends Loaded {
  home: string;
}

export interface Verdict {
  status: 'ok' | 'skipped' | 'warning' | 'failed';
  detail: string;
  fix?: string;
}

export interface Finding extends Verdict {
  name: string;
}

export interface Check {
  name: string;
  /** For when it throws, or runs out of time. */
  fix: string;
  run(signal: AbortSignal): Promise<Verdict>;
}

export const ok = (detail: string): Verdict => ({ status: 'ok', detail });
export const skipped = (detail: string): Verdict => ({ status: 'skipped', detail });
export const warning = (detail: string, fix: string): Verdict => ({ status: 'warning', detail, fix });
export const failed = (detail: string, fix: string): Verdict => ({ status: 'failed', detail, fix });

/** What servers and files say is shown in a terminal, so it loses its control characters. */
export const oneLine = (text: string) => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();

function redactorFor({ config, secrets }: Setup): Redactor {
  const ownKeys = Object.values(config.providers).map(({ apiKey }) => apiKey);
  return new Redactor([
    ...secrets,
    ...ownKeys,
    ...config.repos.map(({ source }) => credentialOf({ name: '', source })),
  ]);
}

/** Side by side, each within the time limit. */
export function runChecks(setup: Setup, checks: Check[], limitSeconds = CHECK_SECONDS): Promise<Finding[]> {
  const redactor = redactorFor(setup);
  const limitMs = limitSeconds * SECOND_MS;
  return Promise.all(
    checks.map(async ({ name, fix, run }) => {
      const signal = AbortSignal.timeout(limitMs);
      const verdict = await unlessAborted(run(signal), signal).catch((error) =>
        failed(signal.aborted ? `No answer within ${formatDuration(limitMs)}.` : messageOf(error), fix),
      );
      return { name, ...verdict, detail: shorten(oneLine(redactor.text(verdict.detail)), MAX_DETAIL_CHARS) };
    }),
  );
}

export const hasFailed = (findings: Finding[]) => findings.some(({ status }) => status === 'failed');

/** For what Patchbay can run without. */
export const asWarning = (check: Check): Check => ({
  ...check,
  async run(signal) {
    const verdict = await check.run(signal);
    return verdict.status === 'failed' ? { ...verdict, status: 'warning' } : verdict;
  },
});
