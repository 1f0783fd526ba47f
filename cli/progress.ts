import { spinner } from '@clack/prompts';
import { INTERRUPTED } from './exit-codes.ts';

/** Shows a spinner and the time so far, if there is a terminal. */
export async function withProgress<Result>(doing: string, work: () => Promise<Result>): Promise<Result> {
  if (!process.stdout.isTTY || !process.stdin.isTTY) return work();
  // The spinner takes over signals, and on Ctrl-C it exits as if all were well.
  const interrupted = () => {
    process.exitCode = INTERRUPTED;
  };
  const progress = spinner({ indicator: 'timer', withGuide: false, onCancel: () => process.exit(INTERRUPTED) });
  process.on('exit', interrupted);
  progress.start(doing);
  try {
    return await work();
  } finally {
    progress.clear();
    process.off('exit', interrupted);
  }
}
