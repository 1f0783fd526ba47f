import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { newId } from '../../protocol/ids.ts';
import { Rules } from '../../protocol/policy.ts';
import { sendJson, serveOnLoopback } from '../../test/support/loopback.ts';
import { findProgram, hasProgram } from '../../test/support/needs.ts';
import { anyProcessWith, uniqueSleep } from '../../test/support/processes.ts';
import { git, makeRepo, scratchFolder, writeFiles } from '../../test/support/scratch.ts';
import { until } from '../../test/support/until.ts';
import { WorkerConfig } from '../config.ts';
import { Spawner } from '../process/spawner.ts';
import { Workspaces } from '../workspace/workspaces.ts';

const spawner = new Spawner();
const operator = scratchFolder('operator');
const home = join(operator, '.patchbay');
const source = makeRepo({
  'a.txt': 'a\n',
  '.patchbay/settings.json': '{"permissions": {"deny": ["Network(barred.invalid)"]}}',
  'api/.env': 'planted',
  '.env.example': 'example',
  'tls/site.pem': '-----BEGIN PRIVATE KEY-----\nplanted',
  'tls/ca.pem': 'certificate',
  'vault/one.txt': 'planted in the vault',
});
writeFiles(source, { 'untracked.txt': 'planted' });
writeFiles(operator, {
  '.ssh/id_ed25519': 'planted',
  '.npmrc': '; planted',
  '.cargo/credentials.toml': 'planted',
  '.patchbay/.env': 'planted',
  '.nvm/alias/default': '22',
  'tools/bin/greet': '#!/bin/sh\ncat "$(dirname "$0")/../lib/greeting"',
  'tools/lib/greeting': 'hello',
});

const workerWith = (settings = {}, environment = {}) =>
  new Workspaces({
    home,
    repos: [{ name: 'app', source }],
    spawner,
    config: WorkerConfig.parse(settings),
    log: pino({ level: 'silent' }),
    environment: { PATH: `${operator}/tools/bin:${operator}:${process.env.PATH}`, HOME: operator, ...environment },
    gatewayUrls: ['https://gateway.invalid', gateway.url],
  });

let workspaces, gateway, service;
beforeAll(async () => {
  gateway = await serveOnLoopback((_request, _body, response) => response.end('gateway'));
  service = await serveOnLoopback(({ method }, body, response) => response.end(`service ${method} ${body}`));
  workspaces = workerWith();
});
afterAll(async () => {
  workspaces.sandbox.close();
  spawner.close();
  await Promise.all([gateway.close(), service.close()]);
});

function session(rules = {}, { worker = workspaces, id = newId('ses') } = {}) {
  const stop = new AbortController();
  const policy = () => ({ adminRules: Rules.parse(rules), sessionRules: [] });
  const workspace = worker.open(id, 'app', { log: [], live: { doing() {} }, signal: stop.signal, policy });
  async function sh(script: string, { env = {}, ...options } = {}) {
    const job = { file: 'bash', args: ['-c', `exec 2>&1; ${script}`], env, timeoutMs: 100_000, maxBytes: 100_000 };
    const { stdout, stderr } = await workspace.run(job, options);
    return (stdout + stderr).trim();
  }
  return { id, workspace, sh, stop: () => stop.abort() };
}

const allow = (...hosts: string[]) => ({ allow: hosts.map((host) => `Network(${host})`) });
const byProxy = (url: string, flags = '') => `curl -s --noproxy '' ${flags} ${url}`;

