// Real workers, each in a home of its own, beside one gateway whose leases are short.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { patchbay } from '../cli/patchbay.ts';
import { bash, gate, steps } from '../fakes/model/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { freePort, serveOnLoopback } from '../support/loopback.ts';
import { anyProcessWith, uniqueSleep } from '../support/processes.ts';
import { Program } from '../support/program.ts';
import { makeRepo, scratchFolder, writeFiles } from '../support/scratch.ts';
import { environmentFor, startStack } from '../support/stack.ts';
import { begin } from '../support/surfaces.ts';
import { rests, sees, seesCard, showing, statusOf } from '../support/talk.ts';
import { until } from '../support/until.ts';

const SLOW = { tags: ['slow'] };
const FILES = { '.gitignore': 'built\n', '.patchbay/setup.sh': 'echo ran >> built\n' };

let stack;
let lastNumber = 0;
const programs = [];

beforeAll(async () => {
  const telegram = await startFakeTelegram({});
  const env = { PATCHBAY_LEASE_SECONDS: '8', PATCHBAY_MOVE_AFTER_SECONDS: '1', PATCHBAY_MODE: 'bypassPermissions' };
  stack = { ...(await environmentFor({ chats: [telegram], env })), telegram };
  stack.env.PATCHBAY_ADMINS += `,${stack.env.PATCHBAY_MEMBERS}`;
  await run('gateway', stack.env).start();
});
afterAll(async () => {
  await Promise.all(programs.map((program) => program.kill()));
  await stack.closeFakes();
  expect(stack.violations()).toEqual([]);
});

function run(command: string, env) {
  programs.push(new Program(command.split(' '), { env, cwd: scratchFolder('cwd') }));
  return programs.at(-1);
}

/** No other test's turns come to the workers that have it. */
const newRepo = () => {
  const name = `repo${++lastNumber}`;
  return { name, path: makeRepo(FILES, name) };
};

async function enrol(repo, env = {}) {
  const name = `worker${++lastNumber}`;
  const { id, token, command } = await stack.api.json('POST', 'workers', { name });
  const home = scratchFolder('home');
  const link = { PATCHBAY_GATEWAY_URL: stack.url, PATCHBAY_WORKER_TOKEN: token };
  const program = run('worker', {
    ...stack.model.env,
    ...link,
    PATCHBAY_HOME: home,
    PATCHBAY_REPOS: repo.path,
    ...env,
  });
  const becomes = (status) =>
    until(
      async () => (await stack.api.json('GET', `workers/${id}`)).status === status,
      () => `${name} to be ${status}:\n${program.output}`,
    );
  const file = (sessionId, path) => {
    const whole = join(home, 'workspaces', sessionId, 'repo', path);
    return existsSync(whole) ? readFileSync(whole, 'utf8') : undefined;
  };
  const up = () => program.start().then(() => becomes('online'));
  return Object.assign(program, { id, name, token, command, home, becomes, file, up });
}

async function online(repo, env = {}) {
  const worker = await enrol(repo, env);
  await worker.up();
  return worker;
}

async function converse(repo, script, before = []) {
  const thread = stack.open(stack.telegram);
  for (const text of [`/repo ${repo.name}`, ...before]) thread.say(text);
  const { sessionId } = await statusOf(thread);
  return Object.assign(begin(stack, 'telegram', script, thread), { sessionId });
}

/** A command that runs until the test lets it end. */
const blocked = (then: string) => bash(`touch began; until [ -e go ]; do sleep 0.1; done; ${then}`);
const began = (worker, { sessionId }) => until(() => worker.file(sessionId, 'began') === '');
const release = ({ home }, { sessionId }) => writeFiles(join(home, 'workspaces', sessionId, 'repo'), { go: '' });
const exitCodeOf = (program) => until(() => !program.running).then(() => program.child.exitCode);
const noticesTo = (thread) =>
  thread
    .requests()
    .at(-1)
    .messages.map(({ text }) => text)
    .join('\n');

