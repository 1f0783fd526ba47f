import { basename, normalize } from 'node:path';
import type { Argument, Script, SimpleCommand } from './script.ts';

/** These may name a file without showing what is in it. */
const NEVER_READS = /^(echo|printf|ls|stat|test|\[|touch|rm|chmod|find|basename|dirname)$/;
const SEARCHES = /^(e?grep|rg)$/;

/** Every `Read` rule asks again. */
const known = new WeakMap<Script, string[]>();

/** Every word that could be the path of a file that the script reads. */
export function pathsReadBy(script: Script): string[] {
  const paths = known.get(script) ?? pathsIn(script);
  known.set(script, paths);
  return paths;
}

function pathsIn({ commands, suspects, reads }: Script): string[] {
  // Each once, since a wrapper's suspects all end in the same words.
  const words = new Set<Argument>();
  for (const command of [...commands, ...suspects]) for (const word of operandsOf(command)) words.add(word);
  const texts = [...words, ...reads].map(({ text }) => text);
  // A path can follow a flag's `=`, a commit's `:` or curl's `@`.
  const paths = texts.filter((word) => word.length < 1000).flatMap((word) => [word, word.replace(/^.*[=:@]/s, '')]);
  return [...new Set(paths.filter(Boolean).map(normalize))];
}

function operandsOf({ words }: SimpleCommand): Argument[] {
  const program = basename(words[0]?.text ?? '');
  const rest = words.slice(1);
  if (
    NEVER_READS.test(program) ||
    (program === 'git' && /^(check-ignore|ls-files|status|rm)$/.test(rest[0]?.text ?? ''))
  )
    return [];
  // As in `cp .env.example .env`.
  if (program === 'cp' && !rest.some(({ text }) => text === '-t')) return rest.slice(0, -1);
  const pattern =
    SEARCHES.test(program) && !rest.some(({ text }) => /^-\w*[ef]/.test(text))
      ? rest.findIndex(({ text }) => !text.startsWith('-'))
      : -1;
  return words.filter(({ text }, index) => index === 0 || (index !== pattern + 1 && !text.startsWith('--exclude')));
}
