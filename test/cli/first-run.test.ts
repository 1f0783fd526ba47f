// `init` and `doctor`. Every base URL leads to a fake, and every run has a HOME of its own.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { GITHUB_TOKEN, startFakeGitHub } from '../fakes/forges/github.ts';
import { MODEL_KEY, startFakeModel } from '../fakes/model/index.ts';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { freePort, serveOnLoopback } from '../support/loopback.ts';
import { hasProgram } from '../support/needs.ts';
import { createPostgresDatabase, hasPostgres } from '../support/postgres.ts';
import { makeRepo, scratchFolder, writeFiles } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { sees } from '../support/talk.ts';
import { inTerminal, patchbay } from './patchbay.ts';

const SLOW = { tags: ['slow'] };

let model;
let silent;
let repo;
const fakes = [];
beforeAll(async () => {
  [model, silent] = await Promise.all([startFakeModel(), serveOnLoopback(() => {})]);
  fakes.push(model, silent);
  repo = makeRepo({ 'README.md': '# App\n' });
});
afterAll(() => Promise.all(fakes.map((fake) => fake.close())));

/** Someone new, with bots of their own. `env` holds no secret, and `keys` nothing else. */
async function newUser(files = {}) {
  const [slack, telegram] = await Promise.all([startFakeSlack({ mode: 'socket' }), startFakeTelegram()]);
  fakes.push(slack, telegram);
  const HOME = scratchFolder('user');
  writeFiles(HOME, files);
  const all = Object.entries({ ...model.env, ...slack.env, ...telegram.env });
  const part = (isKey) => Object.fromEntries(all.filter(([name]) => /KEY|TOKEN/.test(name) === isKey));
  const env = { HOME, PATCHBAY_PORT: String(await freePort()), ...part(false) };
  const home = join(HOME, '.patchbay');
  const read = (name) => readFileSync(join(home, name), 'utf8');
  return { slack, telegram, env, keys: part(true), home, read };
}

async function doctor(env, ...args) {
  const { code, stdout } = await patchbay(['doctor', '--json', ...args], { env });
  const checks = Object.fromEntries(JSON.parse(stdout).checks.map((check) => [check.name, check]));
  const said = (name) => `${checks[name].status}: ${checks[name].detail} ${checks[name].fix ?? ''}`;
  return { code, stdout, said };
}

const claudeWith = (permissions) => ({ '.claude/settings.json': JSON.stringify({ permissions }) });