describe.concurrent('a session', () => {
  test('moves off a dead worker with its work, says what was lost, and can move back', async () => {
    const repo = newRepo();
    const [first, second] = await Promise.all([online(repo), online(repo)]);
    const sleep = uniqueSleep();
    const thread = await converse(
      repo,
      steps(
        bash('echo 1 > committed; git add committed; git commit -qm Saved; echo 2 > loose'),
        { text: 'Begun.' },
        bash(`echo 3 > unsaved; ${sleep}`),
        bash('git log -1 --format=%s; cat loose built; echo 4 > later'),
        { text: 'Carried on.' },
        bash('cat later built; ls'),
        { text: 'Back again.' },
      ),
      [`/trust ${repo.name}`, `/move ${first.name}`],
    );
    const { sessionId } = thread;
    await sees(thread, 'Begun.');
    thread.say('more');
    await until(() => first.file(sessionId, 'unsaved'));
    await first.kill();
    thread.click(await seesCard(thread, 'is offline', 'Move'), 'Move');

    await sees(thread, 'Carried on.');
    expect(thread.requests().at(-1).results.at(-1).text).toBe('Saved\n2\nran');
    expect(second.file(sessionId, 'unsaved')).toBeUndefined();
    expect((await sees(thread, 'Changes made after that are missing')).text).toMatch(
      /:\s+. echo 3 > unsaved; sleep [\d.]+$/,
    );
    expect(noticesTo(thread)).toMatch(/are missing.*echo 3 > unsaved/s);

    const workspaces = join(first.home, 'workspaces');
    writeFiles(workspaces, { 'left-long-ago/file': '' });
    utimesSync(join(workspaces, 'left-long-ago'), 0, 0);
    await first.up();
    await until(() => /^left-run_\w+-ses_\w+$/.test(readdirSync(workspaces).join()));
    const [left] = readdirSync(workspaces);
    thread.say(`/move ${first.name}`);
    await sees(thread, `Moved to worker ${first.name}`);
    thread.say('look');
    await sees(thread, 'Back again.');
    expect(thread.requests().at(-1).results.at(-1).text).toBe('4\nran\nbuilt\ncommitted\nlater\nloose');
    expect(showing(thread, 'are missing')).toHaveLength(1);
    expect(first.file(left, 'unsaved')).toBe('3\n');
  });

  test('leaves a frozen pooled worker by itself, mid-turn, and that worker’s return does no harm', SLOW, async () => {
    const repo = newRepo();
    const [first, second] = await Promise.all([online(repo, { PATCHBAY_POOLED: 'true' }), online(repo)]);
    let replies = 0;
    const thawed = gate();
    const thread = await converse(
      repo,
      steps(
        bash('echo 1 > kept'),
        async () => (++replies > 1 ? bash('echo 2 >> kept') : thawed.opened.then(() => bash('touch ghost'))),
        { text: 'Finished elsewhere.' },
        bash('cat kept'),
        { text: 'Back again.' },
      ),
      [`/move ${first.name}`],
    );
    const log = async () => (await stack.api.request('GET', `sessions/${thread.sessionId}/export?format=jsonl`)).text();
    await until(async () => (await log()).includes('checkpoint.pack'));
    first.child.kill('SIGSTOP');
    await sees(thread, 'Finished elsewhere.');
    expect(second.file(thread.sessionId, 'kept')).toBe('1\n2\n');

    thawed.open();
    first.child.kill('SIGCONT');
    await first.becomes('online');
    await rests(thread);
    expect(first.file(thread.sessionId, 'ghost')).toBeUndefined();

    thread.say(`/move ${first.name}`);
    await sees(thread, `Moved to worker ${first.name}`);
    thread.say('look');
    await sees(thread, 'Back again.');
    expect(thread.requests().at(-1).results.at(-1).text).toBe('1\n2');
    expect(showing(thread, 'are missing')).toEqual([]);
  });

  test('carries on, running command and all, when its laptop wakes after the lease has run out', SLOW, async () => {
    const repo = newRepo();
    const laptop = await online(repo);
    const thread = await converse(repo, steps(blocked('echo slept well'), { text: 'Awake.' }));
    await began(laptop, thread);
    laptop.child.kill('SIGSTOP');
    thread.click(await seesCard(thread, 'is offline', 'Wait'), 'Wait');
    await sees(thread, 'I will wait');
    laptop.child.kill('SIGCONT');
    release(laptop, thread);
    await sees(thread, 'Awake.');
    expect(thread.requests().at(-1).results[0].text).toBe('slept well');
  });
});

