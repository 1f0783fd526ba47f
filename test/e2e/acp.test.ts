import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { engineContract, type Step } from '../contract/engine-contract.ts';
import { AGENT_KEY, scripted, scriptedAgent } from '../fakes/acp/index.ts';
import { startFakeGitHub } from '../fakes/forges/github.ts';
import { MODEL_KEY, steps } from '../fakes/model/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { png } from '../support/documents.ts';
import { serveOnLoopback } from '../support/loopback.ts';
import { hasProgram } from '../support/needs.ts';
import { anyProcessWith, uniqueSleep } from '../support/processes.ts';
import { git, makeRepo, scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { sees, seesCard, statusOf } from '../support/talk.ts';
import { until } from '../support/until.ts';

let stack, service, telegram, home, remote, forge;
let lastTask = 0;

const say = (sessionId, text) => stack.api.chat({ sessionId, text });
const open = async (agent = 'scripted') => (await say(undefined, `/model acp/${agent}`)).sessionId;
const begin = async (...script) => say(await open(), scripted(...script));

function forModel(script: Step[]) {
  const replies = script.map(({ say, run, write, content, report }) => ({ results }) => ({
    text: report ? `Result: ${results.at(-1).text}` : say,
    calls: run
      ? [{ name: 'bash', input: { command: run } }]
      : write && [{ name: 'write', input: { path: write, content } }],
  }));
  const text = `task ${++lastTask};`;
  stack.model.on(text, steps(...replies));
  return text;
}

describe.runIf(process.platform === 'linux' && hasProgram('bwrap') && hasProgram('curl'))('engines', () => {
  beforeAll(async () => {
    service = await serveOnLoopback((_request, _body, response) => response.end('served'));
    home = join(scratchFolder('agents'), 'home');
    mkdirSync(home, { mode: 0o700 });
    const agents = {
      scripted: scriptedAgent(),
      forgetful: scriptedAgent('--forgetful'),
      online: { ...scriptedAgent(), env: { AGENT_KEY, API_URL: service.url } },
      signed: { ...scriptedAgent(), env: { AGENT_KEY, HEADER: `Bearer \${PROXY_TOKEN}` } },
      stranger: { ...scriptedAgent(), env: {} },
      optioned: { ...scriptedAgent('--options'), mode: 'careful' },
      mistyped: { ...scriptedAgent(), mode: 'carefull' },
      codex: { command: 'no-such-agent' },
    };
    writeFileSync(join(home, 'config.yaml'), JSON.stringify({ agents }));
    telegram = await startFakeTelegram({});
    remote = join(scratchFolder('remote'), 'app');
    git(home, 'clone', '-q', '--bare', makeRepo({ 'README.md': '# App\n' }), remote);
    forge = await startFakeGitHub(remote);
    const shipping = { PATCHBAY_REPOS: `app=file://${remote}`, PATCHBAY_FORGES: 'app=github:acme/app', ...forge.env };
    const env = { PATCHBAY_HOME: home, PROXY_TOKEN: 'made-up-proxy-word', ...shipping };
    stack = await startStack({ chats: [telegram], env });
  });
  afterAll(async () => {
    await Promise.all([stack.close(), service.close(), forge.close()]);
    expect(stack.violations()).toEqual([]);
  });

  describe.concurrent('the built-in loop', () =>
    engineContract(() => stack, { model: 'anthropic/claude-sonnet-5-6', messageFor: forModel }));

  describe.concurrent('an external agent', () => {
    engineContract(() => stack, { model: 'acp/scripted', messageFor: (script) => scripted(...script) });

    test('one that offers its modes as a setting is put in the mode that asks', async () => {
      const card = await say(await open('optioned'), scripted({ run: 'touch made' }, { say: 'Made.' }));
      expect((await stack.api.press(card, 'Allow')).answers).toEqual([expect.stringMatching(/^Made\./)]);
    });

    test('it is told only what is new, and changes places with the built-in loop', async () => {
      const together = [
        { write: 'a', content: '1' },
        { run: 'ls a', unasked: true },
        { write: 'b', content: '2' },
      ];
      const { sessionId } = await begin({ together }, { costUsd: 0.25 }, { say: 'Made both.' });
      expect((await say(sessionId, 'second')).answers).toEqual(['Prompt 2: second']);
      expect(JSON.stringify((await say(sessionId, '/cost')).events)).toContain('$0.25');
      await say(sessionId, '/model anthropic/claude-sonnet-5-6');
      expect((await say(sessionId, 'third one')).answers).toEqual(['Echo: third one']);
      expect(
        stack.model
          .requestsWith('third one')[0]
          .results.map(({ name }) => name)
          .sort(),
      ).toEqual(['bash', 'edit', 'edit']);
      await say(sessionId, '/model acp/scripted');
      const [answer] = (await say(sessionId, 'fourth')).answers;
      expect(answer).toMatch(/^Prompt 3: .*Echo: third one.*fourth$/s);
      expect(answer).not.toContain('second');
    });

    test('in a chat, a stop cancels its card for good, and a picture reaches it', async () => {
      const chat = stack.open(telegram);
      chat.say('/model acp/scripted');
      chat.say(scripted({ run: 'touch made' }));
      await seesCard(chat, 'touch made');
      chat.say('/stop');
      await sees(chat, 'Stopped by');
      chat.say('what is this?', { files: [{ name: 'shot.png', mediaType: 'image/png', content: png() }] });
      expect((await sees(chat, 'Prompt 2')).text).toMatch(/what is this\?.*Attached: .*\(image\/png\)$/s);
      expect(stack.workspaceFile((await statusOf(chat)).sessionId, 'made')).toBeUndefined();
    });

    test('its work becomes a pull request', async () => {
      const { sessionId } = await begin({ write: 'shipped.txt', content: 'hello\n' }, { say: 'Wrote it.' });
      expect((await say(sessionId, '/pr')).notices).toEqual([expect.stringContaining('Opened [pull request #1]')]);
      const branch = git(remote, 'branch', '--format=%(refname:short)', '--list', `*${sessionId.slice(-6)}`);
      expect(forge.pulls.from(branch)).toHaveLength(1);
      expect(git(remote, 'show', `${branch}:shipped.txt`)).toBe('hello');
    });

    test('what it reports counts against the budget, which stops it between calls', async () => {
      const card = await begin({ costUsd: 11 }, { run: 'true', unasked: true }, { breaks: 'hang' });
      expect(card.approval.markdown).toMatch(/budget for one request is used up: \$11/);
      expect(anyProcessWith(`${card.sessionId}/agents`)).toBe(false);
    });

    test('it hears of a refused call before the message that refused it', async () => {
      const { sessionId } = await begin({ run: 'touch made' });
      expect((await say(sessionId, 'no, leave it')).answers).toEqual([
        expect.stringMatching(/touch made.*message that follows\.\s+no, leave it$/s),
      ]);
    });

    test('a request with too little detail asks, and offers no rule', async () => {
      const card = await begin({ vague: 'Tidy up' }, { report: true });
      expect(card.approval.markdown).toMatch(/Tidy up.*too little/s);
      expect(card.approval.buttons.map(({ label }) => label)).toEqual(['Allow', 'Deny']);
      expect((await stack.api.press(card, 'Allow')).answers).toEqual(['Result: done']);
    });

    test('such a request asks in bypassPermissions mode too', async () => {
      const sessionId = await open();
      await say(sessionId, '/mode bypassPermissions');
      expect((await say(sessionId, scripted({ vague: 'Tidy up' }))).approval.markdown).toContain('too little');
    });

    test('a command is judged and shown with its folder', async () => {
      const card = await begin({ run: 'touch b', cwd: 'my docs' });
      expect(card.approval.markdown).toContain("cd 'my docs' && touch b");
    });

    test('an answer that comes before its last call is not lost', async () => {
      expect((await begin({ say: 'It is 42.' }, { run: 'true', unasked: true })).answers).toEqual(['It is 42.']);
    });

    test('keys that it has read or been given are masked in its answer', async () => {
      const run = `echo $HEADER; echo ghp_$(echo ${'aB3xK9mQ2'.repeat(4)})`;
      const { answers } = await say(await open('signed'), scripted({ run, unasked: true }, { report: true }));
      expect(answers).toEqual(['Result: Bearer [redacted]\n[redacted]']);
    });

    test('a saved session that crashes it is given up', async () => {
      const { sessionId } = await begin({ spoils: true, breaks: 'crash' });
      expect((await say(sessionId, 'again')).errors).toEqual([expect.stringContaining('code 4')]);
      const { answers, notices } = await say(sessionId, 'once more');
      expect(notices).toEqual([expect.stringContaining('starts afresh')]);
      expect(answers).toEqual([expect.stringMatching(/^Prompt 1: .*once more$/s)]);
    });

    test('it has its own key and its own host, and no others', async () => {
      const look = scripted(
        { run: `curl -s ${service.url}; env | grep KEY; env | grep -c ${MODEL_KEY.slice(0, 8)}`, unasked: true },
        { report: true },
      );
      expect((await say(await open('online'), look)).answers).toEqual(['Result: servedAGENT_KEY=[redacted]\n0']);
      expect((await say(await open(), look)).answers).toEqual(['Result: AGENT_KEY=[redacted]\n0']);
    });

    test('a host that a command could not reach becomes a card, and it hears the decision', async () => {
      const card = await begin({ run: `curl -s --noproxy '' ${service.url}`, unasked: true }, { breaks: 'hang' });
      expect(card.approval.markdown).toContain(`Network(127.0.0.1:${service.port})`);
      expect(anyProcessWith(`${card.sessionId}/agents`)).toBe(false);
      expect((await stack.api.press(card, 'Allow')).answers).toEqual([expect.stringContaining('has now allowed that')]);
    });

    test('in plan mode it cannot write, even without asking', async () => {
      const { sessionId } = await begin({ say: 'Ready.' });
      await say(sessionId, '/mode plan');
      const { answers } = await say(sessionId, scripted({ run: 'touch made', unasked: true }, { report: true }));
      expect(answers).toEqual([expect.stringContaining('Read-only file system')]);
    });

    test.each([
      ['crash', /stopped before it had finished.*code 3.*out of memory/s],
      ['garbage', /not the Agent Client Protocol.*Segmentation/s],
    ])('%s ends the turn with an error, and the session goes on', async (breaks, error) => {
      const { sessionId, errors } = await begin({ breaks });
      expect(errors).toEqual([expect.stringMatching(error)]);
      expect((await say(sessionId, 'again')).answers).toEqual([expect.stringMatching(/^Prompt 2: .*again$/s)]);
    });

    test.each([
      ['codex', 'npm install -g @agentclientprotocol/codex-acp'],
      ['stranger', 'is not signed in. Give it its key under `env`'],
      ['mistyped', 'no mode carefull. Under agents in config.yaml, set one of: careful.'],
      ['nobody', 'I have no agent `acp/nobody`. Choose `acp/claude`'],
    ])('acp/%s gets a message with the fix', async (agent, fix) => {
      expect((await say(await open(agent), 'hi')).errors).toEqual([expect.stringContaining(fix)]);
    });
  });

  test('an admin chooses an agent for a repo', async () => {
    await say(undefined, '/model acp/scripted for app');
    expect((await say(undefined, 'hi')).answers).toEqual(['Prompt 1: hi']);
    await say(undefined, '/model default for app');
    expect((await say(undefined, 'hi')).answers).toEqual(['Echo: hi']);
  });

  describe('after kill -9, with room for one agent', { tags: ['slow'] }, () => {
    let card, forgetful, cutOff;
    beforeAll(async () => {
      const sleep = uniqueSleep();
      let running;
      [card, forgetful, running] = await Promise.all([
        begin({ run: 'echo x >> count' }, { say: 'Counted.' }),
        open('forgetful').then((sessionId) => say(sessionId, 'remember the walrus')),
        begin({ run: `echo x >> count; ${sleep.replace(' ', ' ""')}` }, { echo: true }),
      ]);
      cutOff = running.sessionId;
      stack.api.press(running, 'Allow').catch(() => {});
      await until(() => anyProcessWith(sleep));
      await stack.worker.kill();
      await until(() => !anyProcessWith(sleep) && !anyProcessWith(home));
      Object.assign(stack.worker.env, { PATCHBAY_AGENT_PROCESSES: '1', PATCHBAY_AGENT_IDLE_SECONDS: '1' });
      await stack.worker.start();
    });

    test('Allow holds for the same call in the reloaded session', async () => {
      expect((await stack.api.press(card, 'Allow')).answers).toEqual([expect.stringMatching(/^Counted\./)]);
      expect(stack.workspaceFile(card.sessionId, 'count')).toBe('x\n');
    });

    test('a command that was cut off is reported as unknown', async () => {
      await until(async () => JSON.stringify((await say(cutOff, '/trace')).events).includes('unknown'));
      expect(stack.workspaceFile(cutOff, 'count')).toBe('x\n');
    });

    test('an agent that cannot reload starts afresh with a summary, and stops when idle', async () => {
      const { answers, notices } = await say(forgetful.sessionId, 'what was it?');
      expect(notices).toEqual([expect.stringContaining('starts afresh')]);
      expect(answers).toEqual([expect.stringMatching(/^Prompt 1: .*walrus.*what was it\?$/s)]);
      await until(() => !anyProcessWith(`${forgetful.sessionId}/agents`));
    });

    test('one that hangs is stopped', async () => {
      await stack.worker.kill();
      stack.worker.env.PATCHBAY_AGENT_SILENCE_SECONDS = '1';
      await stack.worker.start();
      const { sessionId, errors } = await begin({ breaks: 'hang' });
      expect(errors).toEqual([expect.stringContaining('said nothing for 1 s')]);
      expect(anyProcessWith(`${sessionId}/agents`)).toBe(false);
    });
  });
});
