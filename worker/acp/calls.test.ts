import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCall } from './calls.ts';

const read = (call) => readCall(undefined, 'agent', { toolCallId: '1', ...call });
const commandOf = async (command) => (await read({ kind: 'execute', rawInput: { command } })).input.command;

test('a command given as words is judged as those very words', async () => {
  const words = fc.sample(fc.string(), { seed: 9, numRuns: 300 });
  const command = await commandOf(['printf', '%s\\n', ...words]);
  const printed = execFileSync('bash', ['--norc', '-c', command], { encoding: 'utf8' });
  expect(printed.split('\n').slice(0, -1)).toEqual(words);
});

test('only the system’s own shell is seen through', async () => {
  expect(await commandOf(['/usr/bin/bash', '-lc', 'ls; pwd'])).toBe('ls; pwd');
  expect(await commandOf(['./bash', '-c', 'ls'])).toBe('./bash -c ls');
});

test.each([
  { kind: 'execute', title: 'ls' },
  { kind: 'execute', rawInput: { command: 7 } },
  { kind: 'edit', rawInput: 'a file' },
  { kind: 'fetch', rawInput: { url: 'file:///notes' } },
  { rawInput: { command: 'ls' } },
])('%j has too little detail to judge', async (call) => {
  expect(await read(call)).toMatchObject({ vague: true, accesses: [{ kind: 'mcp', server: 'agent' }] });
});
