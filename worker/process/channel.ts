// A program that speaks in lines on stdin and stdout, as MCP servers and ACP agents do. Their SDKs' own transports
// would leave it behind after kill -9.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dropFirstWord } from '../../base/redact.ts';
import { formatBytes } from '../../protocol/files.ts';
import type { Launch } from '../sandbox/backend.ts';
import { closePipesSoon, KILL_AFTER_MS, withWatcher } from './session.ts';

export const MESSAGE_BYTES = 16 * 1024 * 1024;
export const TOO_LARGE = `It sent a message of over ${formatBytes(MESSAGE_BYTES)}`;
const STDERR_CHARS = 600;

export interface Channel {
  opened: Promise<unknown>;
  send(message: string): void;
  close(): void;
}

export interface Listener {
  onMessage(message: string): void;
  onEnd(reason: string): void;
}

export function processChannel({ file, args, cwd, env, release }: Launch, { onMessage, onEnd }: Listener): Channel {
  const child = spawn('/bin/sh', withWatcher(file, args), {
    cwd,
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const kill = () => {
    child.stdio[3]?.destroy();
    closePipesSoon(child).unref();
  };
  let line = '';
  let stderr = '';
  child.stdin.on('error', () => {});
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    const [rest = '', ...others] = chunk.split('\n');
    const lines = [line + rest, ...others];
    line = lines.pop() ?? '';
    lines.forEach(onMessage);
    if (line.length <= MESSAGE_BYTES) return;
    child.stdout.destroy();
    onEnd(TOO_LARGE);
  });
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    stderr += chunk;
    if (stderr.length > STDERR_CHARS) stderr = dropFirstWord(stderr.slice(-STDERR_CHARS));
  });
  child.on('error', (error) => onEnd(error.message));
  child.on('exit', kill);
  child.on('close', (code, signal) => {
    release();
    onEnd(`It ended with ${signal ?? `code ${code}`}. ${stderr}`.trim());
  });

  return {
    opened: once(child, 'spawn'),
    send: (message) => void child.stdin.write(`${message}\n`),
    close() {
      child.stdin.end();
      child.kill();
      setTimeout(kill, KILL_AFTER_MS).unref();
    },
  };
}
