import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bash, gate, steps } from '../fakes/model/index.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const files = {
  'list.txt': 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n',
  'gone.txt': 'old\n',
  '.patchbay/agents/critic.md':
    '\ufeff---\r\ndescription: Use when: reviewing\r\nTools: Read, Grep, Edit\r\ndisallowedTools: Edit\r\nmax_steps: 3\r\n---\r\nBe harsh.\r\n',
  '.claude/agents/broken.md': '---\nmaxSteps: lots\n---\n',
};
let stack;
beforeAll(async () => {
  stack = await startStack({ files });
});
afterAll(async () => {
  await stack.close();
  expect(stack.violations()).toEqual([]);
});

const call = (name, input) => ({ name, input });
const agents = (...inputs) => ({ calls: inputs.map((input) => call('agent', input)) });
const edit = (oldText, newText) => call('edit', { path: 'list.txt', edits: [{ oldText, newText }] });
const report = ({ results }) => ({ text: results.map(({ text }) => text).join('\n') });
const idIn = (text) => text.match(/agent_\w{16}/)[0];

function run(marker, scripts) {
  for (const [each, script] of Object.entries(scripts)) stack.model.on(each, script);
  return stack.api.chat({ text: marker });
}

describe.concurrent('subagents', () => {
  test('run side by side, fresh or forked, and only their reports reach the parent', async () => {
    const both = () =>
      until(() => ['fresh job', 'forked job'].every((marker) => stack.model.requestsWith(marker).length));
    const { answers } = await run('the secret plan', {
      'the secret plan': steps(agents({ prompt: 'fresh job' }, { prompt: 'forked job', fork: true }), report),
      'fresh job': () => ({ text: [both(), 'Fresh report.'] }),
      'forked job': () => ({ text: [both(), 'Forked report.'] }),
    });
    expect(answers).toEqual([expect.stringMatching(/^Fresh report\..*Forked report\./s)]);
    const [fresh] = stack.model.requestsWith('fresh job');
    expect(fresh.said).toEqual(['fresh job']);
    expect(fresh.body.tools.map(({ name }) => name)).not.toContain('agent');
    expect(stack.model.requestsWith('forked job')[0].said).toEqual(['the secret plan', 'forked job']);
  });

  test('a definition sets the prompt, the tools and the step cap, and a broken one is named', async () => {
    const { answers, notices } = await run('use the critic', {
      'use the critic': steps(
        agents({ prompt: 'critic job', kind: 'Critic' }, { prompt: 'x', kind: 'nobody' }),
        report,
      ),
      'critic job': ({ results }) => ({
        calls: [results.length ? call('read', { path: 'list.txt', offset: results.length }) : edit('one', '1')],
      }),
    });
    const requests = stack.model.requestsWith('critic job');
    expect(requests).toHaveLength(3);
    expect(requests[0].system).toContain('Be harsh.');
    expect(requests[0].body.tools.map(({ name }) => name)).toEqual(['read', 'grep']);
    expect(requests[1].results[0].text).toContain('no tool named edit');
    expect(answers[0]).toMatch(
      /It did not finish.*no kind of subagent named nobody. Use one of: general, explore, critic/s,
    );
    expect(notices).toEqual([expect.stringMatching(/\.claude\/agents\/broken\.md.*maxSteps/)]);
  });

  test('the parent can write to one in the background, and the turn waits for its report', async () => {
    const written = gate();
    const { answers } = await run('coordinate', {
      coordinate: steps(
        agents({ prompt: 'slow job', background: true }),
        ({ results }) => ({
          calls: [call('agent_message', { id: idIn(results[0].text), message: 'also this', background: true })],
        }),
        () => {
          written.open();
          return { text: 'It is under way.' };
        },
        ({ messages }) => ({ text: messages.at(-1).text }),
      ),
      'slow job': ({ said }) => ({ text: [written.opened, `Did ${said.join(' and ')}.`] }),
    });
    expect(answers).toEqual(['It is under way.', expect.stringContaining('Did slow job and also this.')]);
  });

  test('worktrees begin from the parent’s edits, and come back merged, with conflicts reported', async () => {
    const { sessionId, answers, errors } = await run('in copies', {
      'in copies': steps(
        { calls: [edit('four', 'FOUR')] },
        agents(
          { prompt: 'top job', worktree: true },
          { prompt: 'bottom job', worktree: true },
          { prompt: 'clashing job', worktree: true },
        ),
        report,
      ),
      'top job': steps(
        { calls: [edit('one', 'top'), call('write', { path: 'new [1].txt', content: 'new\n' })] },
        { text: 'Top.' },
      ),
      'bottom job': steps({ calls: [edit('seven', 'bottom'), call('read', { path: 'list.txt' })] }, report),
      'clashing job': steps(
        { calls: [edit('one', 'clash'), call('write', { path: 'other.txt', content: 'fine\n' })] },
        { text: 'Clash.' },
      ),
    });
    expect(errors).toEqual([]);
    expect(answers[0]).toMatch(/FOUR.*bottom/s);
    expect(answers[0]).toMatch(/Conflicts, marked in the files for you to resolve: list.txt/);
    expect(stack.workspaceFile(sessionId, 'list.txt')).toMatch(
      /^<<<<<<<.*\n(top|clash)\n=======\n(top|clash)\n>>>>>>>.*\ntwo\nthree\nFOUR\nfive\nsix\nbottom\n$/,
    );
    expect(['new [1].txt', 'other.txt'].map((path) => stack.workspaceFile(sessionId, path))).toEqual([
      'new\n',
      'fine\n',
    ]);
  });

  test('a worktree’s background processes end with it, and its parent’s go on', async () => {
    const serve = (command) => ({ calls: [call('bash', { command, background: true })] });
    const script = steps(
      serve('sleep 601'),
      agents({ prompt: 'serving job', worktree: true }),
      { calls: [call('process', {})] },
      report,
    );
    const asked = await run('serve twice', {
      'serve twice': script,
      'serving job': steps(serve('sleep 602'), { text: 'Serving.' }),
    });
    const { answers } = await stack.api.press(await stack.api.press(asked, 'Allow'), 'Allow');
    expect(answers.at(-1)).toContain('1 [Running] sleep 601\n2 [Stopped along with its subagent’s copy] sleep 602');
  });

  test('a merge in the background is still reported after its parent has waited for a card', async () => {
    const ending = gate();
    const asked = await run('merge meanwhile', {
      'merge meanwhile': steps(
        agents({ prompt: 'merging job', worktree: true, background: true }),
        { text: [ending.opened, 'Now a command.'], ...bash('echo ran >> log') },
        ({ messages }) => ({ text: messages.at(-1).text }),
      ),
      'merging job': steps({ calls: [edit('one', 'merged')] }, () => {
        ending.open();
        return { text: 'Edited.' };
      }),
    });
    const { answers } = await stack.api.press(asked, 'Allow');
    expect(answers.at(-1)).toContain('now in your files: list.txt');
  });
});

test('a subagent’s approval comes to the thread and survives kill -9, while its sibling is not run again', async () => {
  const asked = await run('delegate a command', {
    'delegate a command': steps(
      agents({ prompt: 'command job' }, { prompt: 'quiet job', background: true }),
      { text: 'Waiting.' },
      { text: 'All done.' },
    ),
    'command job': steps(bash('echo ran >> log'), { text: 'It ran.' }),
    'quiet job': steps({ text: 'Quiet.' }),
  });
  expect(asked.approval.markdown).toContain('echo ran >> log');
  await stack.gateway.kill();
  await stack.gateway.start();
  expect((await stack.api.press(asked, 'Allow')).status).toBe('done');
  expect(stack.workspaceFile(asked.sessionId, 'log')).toBe('ran\n');
  expect(stack.model.requestsWith('quiet job')).toHaveLength(1);
  expect(JSON.stringify(stack.model.requestsWith('delegate a command').at(-1).messages)).toMatch(/It ran.*Quiet/);
});
