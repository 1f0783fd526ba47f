import { SECOND_MS } from '../../base/clock.ts';

/** Says how a long job stands: on one line at a terminal, and seldom in a log. A short job says nothing. */
export async function withStanding<T>(standing: () => string, job: () => Promise<T>): Promise<T> {
  const { stderr } = process;
  const wipe = stderr.isTTY ? '\r\x1b[K' : '';
  const show = () => stderr.write(stderr.isTTY ? `${wipe}${standing()}` : `${standing()}\n`);
  const timer = setInterval(show, stderr.isTTY ? SECOND_MS / 2 : 5 * SECOND_MS);
  try {
    return await job();
  } finally {
    clearInterval(timer);
    stderr.write(wipe);
  }
}
