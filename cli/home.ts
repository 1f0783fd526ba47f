import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf, UserError } from '../base/log.ts';
import { newId } from '../protocol/ids.ts';

export const ADMIN_TOKEN_FILE = 'admin-token';
/** Where the home's gateway last listened, so that `chat` finds it from any terminal. */
export const GATEWAY_URL_FILE = 'gateway-url';

const STICKY = 0o1000;

export function homePath(env: NodeJS.ProcessEnv): string {
  return resolve((env.PATCHBAY_HOME || '~/.patchbay').replace(/^~(?=\/|$)/, homedir()));
}

/** Where the embedded database is. */
export const dataFolderOf = (home: string) => join(home, 'data');

/** It holds tokens and other people's conversations, so it is kept private. */
export function prepareHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    if (statSync(home).mode & STICKY) throw new Error('it is shared with other users');
    chmodSync(home, 0o700);
  } catch (error) {
    throw new UserError(
      `Cannot use ${home} as the home: ${messageOf(error)}. Set PATCHBAY_HOME to a folder of your own.`,
    );
  }
}

export function recall(home: string, name: string): string | undefined {
  const path = join(home, name);
  return (existsSync(path) && readFileSync(path, 'utf8').trim()) || undefined;
}

/** A value that is made once and then kept in the home. */
export function remember(home: string, name: string, make: () => string): string {
  return recall(home, name) ?? record(home, name, make());
}

export function record(home: string, name: string, value: string): string {
  replaceFile(join(home, name), `${value}\n`);
  return value;
}

/** Whole or not at all, and for its owner's eyes only. A link stays a link. */
export function replaceFile(path: string, text: string): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  // A leftover would keep its own mode.
  rmSync(`${target}.new`, { force: true });
  writeFileSync(`${target}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${target}.new`, target);
}

export const gatewayIdOf = (home: string) => remember(home, 'gateway-id', () => newId('gw'));