describe.concurrent('a signal', () => {
  test('lets a turn finish, though it arrives twice, and ends an idle worker at once', async () => {
    const repo = newRepo();
    const worker = await online(repo, { PATCHBAY_DRAIN_SECONDS: '600' });
    const thread = await converse(repo, steps(blocked('echo whole'), { text: 'All done.' }));
    await began(worker, thread);
    for (const signal of ['SIGINT', 'SIGTERM']) worker.child.kill(signal);
    await worker.becomes('draining');
    release(worker, thread);
    await sees(thread, 'All done.');
    expect(thread.requests().at(-1).results[0].text).toBe('whole');
    expect(await exitCodeOf(worker)).toBe(0);

    await worker.up();
    await worker.kill('SIGTERM');
    expect(worker.child.exitCode).toBe(0);
  });

  test('parks a turn that takes too long, and a second signal cancels one', SLOW, async () => {
    const repo = newRepo();
    const worker = await online(repo, { PATCHBAY_DRAIN_SECONDS: '0' });
    const sleep = uniqueSleep();
    const thread = await converse(repo, steps(blocked('echo whole'), bash(sleep), { text: 'Resumed.' }));
    await began(worker, thread);
    worker.child.kill('SIGTERM');
    await until(() => worker.output.includes('Parking 1 turn'));
    release(worker, thread);
    expect(await exitCodeOf(worker)).toBe(0);
    expect(thread.requests()).toHaveLength(1);

    await worker.up();
    await until(() => anyProcessWith(sleep));
    await until(() => worker.child.kill('SIGTERM') && worker.output.includes('Cancelling 1 turn'));
    await exitCodeOf(worker);
    await until(() => !anyProcessWith(sleep));
    await worker.up();
    await sees(thread, 'Resumed.');
    const results = thread
      .requests()
      .at(-1)
      .results.map(({ text }) => text);
    expect(results).toEqual(['whole', expect.stringContaining('outcome is unknown')]);
  });

  test('lets `start` finish its turn and send the answer', SLOW, async ({ onTestFinished }) => {
    const telegram = await startFakeTelegram({});
    const own = { ...(await startStack({ chats: [telegram] })), telegram };
    onTestFinished(() => own.close());
    const reply = gate();
    const thread = begin(own, 'telegram', () => reply.opened.then(() => ({ text: 'Last words.' })));
    await until(() => thread.requests().length > 0);
    own.gateway.child.kill('SIGINT');
    await until(() => own.gateway.output.includes('Finishing 1 turn'));
    reply.open();
    expect(await exitCodeOf(own.gateway)).toBe(0);
    expect(showing(thread, 'Last words.')).toHaveLength(1);
  });

  test('ends a lone gateway tidily, and a third cuts a slow stop short', SLOW, async ({ onTestFinished }) => {
    const telegram = await startFakeTelegram({});
    const own = { ...(await startStack({ chats: [telegram] })), telegram };
    onTestFinished(() => own.close());
    const [endless, unsent] = [gate(), gate()];
    const running = begin(own, 'telegram', () => endless.opened.then(() => ({ text: 'Resumed.' })));
    // A tidy stop waits for this send, and then exits with 0.
    const sending = begin(own, 'telegram', () => unsent.opened.then(() => ({ text: 'Unconfirmed.' })));
    sending.fail({ kind: 'hung', containing: 'Unconfirmed.', times: 1 });
    unsent.open();
    await sees(sending, 'Unconfirmed.');
    await until(() => running.requests().length > 0);
    await until(() => !own.gateway.child.kill('SIGTERM'));
    expect(await exitCodeOf(own.gateway)).toBe(1);
    expect(own.gateway.output).toMatch(/Finishing 1 turn.*Cancelling 1 turn/s);
    endless.open();
    await own.gateway.start();
    await sees(running, 'Resumed.');
    await own.gateway.kill();

    const lone = run('gateway', own.env);
    await lone.start();
    await lone.kill('SIGTERM');
    expect(lone.child.exitCode).toBe(0);
  });
});

