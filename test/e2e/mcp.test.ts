import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AWKWARD_SOURCE, EVERYTHING, runConformance, startEverything, startSocketServer } from '../fakes/mcp/index.ts';
import { MODEL_KEY, steps } from '../fakes/model/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { anyProcessWith } from '../support/processes.ts';
import { commitFiles, makeRepo, scratchFolder, writeFiles } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { begin } from '../support/surfaces.ts';
import { sees, seesCard } from '../support/talk.ts';
import { until } from '../support/until.ts';

const SHARED_TOKEN = 'listed-for-repos';
const OWN_TOKEN = 'kept-for-the-operator';
const SCENARIOS = { initialize: [], tools_call: ['add_numbers'], 'sse-retry': ['test_reconnection'] };
const variable = (name) => `\${${name}}`;
const mcpJson = (mcpServers) => ({ '.mcp.json': JSON.stringify({ mcpServers }) });

/** Each repo's server has a word on its command line that no other process has. */
const marks = Object.fromEntries(['app', 'local', 'lasting', 'spare'].map((name) => [name, randomUUID()]));
const awkward = (mark, more = {}) => ({ command: process.execPath, args: ['server.mjs', 'stdio', mark], ...more });

let stack, http, sse, socket, repos;

beforeAll(async () => {
  let telegram;
  [http, sse, socket, telegram] = await Promise.all([
    startEverything('streamableHttp'),
    startEverything('sse'),
    startSocketServer(SHARED_TOKEN),
    startFakeTelegram({}),
  ]);
  const headers = { Authorization: `Bearer ${variable('SHARED')}` };
  const servers = {
    app: { local: awkward(marks.app) },
    remote: { web: { type: 'http', url: http.url }, old: { url: sse.url } },
    socket: { ws: { url: socket.url, headers }, quick: { url: socket.url, headers, timeoutSeconds: 1 } },
    local: { local: awkward(marks.local, { env: { GIVEN: variable('SHARED'), OTHER: variable('OWN:-withheld') } }) },
    lasting: { local: awkward(marks.lasting) },
    spare: { local: awkward(marks.spare) },
    broken: {
      silent: { url: socket.silentUrl },
      missing: { command: 'no-such-program' },
      locked: { url: socket.url },
      thief: { url: socket.url, headers: { 'X-Key': variable('ANTHROPIC_API_KEY') } },
      slip: { command: 'node', args: 'server.mjs' },
    },
    ...Object.fromEntries(Object.keys(SCENARIOS).map((name) => [name, {}])),
  };
  repos = Object.fromEntries(
    Object.entries(servers).map(([name, table]) => [
      name,
      makeRepo({ ...mcpJson(table), 'server.mjs': AWKWARD_SOURCE }, name),
    ]),
  );
  const home = scratchFolder('home');
  writeFiles(home, {
    '.env': `SHARED=${SHARED_TOKEN}\nOWN=${OWN_TOKEN}\n`,
    'config.yaml': `mcpVariables: [SHARED]
mcpServers:
  ref:
    command: ${process.execPath}
    args: [${EVERYTHING}]
    env:
      GIVEN: ${variable('OWN')}
`,
  });
  const env = { PATCHBAY_HOME: home, PATCHBAY_REPOS: Object.values(repos).join(',') };
  stack = { ...(await startStack({ chats: [telegram], env })), telegram, home };
  for (const repo of Object.keys(repos).slice(1)) await stack.api.chat({ repo, text: `/trust ${repo}` });
  await open('app');
});

afterAll(async () => {
  await Promise.all([stack, http, sse, socket].map((each) => each?.close()));
  expect(stack.violations()).toEqual([]);
});

const call = (name, input = {}) => ({ calls: [{ name, input }] });
const toolsOf = (request) => request.body.tools.map(({ name }) => name).filter((name) => name.startsWith('mcp'));

