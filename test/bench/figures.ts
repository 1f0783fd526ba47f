import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? Number.NaN;

export const spread = (ms: number[], digits = 0) =>
  `median ${percentile(ms, 0.5).toFixed(digits)} ms, 99% ${percentile(ms, 0.99).toFixed(digits)} ms`;

export const peakMemoryMb = (pid: number) =>
  Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/^VmHWM:\s*(\d+)/m)[1]) / 1024;

/** Of a process and its children, those that have ended included. */
export function cpuSeconds(pid: number | string): number {
  try {
    const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    const own = ticks.reduce((sum, each) => sum + Number(each), 0) / TICKS_PER_SECOND;
    return children.reduce((sum, child) => sum + cpuSeconds(child), own);
  } catch {
    // It ended just now, and its parent has its time.
    return 0;
  }
}
