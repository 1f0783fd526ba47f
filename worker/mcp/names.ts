// Models take names of up to 64 letters, digits, `_` and `-`. Servers keep to no such rule.
import { hash } from 'node:crypto';

const MAX_CHARS = 64;
const SERVER_CHARS = 32;

export const digestOf = (value: unknown) => hash('sha256', JSON.stringify(value)).slice(0, 8);

/** A name that has to change ends in a digest of what it was, so that it meets no other and never depends on them. */
export function fitName(name: string, maxChars = MAX_CHARS): string {
  const plain = name.replace(/[^\w-]/g, '_');
  return name && plain === name && name.length <= maxChars ? name : `${plain.slice(0, maxChars - 9)}_${digestOf(name)}`;
}

/** It neither holds `__` nor ends in `_`, so the first `__` after it is where a tool's own name begins. */
export const serverName = (written: string) =>
  written
    .replace(/[^\w-]+|_{2,}/g, '-')
    .slice(0, SERVER_CHARS)
    .replace(/^[-_]+|[-_]+$/g, '') || digestOf(written);

export function qualifiedName(server: string, name: string): string {
  const prefix = `mcp__${server}__`;
  return prefix + fitName(name, MAX_CHARS - prefix.length);
}
