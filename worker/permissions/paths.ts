// Which paths a `Read(...)` or `Edit(...)` rule covers, and which files are secrets by their names alone.
import { basename } from 'node:path';
import picomatch from 'picomatch';
import type { Rule } from '../../protocol/rules.ts';
import { timeLimited } from '../globs.ts';

const ENV_FILE = /^\.env(\..+)?$/i;
const EXAMPLE = /[._-](example|sample|template|dist|defaults?)(\.|$)/i;
const KEY_FILE = /^id_(rsa|dsa|ecdsa|ed25519)(_sk)?$|\.(p12|pfx)$/i;

/** As often a certificate, which programs need, so what it holds decides. */
export const PERHAPS_KEY_FILE = /\.(pem|key)$/i;

export const isExample = (path: string) => EXAMPLE.test(basename(path));

export const isSecretByName = (path: string) =>
  (ENV_FILE.test(basename(path)) && !isExample(path)) || KEY_FILE.test(basename(path));

/**
 * As in .gitignore: with no slash before its end a pattern matches at any depth, and a folder covers what is in it.
 * Restrictions ignore letter case, as some disks do.
 */
export function pathMatcher(
  { subject = '**' }: Pick<Rule, 'subject'>,
  { restricts }: { restricts: boolean },
): (path: string) => boolean {
  const glob =
    subject
      .trim()
      .replace(/^(?!.*\/.)/, '**/')
      .replace(/^\.?\/|\/$/g, '') || '**';
  return timeLimited([subject], picomatch([glob, `${glob}/**`], { dot: true, nocase: restricts, nonegate: true }));
}

/** The paths that the `Read` rules among these deny or ask rules cover. */
export function restrictedReads(rules: readonly Rule[]): (path: string) => boolean {
  const matchers = rules.filter(({ tool }) => tool === 'Read').map((rule) => pathMatcher(rule, { restricts: true }));
  return (path) => matchers.some((covers) => covers(path));
}

export const ruleForFile = (path: string) =>
  `Edit(${path.includes('/') ? '' : './'}${path.replace(/[\\*?[\]{}()!+@|]/g, '\\$&')})`;
