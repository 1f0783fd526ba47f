import { expect, test } from 'vitest';
import { turnWith } from '../../test/support/turn.ts';
import { Agent } from './agent.ts';
import { CallRun } from './call.ts';

test('a command whose attempt ends just as its start is stored is reported as stopped', async () => {
  const turn = await turnWith({ 'README.md': '' });
  const tool = {
    name: 'bash',
    input: { safeParse: (data) => ({ success: true, data }) },
    prepare: (input) => turn.prepare('bash', input),
  };
  const call = { type: 'call', id: 'call_1', name: 'bash', input: { command: 'touch ran' } };
  const decision = { choice: 'allow', by: turn.policy.principal };
  const run = new CallRun(new Agent(undefined), { ...turn, commit: turn.stop }, call, decision, tool);
  expect(await run.carryOut()).toEqual({ outcome: 'error', text: '[Stopped before it finished.]' });
});
