// `timeout`, `set -m` and the like give their children process groups of their own, but leave them in the session.
import type { ChildProcess } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';

const HAS_PROC = existsSync('/proc/self/stat');

/** How long a program has to end by itself, once it is asked to. */
export const KILL_AFTER_MS = 1500;
const DRAIN_MS = 200;

const WATCHER =
  'ulimit -c 0; ( trap "" TERM HUP; (read _ <&3; pkill -9 -s $$; kill -9 0) >/dev/null 2>&1 & ); exec "$@" 3<&-';

/**
 * Arguments for `/bin/sh` that leave a watcher beside the program, reading a pipe, descriptor 3, that only the starter
 * holds. However that dies, even by kill -9, the pipe closes and the watcher kills its session, so nothing is left over.
 */
export const withWatcher = (file: string, args: readonly string[]) => ['-c', WATCHER, 'patchbay', file, ...args];

/** For after a kill. A child that left the session could otherwise keep the pipes open for ever. */
export function closePipesSoon({ stdio }: ChildProcess): NodeJS.Timeout {
  return setTimeout(() => stdio.forEach((stream) => void stream?.destroy()), DRAIN_MS);
}

/** Every process there is, where the system lists them as Linux does. */
export const listProcesses = () => (HAS_PROC ? readdirSync('/proc').map(Number).filter(Boolean) : []);

function groupAndSessionOf(pid: number): number[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // After the program's name: state, parent, group, session.
    return stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ', 4)
      .slice(2)
      .map(Number);
  } catch {
    return [];
  }
}

/** Signals each process group of the session that `leader` began. Processes `older` than it need no look. */
export function signalSession(leader: number, older: ReadonlySet<number>, signal: NodeJS.Signals): void {
  const groups = new Set([leader]);
  for (const pid of listProcesses()) {
    const [group, session] = older.has(pid) ? [] : groupAndSessionOf(pid);
    if (group && session === leader) groups.add(group);
  }
  for (const group of groups) {
    try {
      process.kill(-group, signal);
    } catch {
      // It has gone already.
    }
  }
}