describe.runIf(hasProgram('tmux')).concurrent('init in a terminal', () => {
  function open(args, env, { onTestFinished }) {
    const terminal = inTerminal(args, { env, onTestFinished });
    /** Waits until this is the open question, which is the last thing on the screen. */
    async function answer(question, ...keys) {
      await terminal.shows(new RegExp(`◆ +${question}[^◇◆]*\\n└[^\\n]*$`));
      terminal.type(...keys);
    }
    async function chooseModel(key) {
      await answer('Whose models', 'Enter');
      await answer('ANTHROPIC_BASE_URL leads to 127.0.0.1', 'Enter');
      await answer('Paste your API key', key, 'Enter');
      await answer('Which model', 'Enter');
    }
    return { ...terminal, answer, chooseModel };
  }

  test('start leads a new user past their slips to a first answer', async (context) => {
    const { env, keys, telegram, home, read } = await newUser(claudeWith({ deny: ['Bash(git push *)'] }));
    const { answer, chooseModel, shows, screen } = open(['start'], env, context);
    await answer('Nothing is set up yet', 'Enter');
    await chooseModel('a-wrong-key');
    await shows(/401 invalid API key/);
    await answer('What now', 'Enter');
    await chooseModel(`ANTHROPIC_API_KEY="${MODEL_KEY}"`);
    await answer('Which repo', '/no/such/repo', 'Enter');
    await shows(/does not exist/);
    await answer('What now', 'Enter');
    await answer('Which repo', repo, 'Enter');
    await answer('Where will you talk', 'Down', 'Down', 'Enter');
    await answer('Paste the bot’s token', keys.TELEGRAM_BOT_TOKEN, 'Enter');
    const [link] = await shows(/https:\/\/api.slack.com\S+(?=\n)/);
    const manifest = parse(readFileSync(new URL('../../deploy/slack-manifest.yaml', import.meta.url), 'utf8'));
    expect(JSON.parse(new URL(link).searchParams.get('manifest_json'))).toEqual(manifest);
    await answer('Paste the app-level', keys.SLACK_APP_TOKEN, 'Enter');
    await answer('Paste the Bot User', keys.SLACK_BOT_TOKEN, 'Enter');
    await shows(/- deny Bash\(git push:\*\)/);
    for (const key of Object.values(keys)) expect(screen()).not.toContain(key);
    await answer('Import from Claude Code', 'y');

    const [pair] = await shows(/\/pair [\w-]{14}/);
    const chat = telegram.open(telegram.person(1));
    chat.say(pair);
    await sees(chat, 'You are my first admin');
    chat.say('hello');
    await sees(chat, 'Echo: hello');
    chat.say('/permissions');
    await sees(chat, 'deny Bash(git push:*)');
    const [, url, code] = await shows(/(http:\S+)\/sign-in#(\S+)/);
    const headers = { 'content-type': 'application/json', origin: url };
    const signIn = await fetch(`${url}/api/v1/sign-in`, { method: 'POST', headers, body: JSON.stringify({ code }) });
    expect(signIn.status).toBe(204);

    expect(['.env', 'config.yaml'].map((name) => statSync(join(home, name)).mode & 0o777)).toEqual([0o600, 0o600]);
    expect(read('.env')).toContain(`ANTHROPIC_API_KEY=${MODEL_KEY}\n`);
    expect(parse(read('config.yaml'))).toEqual({ model: 'anthropic/claude-sonnet-5-6', repos: [repo] });
    expect(existsSync(fileURLToPath(read('config.yaml').match(/\$schema=(.*)/)[1]))).toBe(true);
    expect(telegram.violations).toEqual([]);
  });

  test('Ctrl-C during a check keeps the finished steps and nothing else', SLOW, async (context) => {
    const { env, keys, read } = await newUser();
    const { answer, chooseModel, shows, type } = open(['init'], { ...env, TELEGRAM_API_ROOT: silent.url }, context);
    await chooseModel(MODEL_KEY);
    await answer('Which repo', repo, 'Enter');
    await answer('Where will you talk', 'Enter');
    await answer('Paste the bot’s token', keys.TELEGRAM_BOT_TOKEN, 'Enter');
    await shows(/Asking Telegram \[\ds\]/);
    type('C-c');
    await shows(/exit 130/);
    expect(read('.env')).toBe(`ANTHROPIC_BASE_URL=${model.url}\nANTHROPIC_API_KEY=${MODEL_KEY}\n`);
  });

  test(
    'another server can be chosen, and a key in the environment does not hide the new one',
    SLOW,
    async (context) => {
      const { env, read } = await newUser();
      const { answer, shows } = open(['init'], { ...env, OPENAI_API_KEY: 'for-another-server' }, context);
      await answer('Whose models', 'Up', 'Up', 'Enter');
      await answer('Its address', env.OPENAI_BASE_URL, 'Enter');
      await answer('Use the OPENAI_API_KEY', 'Enter');
      await answer('Paste its API key', MODEL_KEY, 'Enter');
      await answer('The model’s name', 'ours', 'Enter');
      await answer('Which repo', repo, 'Enter');
      await answer('Where will you talk', 'Up', 'Enter');
      await answer('Start Patchbay now', 'n');
      await shows(/openai\/ours answers.*OPENAI_API_KEY in your environment overrides.*exit 0/s);
      expect(read('.env')).toBe(`OPENAI_BASE_URL=${env.OPENAI_BASE_URL}\nOPENAI_API_KEY=${MODEL_KEY}\n`);
    },
  );

  test('a password in a repo’s URL leaves the screen, and is saved only in .env', SLOW, async (context) => {
    const { env, read } = await newUser({
      '.patchbay/.env': `ANTHROPIC_API_KEY=${MODEL_KEY}\n`,
      '.patchbay/config.yaml': `# Ours\nrepos: [${repo}]\ncapacity: 3\n`,
    });
    const address = `http://ada:${'secret-'.repeat(20)}@127.0.0.1:${await freePort()}/other.git`;
    const { answer, screen } = open(['init'], env, context);
    await answer('The model is anthropic', 'n');
    await answer('Add another repo', 'y');
    await answer('Which repo', address, 'Enter');
    await answer('What now', 'Down', 'Down', 'Enter');
    await answer('Where will you talk');
    expect(screen()).toMatch(/Which repo[^\n]*\n│ +http:\/\/•••@127/);
    expect(screen() + read('config.yaml')).not.toContain('secret-');
    expect(read('.env')).toContain(`PATCHBAY_REPOS=${repo},${address}\n`);
    expect(parse(read('config.yaml'))).toEqual({ repos: null, capacity: 3 });
  });

  test('a saved key is not replaced without a yes, and Ctrl-C at a question leaves', SLOW, async (context) => {
    const saved = '# mine\nANTHROPIC_API_KEY=an-older-key\n';
    const { env, home, read } = await newUser({ '.patchbay/.env': saved });
    const { answer, shows } = open(['init'], { ...env, ANTHROPIC_API_KEY: MODEL_KEY }, context);
    await answer('The model is anthropic', 'y');
    await answer('Whose models', 'Enter');
    await answer('ANTHROPIC_BASE_URL', 'Enter');
    await answer('Use the ANTHROPIC_API_KEY that is in your environment', 'Enter');
    await answer('Which model', 'Enter');
    await answer('Replace the saved ANTHROPIC_API_KEY', 'Enter');
    await answer('Which repo', 'C-c');
    await shows(/exit 130/);
    expect([read('.env'), existsSync(join(home, 'config.yaml'))]).toEqual([saved, false]);
  });
});

describe.concurrent('init, unattended', () => {
  test('it saves the environment beside what is there, and replaces only with --force', async () => {
    const { env, keys, read } = await newUser({
      '.patchbay/.env': '# Ours\r\nREGION = eu\r\n',
      '.patchbay/config.yaml': 'capacity:   3  # small\nMODEL: anthropic/older # for now\n',
    });
    const args = ['init', '--model', 'anthropic/newer', '--admin', 'telegram:7'];
    const run = (...more) => patchbay([...args, ...more], { env: { ...env, ...keys }, cwd: repo });
    expect(await run()).toMatchObject({ code: 3, stderr: expect.stringMatching(/PATCHBAY_MODEL.*--force/) });
    expect(read('.env')).toBe('# Ours\r\nREGION = eu\r\n');

    const { code, stdout } = await run('--force');
    expect([code, stdout]).toEqual([0, expect.stringMatching(/✓ Model.*✓ Repo app.*✓ Telegram.*✓ Slack.*Saved/s)]);
    for (const key of Object.values(keys)) expect(stdout).not.toContain(key);
    expect(read('.env')).toMatch(/^# Ours\r\nREGION = eu\r\n.*SLACK_APP_TOKEN=xapp/s);
    expect(read('.env')).not.toContain('OPENAI');
    expect(read('config.yaml').replace(/^# yaml-language-server.*\n/, '')).toBe(
      `capacity:   3  # small\nMODEL: anthropic/newer # for now\nrepos:\n  - ${repo}\nadmins:\n  - telegram:7\n`,
    );
  });

  test.each([
    [[], { ANTHROPIC_BASE_URL: '' }, 2, /needs ANTHROPIC_API_KEY in the environment/],
    [[], { ANTHROPIC_API_KEY: MODEL_KEY }, 2, /Name a repo with --repo/],
    [['--repo', 'REPO'], { ANTHROPIC_API_KEY: 'a-wrong-key' }, 1, /✗ Model.*Fix: Set ANTHROPIC_API_KEY/s],
    [['--repo', 'REPO', '--admin', '@ada'], {}, 1, /expected ids such as/],
    [['--repo', 'REPO', '--skip-checks', '--dry-run', '--import', 'claude'], {}, 0, /- allow Bash\(ls\).*would write/s],
  ])('%j with %j ends with %i and saves nothing', SLOW, async (args, more, code, message) => {
    const { env, home } = await newUser(claudeWith({ allow: ['Bash(ls)'] }));
    const ended = await patchbay(['init', ...args.map((arg) => arg.replace('REPO', repo))], {
      env: { ...env, ...more },
    });
    expect([ended.code, ended.stdout + ended.stderr]).toEqual([code, expect.stringMatching(message)]);
    expect(existsSync(home)).toBe(false);
  });
});

describe.concurrent('doctor', () => {
  test('it gives the fix for each fault, shows no secret, and leaves no trace', async () => {
    const { env, keys, slack, home } = await newUser();
    slack.scopes.delete('files:write');
    const refuser = await serveOnLoopback((_, __, response) => response.writeHead(401).end());
    const forge = await startFakeGitHub(repo);
    fakes.push(refuser, forge);
    const { code, stdout, said } = await doctor({
      ...env,
      ...keys,
      PATCHBAY_PORT: String(refuser.port),
      PATCHBAY_REPOS: `${repo},${makeRepo({}, 'empty')},http://ada:s3cret-password@127.0.0.1:${refuser.port}/far.git`,
      PATCHBAY_FALLBACKS: 'openai/any,deepseek/any',
      PATCHBAY_SANDBOX: 'off',
      PATCHBAY_FORGES: 'app=github:acme/app',
      PATCHBAY_GITHUB_URL: forge.url,
      PATCHBAY_GITHUB_TOKEN: GITHUB_TOKEN,
      ANTHROPIC_API_KEY: 's3cret-key',
      TELEGRAM_BOT_TOKEN: '1:s3cret-token',
      SLACK_APP_TOKEN: 'xapp-s3cret',
    });
    expect(said('Model')).toMatch(/^failed.*401.*Set ANTHROPIC_API_KEY/);
    expect(said('Fallback')).toMatch(/^failed.*Add DEEPSEEK_API_KEY/);
    expect(said('Repo app')).toMatch(/^ok.*at main/);
    expect(said('Forge of app')).toMatch(/^ok.*acme\/app/);
    expect(said('Repo empty')).toMatch(/^warning.*no commit/);
    expect(said('Repo far')).toMatch(/^failed.*Authentication failed.*git ls-remote http:\/\/127/);
    expect(said('Sandbox')).toMatch(/^warning.*PATCHBAY_SANDBOX=off/);
    expect(said('Telegram')).toMatch(/^failed.*refused the token.*BotFather/);
    expect(said('Slack')).toMatch(/^failed.*without the scopes files:write\..*reinstall/);
    expect(said('Slack socket')).toMatch(/^failed.*invalid_auth.*connections:write/);
    expect(said('Gateway')).toMatch(/^failed.*not Patchbay.*PATCHBAY_PORT/);
    expect([code, stdout.includes('s3cret'), existsSync(home)]).toEqual([1, false, false]);
  });

  test('services that never answer run out of time, and the rest is still reported', SLOW, async () => {
    const { env, keys } = await newUser({ '.patchbay/.env': 'SLACK_SIGNING_SECERT=x\n' });
    const hung = { ANTHROPIC_BASE_URL: silent.url, TELEGRAM_API_ROOT: silent.url, SLACK_API_URL: silent.url };
    const { code, said } = await doctor(
      { ...env, ...keys, ...hung, PATCHBAY_REPOS: `${silent.url}/far.git` },
      '--timeout',
      '2',
    );
    for (const name of ['Model', 'Telegram', 'Slack', 'Repo far'])
      expect(said(name)).toMatch(/^failed: No answer within 2 s/);
    expect([code, said('Settings')]).toEqual([1, expect.stringMatching(/^warning.*Did you mean SLACK_SIGNING_SECRET/)]);
  });

  test('it notices another program’s webhook, and a machine without git or bubblewrap', SLOW, async () => {
    const { env, keys, telegram } = await newUser();
    telegram.updates.setWebhook({ url: 'https://other.example/s3cret' });
    const { said } = await doctor({ ...env, ...keys, PATCHBAY_REPOS: repo, PATH: scratchFolder('empty') });
    expect(said('Telegram')).toMatch(/^failed.*a webhook at other.example\. .*deleteWebhook/);
    expect(said('Repo app')).toMatch(/^failed.*git is installed/);
    expect(said('Sandbox')).toMatch(/^failed.*apt install bubblewrap/);
    expect([said('Database'), said('Gateway')]).toEqual([
      expect.stringMatching(/^ok: Embedded/),
      expect.stringMatching(/^warning: Not running/),
    ]);
  });

  test('settings that cannot be read are the one finding', async () => {
    const { env } = await newUser({ '.patchbay/config.yaml': 'modle: a/b\n' });
    expect(await patchbay(['doctor'], { env })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^✗ Settings.*\n +Fix: .*Did you mean model\?/),
    });
  });

  test.runIf(hasPostgres)('it looks at a PostgreSQL server without setting it up', SLOW, async () => {
    const { env } = await newUser();
    const url = await createPostgresDatabase();
    const look = async (PATCHBAY_DATABASE_URL) =>
      (await doctor({ ...env, PATCHBAY_DATABASE_URL }, '--only', 'gateway')).said('Database');
    for (const _ of [1, 2]) expect(await look(url)).toMatch(/^ok: PostgreSQL \d+.*next start sets up/);
    expect(await look(`postgres://127.0.0.1:${await freePort()}/none`)).toMatch(/^failed: Cannot use PostgreSQL/);
  });

  test('neither it nor an import disturbs a running Patchbay', SLOW, async ({ onTestFinished }) => {
    const { env, slack, telegram } = await newUser(claudeWith({ ask: ['WebSearch'] }));
    const stack = await startStack({ chats: [slack, telegram], split: true });
    onTestFinished(() => stack.close());
    const chat = stack.open(telegram);
    chat.say('before');
    await sees(chat, 'Echo: before');
    const logged = stack.output();

    const { code, said } = await doctor({ HOME: env.HOME, ...stack.worker.env });
    expect([said('Gateway'), said('Workers'), said('Worker token')]).toEqual([
      expect.stringMatching(/^ok: Running/),
      expect.stringMatching(/^ok: Online: first/),
      expect.stringMatching(/^ok/),
    ]);
    expect([code, stack.output(), stack.violations()]).toEqual([0, logged, []]);
    expect(
      (await patchbay(['init', '--import', 'claude', '--skip-checks'], { env: { HOME: env.HOME, ...stack.env } })).code,
    ).toBe(0);
    expect((await stack.api.json('GET', 'rules')).items).toEqual([{ effect: 'ask', rule: 'WebSearch' }]);
    chat.say('after');
    await sees(chat, 'Echo: after');

    await stack.worker.kill('SIGTERM');
    const after = await doctor(
      { HOME: env.HOME, ...stack.worker.env, PATCHBAY_WORKER_TOKEN: 'unknown' },
      '--only',
      'worker',
    );
    expect(after.said('Workers')).toMatch(/^failed: None is online/);
    expect(after.said('Worker token')).toMatch(/^failed.*does not know/);
  });
});