describe.concurrent('a worker', () => {
  test('joins with the printed command, remembers it, and stops its commands when revoked', async () => {
    const repo = newRepo();
    const worker = await enrol(repo, { PATCHBAY_GATEWAY_URL: undefined, PATCHBAY_WORKER_TOKEN: undefined });
    const bin = scratchFolder('bin');
    writeFiles(bin, { patchbay: `#!/bin/sh\necho $$ > ${bin}/pid\nexec ${process.execPath} ${worker.bin} "$@"\n` });
    writeFiles(worker.home, { '.env': '# Mine\r\nexport PATCHBAY_WORKER_TOKEN = old\r\nOTHER=kept' });
    const shell = spawn('sh', ['-c', worker.command], { env: { ...worker.env, PATH: `${bin}:${process.env.PATH}` } });
    const saved = () => readFileSync(join(worker.home, '.env'), 'utf8');
    await until(() => saved().includes(worker.token));
    const pid = readFileSync(join(bin, 'pid'), 'utf8').trim();
    expect(execFileSync('ps', ['-ww', '-o', 'args=', '-p', pid], { encoding: 'utf8' })).toMatch(
      /\.js worker --join\n$/,
    );
    process.kill(Number(pid), 'SIGKILL');
    await once(shell, 'exit');
    expect(saved()).toContain(`# Mine\r\nexport PATCHBAY_WORKER_TOKEN=${worker.token}\r\nOTHER=kept\r\n`);

    await worker.becomes('offline');
    await worker.up();
    const sleep = uniqueSleep();
    await converse(repo, steps(bash(sleep)));
    await until(() => anyProcessWith(sleep));
    await stack.api.json('DELETE', `workers/${worker.id}`);
    await until(() => !anyProcessWith(sleep) && worker.output.includes('revoked or replaced'));
  });

  test('that was away when it was revoked stops its commands when it is back', SLOW, async ({ onTestFinished }) => {
    const server = createServer();
    const way = await relay(server, gatewayPort(), onTestFinished);
    const repo = newRepo();
    const worker = await online(repo, { PATCHBAY_GATEWAY_URL: `http://127.0.0.1:${way.port}` });
    const sleep = uniqueSleep();
    await converse(repo, steps(bash(sleep)));
    await until(() => anyProcessWith(sleep));
    way.close();
    await worker.becomes('offline');
    await stack.api.json('DELETE', `workers/${worker.id}`);
    server.listen(way.port, '127.0.0.1');
    await until(() => !anyProcessWith(sleep) && worker.output.includes('does not know PATCHBAY_WORKER_TOKEN'));
  });

  test('refuses to send its token in the clear', async () => {
    const env = { PATCHBAY_WORKER_TOKEN: 'secret', PATCHBAY_GATEWAY_URL: `${stack.url}, http://gateway.invalid` };
    expect(await patchbay(['worker'], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('PATCHBAY_ALLOW_PLAIN_HTTP'),
    });
  });

  test('that is older than its gateway says which to upgrade', SLOW, async ({ onTestFinished }) => {
    const between = await serveOnLoopback(() => {});
    onTestFinished(() => between.close());
    new WebSocketServer({ server: between.server }).on('connection', (socket, { headers: { authorization } }) =>
      socket.once('message', (hello) => {
        const onward = new WebSocket(`${stack.url}/worker`, { headers: { authorization } });
        onward.on('open', () => onward.send(JSON.stringify({ ...JSON.parse(hello), version: 0 })));
        onward
          .on('error', () => {})
          .on('close', (code, reason) => (reason.length > 0 ? socket.close(code, reason) : socket.terminate()));
      }),
    );
    const worker = await enrol(newRepo(), { PATCHBAY_GATEWAY_URL: between.url });
    await worker.start(/Upgrade Patchbay on the worker/);
    await worker.kill();
    expect(worker.output).not.toContain('Linked');
  });

  /** Passes each connection on to a loopback port. */
  async function relay(server, toPort: number, onTestFinished) {
    const sockets = [];
    server.on(server.setSecureContext ? 'secureConnection' : 'connection', (socket) =>
      sockets.push(splice(socket, toPort)),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const close = () => server.close() && sockets.map((socket) => socket.destroy());
    onTestFinished(() => void close());
    return { port: server.address().port, close };
  }
  function splice(socket, port: number) {
    const onward = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [socket, onward],
      [onward, socket],
    ])
      from
        .on('error', () => {})
        .on('close', () => to.destroy())
        .pipe(to);
    return socket;
  }
  const gatewayPort = () => Number(new URL(stack.url).port);

  test(
    'passes over a dead address and a silent one, and fails over with its command running',
    SLOW,
    async ({ onTestFinished }) => {
      const silent = await serveOnLoopback(() => {});
      onTestFinished(() => silent.close());
      const first = await relay(createServer(), gatewayPort(), onTestFinished);
      const ports = [await freePort(), silent.port, first.port, gatewayPort()];
      const repo = newRepo();
      const worker = await online(repo, {
        PATCHBAY_GATEWAY_URL: ports.map((port) => `http://127.0.0.1:${port}`).join(),
      });
      const thread = await converse(repo, steps(blocked('echo unbroken'), { text: 'Failed over.' }));
      await began(worker, thread);
      first.close();
      release(worker, thread);
      await sees(thread, 'Failed over.');
      expect(thread.requests().at(-1).results[0].text).toBe('unbroken');
      expect(worker.output).toContain(`Linked to the gateway at ${stack.url}`);
    },
  );

  test(
    'links through a proxy, over TLS with a private CA, or in the clear if it is allowed to',
    SLOW,
    async ({ onTestFinished }) => {
      const folder = scratchFolder('tls');
      const openssl = (words: string) => execFileSync('openssl', words.split(' '), { cwd: folder, stdio: 'ignore' });
      const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';
      openssl(`${request} -subj /CN=ca -keyout ca.key -out ca.pem`);
      openssl(
        `${request} -subj /CN=gateway -addext subjectAltName=DNS:gateway.invalid -CA ca.pem -CAkey ca.key -keyout key -out cert`,
      );
      const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name)));
      const tls = await relay(createTlsServer({ key, cert }), gatewayPort(), onTestFinished);
      const proxy = await serveOnLoopback(() => {});
      onTestFinished(() => proxy.close());
      proxy.server.on('connect', ({ url, headers }, socket) => {
        if (headers['proxy-authorization'] !== `Basic ${btoa('me:word')}`)
          return socket.end('HTTP/1.1 407 Who\r\n\r\n');
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        splice(socket, { 'gateway.invalid:443': tls.port, 'gateway.invalid:80': gatewayPort() }[url]);
      });

      const withPassword = proxy.url.replace('//', '//me:word@');
      const secure = { PATCHBAY_GATEWAY_URL: 'https://gateway.invalid', HTTPS_PROXY: withPassword };
      const worker = await enrol(newRepo());
      const { env } = worker;
      async function says(words: RegExp, settings) {
        worker.env = { ...env, ...settings };
        await worker.start(words);
        await worker.kill();
      }
      await says(/proxy wants a name and password/, { ...secure, HTTPS_PROXY: proxy.url });
      await says(/set PATCHBAY_GATEWAY_CA/, secure);
      await says(/Linked to the gateway/, { ...secure, PATCHBAY_GATEWAY_CA: join(folder, 'ca.pem') });
      const plain = { PATCHBAY_GATEWAY_URL: 'http://gateway.invalid', HTTP_PROXY: withPassword };
      await says(/Linked to the gateway/, { ...plain, PATCHBAY_ALLOW_PLAIN_HTTP: 'true' });
      expect(worker.output).not.toContain(worker.token);
    },
  );
});