describe.runIf(process.platform === 'linux' && ['bwrap', 'socat', 'curl'].every((name) => hasProgram(name)))(
  'on Linux',
  () => {
    test.concurrent('writes last only in the repo, the temp folder and the caches', async () => {
      const { sh, workspace } = session();
      const { folder, mirror } = workspace;
      const outside = [
        home,
        folder,
        `${folder}/git`,
        `${folder}/files`,
        `${mirror.path}/objects`,
        source,
        `${operator}/.nvm`,
      ];
      await sh(
        `mkdir -p "$PIP_CACHE_DIR"; for d in . "$TMPDIR" "$PIP_CACHE_DIR" ~ ${outside.join(' ')}; do touch "$d/mark"; done`,
      );
      expect([operator, ...outside].filter((each) => existsSync(join(each, 'mark')))).toEqual([]);
      expect(await sh('ls mark /tmp/mark "$PIP_CACHE_DIR/mark" | wc -l')).toBe('3');
      expect(await session().sh('ls "$PIP_CACHE_DIR"; ls /tmp/mark')).toMatch(/^mark\n.*No such file/);
    });

    test.concurrent('finds no planted secret, other session, socket or worker, but finds the toolchains', async () => {
      const [other, { sh }] = [session(), session({ deny: ['Read(vault/**)'] })];
      await other.sh('echo planted | tee notes /tmp/notes');
      const socket = join(operator, 'agent.sock');
      const agent = createServer((client) => client.end('planted')).listen(socket);
      await once(agent, 'listening');
      const looking = `grep -rs planted . ~ ${source} ${other.workspace.folder}; socat -u UNIX:${socket} - 2>/dev/null`;
      expect(await sh(`${looking}; cat /tmp/notes /proc/${process.pid}/cmdline 2>/dev/null`)).toBe('');
      expect(await sh(looking, { outsideSandbox: true }).finally(() => agent.close())).toContain('.npmrc:; planted');
      expect(await sh('greet; cat ~/.nvm/alias/default .env.example tls/ca.pem')).toBe('hello22examplecertificate');
    });

    test.concurrent('shows further folders, read-only, and a link in /tmp cannot move them', async () => {
      const [plugin, elsewhere] = [scratchFolder('plugin'), scratchFolder('elsewhere')];
      writeFiles(plugin, { data: 'data' });
      const { sh } = session();
      await sh(`ln -s /oldroot${elsewhere} ${plugin}`);
      expect(await sh(`cat ${plugin}/data; touch ${plugin}/new`, { readable: [plugin] })).toMatch(/^data.*Read-only/);
      expect(readdirSync(elsewhere)).toEqual([]);
    });

    test.concurrent('git does not notice the masked files, and sees them again when a rule goes', async () => {
      const { sh, workspace, id } = session({ deny: ['Read(vault)'] });
      const root = await workspace.root();
      writeFiles(root, { 'web app/.env.local': 'planted' });
      expect(await sh('cat api/.env web*/.env.local tls/site.pem vault/*')).not.toContain('planted');
      const work = 'echo b >> a.txt; git stash -qu; git stash pop -q; git add -A; git reset -q; git status -s';
      expect(await sh(`${work}; git add -A; git commit -qm Change; git reset -q --hard; git status -s`)).toBe(
        'M a.txt',
      );
      expect(git(root, 'show', '--format=', '--name-only')).toBe('a.txt');
      expect(readFileSync(join(root, 'api/.env'), 'utf8')).toBe('planted');
      expect(await session({}, { id }).sh('echo more >> vault/one.txt; git status -s')).toBe('M vault/one.txt');
    });

    test.concurrent('reaches a service on the machine only by a rule with its exact host and port', async () => {
      const address = `127.0.0.1:${service.port}`;
      const named = session(allow(address));
      const ways = `curl -s ${service.url}; ${byProxy(service.url, '-d body')}; ${byProxy(service.url, '-p -X PUT')}`;
      expect(await named.sh(ways)).toBe('service GET service POST bodyservice PUT');
      expect(named.workspace.takeBlockedHosts()).toEqual([]);

      const others = [{}, allow('*', '127.0.0.1', 'localhost', '127.0.0.1:1'), { ...allow(address), ask: ['Network'] }];
      for (const { sh, workspace } of others.map((rules) => session(rules))) {
        expect(await sh(`${ways}; ${byProxy(`http://localhost:${service.port}`)}`)).not.toContain('service');
        expect(workspace.takeBlockedHosts()).toEqual(
          [address, `localhost:${service.port}`].map((host) => ({ host, why: 'private' })),
        );
      }
      // The forward is still there, and the session's new rules bind it.
      expect(await session({ ...allow(address), deny: ['Network(127.0.0.1)'] }, named).sh(ways)).not.toContain(
        'service',
      );
    });

    test.concurrent('no rule opens the gateway, or a host that the repo’s settings deny', async () => {
      const hosts = ['127.0.0.1', 'localhost', '0.0.0.0', '[::ffff:7f00:1]'].map((host) => `${host}:${gateway.port}`);
      const { sh, workspace } = session(allow(...hosts));
      await sh(byProxy('http://barred.invalid'));
      expect(workspace.takeBlockedHosts()).toMatchObject([{ why: 'denied' }]);
      const tries = hosts.map((host) => byProxy(`http://${host}`, '-g'));
      expect(await sh([`curl -s ${gateway.url}`, ...tries].join(';'))).not.toContain('gateway');
      expect(new Set(workspace.takeBlockedHosts())).toEqual(new Set(hosts.map((host) => ({ host, why: 'denied' }))));
    });

    test.concurrent('the proxy answers bad requests, and goes on', async () => {
      const { sh } = session(allow(`127.0.0.1:${service.port}`));
      const send = (line) =>
        `printf '${line}\\r\\nHost: a\\r\\n\\r\\n' | socat - "TCP:\${HTTP_PROXY#http://}" | head -1`;
      const lines = ['GET / HTTP/1.1', 'CONNECT a)b:1 HTTP/1.1', 'CONNECT a:99999 HTTP/1.1', 'nonsense'];
      expect(await sh([...lines.map(send), `curl -s ${service.url}`].join(';'))).toMatch(
        /^(HTTP\/1.1 400.*\r\n){4}service/,
      );
    });

    test.concurrent('npm installs from a registry on the machine', async () => {
      const folder = scratchFolder('package');
      const manifest = { name: 'answer', version: '1.0.0' };
      writeFiles(folder, { 'package/package.json': JSON.stringify(manifest), 'package/index.js': 'module.exports=42' });
      const tarball = execFileSync('tar', ['-cz', 'package'], { cwd: folder });
      const registry = await serveOnLoopback(({ url }, _body, response) => {
        const dist = { tarball: `${registry.url}/a.tgz`, shasum: createHash('sha1').update(tarball).digest('hex') };
        if (url === '/a.tgz') response.end(tarball);
        else
          sendJson(response, 200, { 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist } } });
      });
      const install = `npm install -s --no-audit --registry ${registry.url} answer; node -p 'require("answer")'`;
      expect(
        await session(allow(`127.0.0.1:${registry.port}`))
          .sh(install)
          .finally(registry.close),
      ).toBe('42');
    });

    test.concurrent('a server is in reach of its session’s later commands, and of nobody else', async () => {
      const [{ sh, stop }, other] = [session(), session()];
      // The port is taken on the machine, and free inside.
      const server = sh(`node -e 'http.createServer((_, out) => out.end("mine")).listen(${service.port})'`);
      const get = `curl -s localhost:${service.port}`;
      expect(await until(() => sh(get))).toBe('mine');
      expect(await other.sh(get)).toBe('');
      stop();
      await server;
    });

    test.concurrent.each(['its end', 'a stop'])('a daemon does not outlive %s', async (how) => {
      const { sh, stop, workspace } = session();
      const [root, sleep] = [await workspace.root(), uniqueSleep()];
      writeFiles(root, { daemon: `trap '' TERM; exec ${sleep}` });
      const result = sh('setsid sh daemon >/dev/null 2>&1 & until [ -e go ]; do sleep 0.05; done');
      await until(() => anyProcessWith(sleep));
      if (how === 'a stop') stop();
      else writeFiles(root, { go: '' });
      await result;
      await until(() => !anyProcessWith(sleep));
    });

    test.concurrent('a confined program is as closed in, and goes with its launcher', async () => {
      const { workspace } = session();
      const sleep = uniqueSleep();
      const script = `setsid sh -c "exec \\$0" "$SLEEP" & cat ~/.npmrc api/.env; echo begun; wait`;
      const { file, args, release, ...options } = await workspace.confine({
        file: 'sh',
        args: ['-c', script],
        env: { SLEEP: sleep },
      });
      const child = spawn(file, args, options);
      expect(String(await once(child.stdout, 'data'))).toBe('begun\n');
      await until(() => anyProcessWith(sleep));
      child.kill('SIGKILL');
      await until(() => !anyProcessWith(sleep));
      release();
    });

    test.concurrent.each([false, true])('no loader variable or core dump, outside: %s', async (outsideSandbox) => {
      const env = { LD_PRELOAD: 'x', NODE_OPTIONS: 'x', BASH_ENV: 'x', DYLD_INSERT_LIBRARIES: 'x', KEPT: 'x' };
      expect(await session().sh('env | grep =x$; ulimit -Hc', { env, outsideSandbox })).toBe('KEPT=x\n0');
    });

    test.concurrent('settings add folders, and give each session its own caches', async () => {
      const worker = workerWith({ sandboxReadable: '~/.npmrc', sandboxCaches: 'session' });
      const { sh, workspace } = session({}, { worker });
      expect(await sh('cat ~/.npmrc; echo " $GOCACHE"')).toBe(`; planted ${workspace.folder}/caches/go-build`);
      worker.sandbox.close();
    });

    test.concurrent('says why there is none, and runs without', async () => {
      const programs = scratchFolder('programs');
      const problem = () => workerWith({}, { PATH: programs }).sandbox.problem();
      expect(await problem()).toContain('apt install bubblewrap socat');
      for (const name of ['socat', 'nsenter']) symlinkSync(findProgram(name), join(programs, name));
      writeFiles(programs, { bwrap: '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1' });
      expect(await problem()).toMatch(/No permissions.*needs user namespaces/);
      const { sh, workspace } = session({}, { worker: workerWith({ sandbox: 'OFF' }) });
      expect(await workspace.sandboxProblem()).toContain('PATCHBAY_SANDBOX');
      expect(await sh('cat ~/.npmrc')).toBe('; planted');
    });
  },
);
