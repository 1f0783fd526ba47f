import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bash, gate, steps } from '../fakes/model/index.ts';
import { ADMIN_TOKEN } from '../support/api.ts';
import { hasProgram } from '../support/needs.ts';
import { scratchFolder, writeFiles } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { inTerminal, patchbay } from './patchbay.ts';

const PROMPT = /\n›$/;
const QUESTION = /\[3\] Deny {2}or say what to do instead:$/;

let stack;
let env;
beforeAll(async () => {
  stack = await startStack({ split: true });
  env = { PATCHBAY_HOME: stack.home, PATCHBAY_ADMIN_TOKEN: stack.env.PATCHBAY_ADMIN_TOKEN };
});
afterAll(async () => {
  await stack.close();
  expect(stack.violations()).toEqual([]);
});

const chat = (args, options = {}) => patchbay(['chat', ...args], { env, ...options });
const sessionIn = (text) => text.match(/--session (ses_\w+)/)[1];
const reportResult = ({ results }) => ({ text: `Result: ${results.at(-1).text}` });

describe.concurrent('from a script', () => {
  test('-p prints only the answer, and --session goes on or replays', async () => {
    const first = await chat(['-p', 'hello **there**']);
    expect(first).toMatchObject({ code: 0, stdout: 'Echo: hello **there**\n' });
    const session = ['--session', sessionIn(first.stderr)];
    expect((await chat([...session, '-p', 'again'])).stdout).toBe('Echo: again\n');
    expect((await chat(session)).stdout).toBe('Echo: hello **there**\nEcho: again\n');
  });

  test('piped input joins the message, and input that is left open does not hang it', async () => {
    expect((await chat(['-p', 'explain'], { input: '\ufeffa\r\nb\r\n' })).stdout).toBe('Echo: explain\n\na\nb\n');
    expect(await chat(['-p', 'alone'], { input: null })).toMatchObject({ code: 0, stdout: 'Echo: alone\n' });
  });

  test('piped lines never approve', async () => {
    stack.model.on('piped job', steps(bash('touch ran'), reportResult));
    const { code, stderr } = await chat([], { input: 'piped job\ny\n1\nAllow\n' });
    expect([code, stderr]).toEqual([3, expect.stringMatching(/touch ran.*waits for an approval/s)]);
    expect(stack.workspaceFile(sessionIn(stderr), 'ran')).toBeUndefined();
  });

  test('Ctrl-C stops the agent, also when npm repeats the signal', async () => {
    stack.model.on('endless job', steps({ text: ['Thinking', gate().opened] }));
    const running = chat(['-p', 'endless job']);
    await until(() => stack.model.requestsWith('endless job').length);
    for (const _ of [1, 2]) running.child.kill('SIGINT');
    const { code, stderr } = await running;
    expect([code, stderr]).toEqual([130, expect.stringMatching(/Stopped/)]);
  });

  test('a failed turn fails the command', async () => {
    stack.model.on('doomed job', steps({ error: { status: 400, message: 'No such model' } }));
    expect(await chat(['-p', 'doomed job'])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/No such model/),
    });
  });

  test.each([
    [[], {}, /no message to send/],
    [[], { input: 'x'.repeat(300_000) }, /over the limit of 200000 characters/],
    [['--session', 'ses_nothing'], {}, /no session ses_nothing/],
    [['-p', 'hi', '--repo', 'other'], {}, /No worker has a repo named other/],
  ])('bad input %# is explained', async (args, options, message) => {
    expect(await chat(args, options)).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  });

  test.each([
    ['.env', 'PATCHBAY_ADMIN_TOKEN=wrong\n', /refused the token/],
    ['config.yaml', 'Admin_Token: wrong\n', /refused the token/],
    ['.env', 'PATCHBAY_GATEWAY_URL=http://localhost.invalid\n', /would travel to localhost.invalid unencrypted/],
  ])('%s with %j beats what the last gateway left in the home', async (name, text, message) => {
    const home = scratchFolder('home');
    writeFiles(home, { 'gateway-url': stack.url, 'admin-token': ADMIN_TOKEN, [name]: text });
    expect((await chat([], { env: { PATCHBAY_HOME: home } })).stderr).toMatch(message);
  });

  test('a wrong token or a missing gateway is explained', async () => {
    const wrong = await chat([], { env: { ...env, PATCHBAY_ADMIN_TOKEN: 'wrong' } });
    expect(wrong.stderr).toMatch(/refused the token.*PATCHBAY_ADMIN_TOKEN/);
    const missing = await chat([], { env: { PATCHBAY_HOME: scratchFolder('home') } });
    expect(missing.stderr).toMatch(/No gateway has run.*patchbay.js start/);
  });
});

