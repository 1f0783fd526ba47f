import { styleText } from 'node:util';
import type { Finding } from './check.ts';

const MARKS = {
  ok: ['green', '✓'],
  skipped: ['dim', '-'],
  warning: ['yellow', '!'],
  failed: ['red', '✗'],
} as const;

/** A line for each finding, with its fix below it. */
export function describeFindings(findings: Finding[]): string {
  const width = Math.max(...findings.map(({ name }) => name.length));
  const lines = findings.flatMap(({ name, status, detail, fix }) => {
    const [colour, mark] = MARKS[status];
    const head = `${process.stdout.hasColors?.() ? styleText(colour, mark) : mark} ${name.padEnd(width)}  ${detail}`;
    return fix ? [head, `${' '.repeat(width + 4)}Fix: ${fix}`] : head;
  });
  return lines.join('\n');
}
