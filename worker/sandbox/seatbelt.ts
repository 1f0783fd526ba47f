// macOS. sandbox-runtime writes the Seatbelt profile. There are no namespaces, so localhost is the machine's own.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { singleQuoted } from '../../protocol/command-line.ts';
import type { Backend, Cell, Start } from './backend.ts';

const PEOPLES_FILES = ['/Users', '/Volumes', '/private/tmp', '/private/var/folders', '/private/var/root'];
const DEVICES = ['/dev/stdout', '/dev/stderr', '/dev/null', '/dev/fd'];

function wrap({ file, args, cwd, env }: Start, { host, readable, writable, temp, masked }: Cell): Start {
  const script = wrapCommandWithSandboxMacOS({
    command: `exec ${['env', `TMPDIR=${temp}`, `PATH=${env.PATH}`, file, ...args].map(singleQuoted).join(' ')}`,
    needsNetworkRestriction: true,
    allowLocalBinding: true,
    allowGitConfig: true,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: [...PEOPLES_FILES, ...host.secret, ...(host.operatorHome ? [host.operatorHome] : [])],
      literalAllowWithinDeny: [...host.readable, ...readable, ...writable, temp],
    },
    writeConfig: { allowOnly: DEVICES, literalAllowOnly: [...writable, temp], denyWithinAllow: [] },
    degradeToDenyPaths: masked.map((path) => path.replace(/\/$/, '')),
    binShell: '/bin/bash',
  });
  return { file: '/bin/sh', args: ['-c', script], cwd, env: { ...env, PATH: '/usr/bin:/bin' } };
}

export const seatbelt: Backend = {
  sharesLoopback: true,
  remedy: 'It needs sandbox-exec, which cannot run within another sandbox.',
  async open(proxy) {
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    return { proxyUrl: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`, wrap, close() {} };
  },
};