describe.runIf(hasProgram('tmux'))('in a terminal', () => {
  const open = ({ onTestFinished }, ...args) => inTerminal(['chat', ...args], { env, onTestFinished });
  async function openAndSay(context, text) {
    const terminal = open(context);
    await terminal.shows(PROMPT);
    terminal.type(text, 'Enter');
    return terminal;
  }

  test.concurrent('an approval can be left, taken up again and given', async (context) => {
    stack.model.on('main job', steps(bash('echo once >> runs; cat runs'), reportResult));
    const first = await openAndSay(context, 'main job');
    await first.shows(QUESTION);
    first.type('C-d');
    const session = sessionIn((await first.shows(/waits for an approval.*exit 0/s))[0]);

    const second = open(context, '--session', session);
    await second.shows(QUESTION);
    second.type('c', 'Enter');
    await second.shows(/instead: c\n.*instead:$/s);
    second.type('Y', 'Enter');
    await second.shows(/Result: once\n\n1 file changed.*\n\n.*Undo.*\n\n›$/);
    expect(stack.workspaceFile(session, 'runs')).toBe('once\n');
  });

  test.concurrent('nothing typed ahead approves, whether or not it was finished', async (context) => {
    const held = gate();
    stack.model.on('slow job', steps({ text: ['Well.', held.opened], ...bash('touch ran') }, { text: 'Left alone.' }));
    const terminal = await openAndSay(context, 'slow job');
    await terminal.shows(/Well/);
    terminal.type('y', 'Enter');
    await terminal.shows(/› y \(queued\)/);
    terminal.type('1');
    await terminal.shows(/› 1$/);
    held.open();
    await terminal.shows(/instead: 1$/);
    terminal.type('Enter');
    await terminal.shows(/before the question.*instead:$/s);
    terminal.type('n', 'Enter');
    await terminal.shows(/› 1\n\nLeft alone.\n\n›$/);
    const { said, results } = stack.model.requestsWith('slow job').at(-1);
    expect([said, results[0].text]).toEqual([['slow job', 'y', '1'], expect.stringMatching(/denied/i)]);
  });

  test.concurrent.for([true, false])('a paste is one message (marked by the terminal: %s)', async (marked, context) => {
    const terminal = open(context);
    await terminal.shows(PROMPT);
    const text = `paste ${marked}\n\n\tindented\nlast`;
    terminal.paste(text, { marked });
    await terminal.shows(/last$/);
    terminal.type('Enter');
    await terminal.shows(/Echo.*\n›$/s);
    expect(stack.model.requestsWith(`paste ${marked}`).map(({ said }) => said)).toEqual([[text]]);
  });

  test.concurrent('Ctrl-C stops the agent, then drops a draft, then leaves; the model cannot move the cursor', async (context) => {
    stack.model.on('long job', steps({ text: ['\x1b[2JOnce upon', gate().opened] }));
    const terminal = await openAndSay(context, 'long job');
    await terminal.shows(/long job.*Once upon/s);
    terminal.type('C-c');
    await terminal.shows(/Stopped.*\n›$/s);
    terminal.type('never mind');
    await terminal.shows(/never mind$/);
    terminal.type('C-c');
    await terminal.shows(PROMPT);
    terminal.type('C-c');
    await terminal.shows(/Go on with.*exit 0/s);
  });

  test('a gateway that is killed mid-answer costs nothing', async (context) => {
    const held = gate();
    stack.model.on('cut job', steps({ text: ['Before, ', held.opened, 'after.'] }));
    const terminal = await openAndSay(context, 'cut job');
    await terminal.shows(/Before,/);
    await stack.gateway.kill();
    await terminal.shows(/Reconnecting/);
    held.open();
    await stack.gateway.start();
    await terminal.shows(/› cut job\n\nBefore, after.\n\n›$/);
  });
});
