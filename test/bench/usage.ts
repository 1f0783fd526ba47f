// What a running product holds and has used. Linux only: it reads /proc.
import { readdirSync, readFileSync } from 'node:fs';

/** A process and all that it has started. */
export const treeOf = (pid: number | string): string[] => [
  String(pid),
  ...readdirSync(`/proc/${pid}/task`)
    .flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').match(/\d+/g) ?? [])
    .flatMap(treeOf),
];

const sum = (values: number[]) => values.reduce((total, each) => total + each, 0);

/** Without the pages of programs, whose share depends on who else is running them. */
export const memoryMb = (pid: number) =>
  sum(
    treeOf(pid).map((each) =>
      Number(readFileSync(`/proc/${each}/smaps_rollup`, 'utf8').match(/^Pss_Anon:\s*(\d+)/m)[1]),
    ),
  ) / 1024;

export const openHandles = (pid: number) => sum(treeOf(pid).map((each) => readdirSync(`/proc/${each}/fd`).length));

/** Finer than `cpuSeconds`, but only of threads that are still there. */
export const cpuMs = (pid: number) =>
  sum(
    treeOf(pid).flatMap((each) =>
      readdirSync(`/proc/${each}/task`).map((task) =>
        Number.parseInt(readFileSync(`/proc/${each}/task/${task}/schedstat`, 'utf8'), 10),
      ),
    ),
  ) / 1e6;
