// A throwaway PostgreSQL server, run from the installed programs.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import postgres from 'postgres';
import { freePort } from './loopback.ts';
import { findProgram } from './needs.ts';
import { scratchFolder } from './scratch.ts';
import { until } from './until.ts';

const DEBIAN_ROOT = '/usr/lib/postgresql';
const NOBODY = 65534;
const SETTINGS = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off', 'max_connections=300'];

/** Debian keeps the server's programs off the PATH. */
export const POSTGRES_FOLDERS = (existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT) : [])
  .sort((a, b) => Number(b) - Number(a))
  .map((version) => join(DEBIAN_ROOT, version, 'bin'));

/** `settings` are such as `fsync=on`, and override ours. */
export async function startCluster(settings: string[] = []) {
  const programs = dirname(realpathSync(findProgram('initdb', POSTGRES_FOLDERS)));
  const folder = scratchFolder('postgres');
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) {
    chmodSync(dirname(folder), 0o711);
    chownSync(folder, NOBODY, NOBODY);
  }
  const options = { ...user, cwd: folder, env: { LC_ALL: 'C' } };
  const password = randomUUID();
  writeFileSync(join(folder, 'password'), password);
  const init = ['-D', 'data', '-U', 'patchbay', '-A', 'password', '--pwfile=password', '-E', 'UTF8', '--no-sync'];
  execFileSync(join(programs, 'initdb'), init, options);

  const port = await freePort();
  const flags = [...SETTINGS, ...settings, `port=${port}`].flatMap((setting) => ['-c', setting]);
  let server: ChildProcess;
  let exited: Promise<unknown>;
  async function boot() {
    server = spawn(join(programs, 'postgres'), ['-D', 'data', ...flags], options);
    exited = once(server, 'exit');
    let output = '';
    server.stderr.on('data', (data) => (output = (output + data).slice(-4000)));
    const isReady = () => output.includes('ready to accept connections');
    await until(() => isReady() || server.exitCode !== null, 'PostgreSQL to start');
    if (server.exitCode !== null) throw new Error(`PostgreSQL did not start:\n${output}`);
  }
  /** `SIGINT` is a tidy stop, and `SIGQUIT` a crash. */
  async function halt(signal: 'SIGINT' | 'SIGQUIT') {
    server.kill(signal);
    await exited;
  }
  await boot();

  const urlOf = (name: string) => `postgres://patchbay:${password}@127.0.0.1:${port}/${name}`;
  const admin = postgres(urlOf('postgres'), { max: 1, onnotice() {} });
  let count = 0;
  return {
    async createDatabase() {
      const name = `test_${++count}`;
      await admin`create database ${admin(name)}`;
      return urlOf(name);
    },
    boot,
    halt,
    pid: () => server.pid,
    async stop() {
      await admin.end({ timeout: 0 });
      await halt('SIGQUIT');
    },
  };
}
