import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { until } from './until.ts';

/** A zombie has ended too: in a container, nothing may ever collect it. */
export function isRunning(pid: number) {
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' });
  if (error) throw error;
  return /^\s*[^Z\s]/.test(stdout);
}

export const untilGone = (pid: number) => until(() => !isRunning(pid), `process ${pid} to end`);

/** Waits for a script to `echo` a process id into the file. */
export const pidIn = (file: string) => until(() => existsSync(file) && Number(readFileSync(file, 'utf8')), file);

function commandLines(): string[] {
  if (process.platform !== 'linux') return [spawnSync('ps', ['-eww', '-o', 'args'], { encoding: 'utf8' }).stdout];
  return readdirSync('/proc')
    .filter(Number)
    .map((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
      } catch {
        return '';
      }
    });
}

/** Finds a process by its command line, which works also where it has a process id of its own, as in a sandbox. */
export const anyProcessWith = (words: string) => commandLines().some((line) => line.includes(words));

/** A `sleep` command that no other process has. */
export const uniqueSleep = () => `sleep 600.${String(Math.random()).slice(2, 10)}`;