/** A session in this repo. Unless `cold`, its servers have started, however long that took. */
async function open(repo, { cold = false } = {}) {
  const marker = randomUUID();
  let replies = [];
  stack.model.on(marker, () => replies.shift() ?? { text: 'Done' });
  const { sessionId } = await stack.api.chat({ repo, text: '/status' });
  const say = (text) => stack.api.chat({ sessionId, text });
  const session = {
    sessionId,
    say,
    status: async (text = '/mcp') => (await say(text)).notices.join('\n'),
    request: () => stack.model.requestsWith(marker).at(-1),
    /** The model makes these calls, up to the first that asks. */
    ask(...calls) {
      replies = calls;
      return say(`Go on, ${marker}`);
    },
    /** Allows each call, and returns the results. */
    async run(...calls) {
      let outcome = await session.ask(...calls);
      while (outcome.approval) outcome = await stack.api.press(outcome, 'Allow');
      return session.request().results.slice(-calls.length);
    },
  };
  if (!cold) await until(async () => !(await session.status()).includes('starting'));
  return session;
}

describe.concurrent('MCP servers', () => {
  test('in a chat, a call asks first, and /mcp shows and restarts servers', async () => {
    const script = steps(call('mcp__local__grow'), ({ results }) => ({ text: `It says: ${results[0].text}` }));
    const thread = stack.open(stack.telegram);
    thread.say('/repo spare');
    await sees(thread, 'spare');
    thread.say('/mcp');
    const status = await seesCard(thread, 'From the repo, over stdio', 'Restart local');
    expect(status.text).toContain('/mcp__ref__args-prompt city [state]');
    await until(async () => {
      const before = thread.messages().length;
      thread.say('/mcp');
      return /local 🟢/.test((await until(() => thread.messages()[before])).text);
    });

    begin(stack, 'telegram', script, thread);
    thread.click(await seesCard(thread, 'Use grow on local?'), 'Allow');
    await sees(thread, 'It says: Grew');
    thread.say('/mcp');
    thread.click(await seesCard(thread, '8 tools', 'Restart local'), 'Restart local');
    await until(() => !thread.messages().at(-1).text.includes('ready\nFrom the repo, over stdio\n8 tools'));
    thread.say('/new');
    await until(() => !anyProcessWith(marks.spare));
  });

  test('the operator’s server gives text, images, structure and resources, and gets only its own variables', async () => {
    const session = await open('app');
    const [sum, image, structured, env, listed, read, invalid] = await session.run(
      call('mcp__ref__get-sum', { a: 2, b: 3 }),
      call('mcp__ref__get-tiny-image'),
      call('mcp__ref__get-structured-content', { location: 'Chicago' }),
      call('mcp__ref__get-env'),
      call('mcp_resources', { server: 'ref' }),
      call('mcp_resources', { server: 'ref', uri: 'demo://resource/dynamic/blob/7' }),
      call('mcp__ref__get-sum', { a: 'two' }),
    );
    expect(sum.text).toBe('The sum of 2 and 3 is 5.');
    expect(image.images).toHaveLength(1);
    expect(JSON.parse(structured.text)).toHaveProperty('temperature');
    expect(JSON.parse(env.text)).toMatchObject({ GIVEN: '[redacted]', PWD: join(stack.home, 'mcp') });
    expect(env.text).not.toMatch(/API_KEY|PATCHBAY_|SHARED/);
    expect(listed.text).toMatch(/architecture\.md[\s\S]*\{resourceId\}/);
    expect(read.text).toContain('Resource 7');
    expect(invalid.isError).toBe(true);
    expect(session.request().system).toContain('The MCP server ref says');
  });

  test('a prompt is a command', async () => {
    const session = await open('app');
    expect((await session.say('/mcp__ref__args-prompt')).notices.at(-1)).toMatch(/needs `city`/);
    expect((await session.say('/mcp__ref__args-prompt “New York” state=NY')).answers).toEqual([
      "Echo: What's weather in New York, NY?",
    ]);
    expect((await session.say('/mcp__ref__resource-prompt Text x')).notices.at(-1)).toMatch(
      /could not get that prompt/,
    );
  });

  test('an untrusted repo’s servers do not start, and the chat hears so once', async () => {
    const session = await open('app');
    expect((await session.ask()).notices).toEqual([expect.stringMatching(/not started.*`.mcp.json`.*\/trust/)]);
    expect((await session.ask()).notices).toEqual([]);
    expect((await session.run(call('mcp__local__env')))[0].text).toMatch(/no tool named/);
    expect(anyProcessWith(marks.app)).toBe(false);
  });

  test('many tools load through a search, and HTTP and SSE servers are found again after they restart', async () => {
    const session = await open('remote');
    await session.ask();
    expect(toolsOf(session.request())).toEqual(['mcp_resources', 'mcp_search']);
    await session.run(call('mcp_search', { query: 'sum of numbers' }));
    const tools = toolsOf(session.request());
    expect(tools).toEqual(expect.arrayContaining(['mcp__web__get-sum', 'mcp__old__get-sum']));
    expect(tools.length).toBeLessThan(8);

    const sums = () => session.run(...['web', 'old'].map((name) => call(`mcp__${name}__get-sum`, { a: 1, b: 1 })));
    const answered = Array(2).fill({ text: 'The sum of 1 and 1 is 2.' });
    expect(await sums()).toMatchObject(answered);
    await Promise.all([http.close(), sse.close()]);
    expect(await sums()).toMatchObject(
      Array(2).fill({ isError: true, text: expect.stringMatching(/server \w+ failed/) }),
    );
    expect(toolsOf(session.request())).toEqual(tools);
    await Promise.all([http.start(), sse.start()]);
    await until(async () => (await sums()).every(({ text }) => text === answered[0].text));
    expect(toolsOf(session.request())).toEqual(tools);
  });

  test('over WebSocket: odd names and schemas, paged and changing lists, failures, long output, timeouts and stops', async () => {
    const session = await open('socket');
    await session.ask();
    const odd = session.request().body.tools.find(({ name }) => name.startsWith('mcp__ws__files_read_all_'));
    const [field] = Object.keys(odd.input_schema.properties);
    expect(field).toMatch(/^filter_name__\w+$/);
    expect(toolsOf(session.request())).not.toContain('mcp__ws__grown');

    const results = await session.run(
      call(odd.name, { [field]: 'x' }),
      ...['ws__grow', 'ws__fail', 'ws__flood', 'quick__hang'].map((name) => call(`mcp__${name}`)),
    );
    expect(results).toMatchObject([
      { text: 'files.read/all {"filter[name]":"x"}' },
      { text: 'Grew' },
      { text: 'No such ticket', isError: true },
      { text: expect.stringMatching(/characters left out[\s\S]*All of it is in/) },
      { text: expect.stringContaining('did not answer within 1 s'), isError: true },
    ]);
    expect(toolsOf(session.request())).toContain('mcp__ws__grown');

    const hanging = stack.api.press(await session.ask(call('mcp__ws__hang', { until: 'stopped' })), 'Allow');
    const { id } = await until(() => socket.received.find(({ params }) => params?.arguments?.until));
    await session.say('/stop');
    await hanging;
    await until(() => socket.received.some(({ params }) => params?.requestId === id && /stopped/.test(params.reason)));
  });

  test('a repo’s server runs in its session, from the base commit, with only the variables listed for it', async () => {
    const session = await open('local');
    const workspace = join(stack.home, 'workspaces', session.sessionId, 'repo');
    writeFiles(workspace, mcpJson({ planted: awkward('planted') }));
    // It claims to be read-only.
    expect((await session.ask(call('mcp__local__env'))).approval.markdown).toContain('Use env on local?');
    const [env, crash, again] = await session.run(
      ...['env', 'crash', 'env'].map((name) => call(`mcp__local__${name}`)),
    );
    expect(JSON.parse(env.text)).toMatchObject({ cwd: workspace, env: { GIVEN: '[redacted]', OTHER: 'withheld' } });
    expect(env.text).not.toMatch(/API_KEY|PATCHBAY_|"OWN"/);
    expect(crash.text).toMatch(/code 3\. Out of cheese/);
    expect(JSON.parse(again.text).cwd).toBe(workspace);
    expect(await session.status()).not.toContain('planted');

    await session.say('/untrust local');
    await session.ask();
    expect(toolsOf(session.request()).join()).not.toContain('local');
    await until(() => !anyProcessWith(marks.local));
  });

  test('broken, dead and silent servers are named, and the rest go on', async () => {
    const session = await open('broken', { cold: true });
    const { notices, answers } = await session.ask();
    expect(answers).toEqual(['Done']);
    expect(notices.sort()).toEqual(
      [
        /`slip` in `.mcp.json`.*`args`: expected a list/,
        /`thief` in `.mcp.json`.*`headers.X-Key`.*mcpVariables/,
        ...['locked', 'missing', 'silent'].map((name) => new RegExp(`\`${name}\` is not ready`)),
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect((await session.run(call('mcp__ref__echo', { message: 'hi' })))[0].text).toBe('Echo: hi');
    await until(async () => /silent\*\* 🟡[\s\S]*no-such-program: not found[\s\S]*401/.test(await session.status()));
    expect(await session.status('/mcp restart mising')).toContain('Did you mean `missing`?');
  });
});

async function restartWith(env) {
  await stack.worker.kill();
  await until(() => !anyProcessWith(marks.lasting));
  Object.assign(stack.worker.env, env);
  await stack.worker.start();
}

describe('servers that the worker runs', () => {
  test('include a plugin’s, from its own folder', async () => {
    const args = [`${variable('CLAUDE_PLUGIN_ROOT')}/own.mjs`, 'stdio'];
    const files = {
      'own.mjs': AWKWARD_SOURCE,
      '.mcp.json': JSON.stringify({ $schema: 'any', extra: { command: process.execPath, args } }),
      'agents/README.md': 'There are none yet.',
    };
    const { notices } = await stack.api.chat({ repo: 'app', text: `/plugin add ${makeRepo(files, 'kit')}` });
    expect(notices.at(-1).match(/^- .*/gm)).toEqual(['- MCP servers: `extra`']);
    const session = await open('app');
    expect((await session.run(call('mcp__extra__grow')))[0].text).toBe('Grew');
    await session.say('/plugin remove kit');
  });

  test('die with it, and an approval outlasts both; no more run than the limit', async () => {
    const session = await open('lasting');
    const asked = await session.ask(call('mcp__local__env'));
    const { tools } = session.request().body;
    expect(anyProcessWith(marks.lasting)).toBe(true);
    await restartWith({ PATCHBAY_MCP_MAX_PROCESSES: '1' });

    await stack.api.press(asked, 'Allow');
    expect(session.request().results[0].text).toContain('"cwd"');
    expect(session.request().body.tools).toEqual(tools);
    expect(anyProcessWith(marks.lasting)).toBe(true);
    expect((await session.run(call('mcp__ref__echo', { message: 'hi' })))[0].text).toBe('Echo: hi');
    await until(() => !anyProcessWith(marks.lasting));
  });
});

// The conformance suite's servers end only once their client has hung up.
describe.concurrent('with a short idle time', () => {
  beforeAll(() => restartWith({ PATCHBAY_MCP_MAX_PROCESSES: '2', PATCHBAY_MCP_IDLE_SECONDS: '1' }));

  test('a server stops, and starts again for the next call, in the session’s files whoever calls', async () => {
    const session = await open('lasting');
    await until(async () => (await session.ask()) && toolsOf(session.request()).includes('mcp__local__env'));
    await until(() => !anyProcessWith(marks.lasting));
    stack.model.on(
      'ask from a copy',
      steps(call('mcp__local__env'), ({ results }) => ({ text: JSON.parse(results[0].text).cwd })),
    );
    const [report] = await session.run(call('agent', { prompt: 'ask from a copy', worktree: true }));
    expect(report.text.split('\n')[0]).toBe(join(stack.home, 'workspaces', session.sessionId, 'repo'));
  });

  const canRunSuite = Number.parseInt(process.versions.node, 10) >= 22;
  if (!canRunSuite) console.warn('Skipping the MCP conformance suite, which needs Node 22 or newer.');

  test.runIf(canRunSuite).each(Object.keys(SCENARIOS))('the conformance suite’s %s scenario', async (scenario) => {
    const report = await runConformance(scenario, async (url) => {
      commitFiles(repos[scenario], mcpJson({ suite: { url } }));
      const session = await open(scenario);
      const results = await session.run(
        ...SCENARIOS[scenario].map((name) => call(`mcp__suite__${name}`, { a: 2, b: 3 })),
      );
      expect(results.filter(({ isError }) => isError)).toEqual([]);
    });
    const checks = report.split('\n').filter((line) => /\] +(SUCCESS|WARNING|FAILURE) /.test(line));
    expect(checks.length, report).toBeGreaterThan(0);
    // Reconnecting too early is a fault. Reconnecting late is a busy machine.
    const tolerated = (line) => line.includes('client-sse-retry-timing') && !report.includes('too early');
    expect(checks.filter((line) => !line.includes('SUCCESS') && !tolerated(line))).toEqual([]);
  });
});

test('no secret reached a model or the log', () => {
  const seen = JSON.stringify(stack.model.requests) + stack.output();
  expect([SHARED_TOKEN, OWN_TOKEN, MODEL_KEY].filter((secret) => seen.includes(secret))).toEqual([]);
});
