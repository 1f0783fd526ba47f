// Programs whose job is to run another. A few forms are known exactly; of the rest, we can only say what they might run.
import { basename } from 'node:path';
import type { Argument } from './script.ts';

/** These change how a program reports, never what runs. */
export const HARMLESS_SETTING = /^(CI|NODE_ENV|NO_COLOR|FORCE_COLOR|TZ|LANG|LC_ALL|DEBUG|RUST_BACKTRACE)=[\w:*+,./-]*$/;

interface Unwrapped {
  words?: Argument[];
  script?: string;
  perhapsWords?: Argument[][];
  perhapsScripts?: string[];
}

/** For each wrapper, how many words stand between its name and the command. */
const KNOWN_FORMS = new Map<string, (words: string[]) => number | undefined>([
  ['timeout', ([limit = '']) => (/^\d+(\.\d+)?[smh]?$/.test(limit) ? 1 : undefined)],
  ['nice', ([flag, level = '']) => (flag === '-n' && /^\d+$/.test(level) ? 2 : 0)],
  ['command', () => 0],
  ['env', (words) => words.findIndex((word) => !HARMLESS_SETTING.test(word))],
  ['xargs', (words) => words.findIndex((word) => !/^(-0|-r|-n\d+|-L\d+)$/.test(word))],
]);

const RUNS_ITS_ARGUMENTS =
  /^(timeout|nice|ionice|command|builtin|exec|env|xargs|nohup|setsid|stdbuf|time|watch|find|busybox|flock|chrt|taskset|strace|unshare|parallel|npx|sudo|doas)$/;
const RUNS_TEXT = /^((ba|da|z|k|c|tc|fi|a)?sh|eval|trap|watch|su|script|flock|parallel|env)$/;
const MAX_SUSPECTS = 64;

export function unwrap([name, ...rest]: Argument[]): Unwrapped | undefined {
  if (!name?.literal) return undefined;
  const [flag, script] = rest;
  const isBashC = name.text === 'bash' && rest.length === 2 && flag?.literal && flag.text === '-c';
  if (isBashC && script?.literal && !/^[-+]/.test(script.text)) return { script: script.text };

  const skipped = KNOWN_FORMS.get(name.text)?.(rest.map(({ text }) => text)) ?? -1;
  const program = rest[skipped];
  if (program && rest.slice(0, skipped + 1).every(({ literal }) => literal) && /^[^-=][^=]*$/.test(program.text)) {
    // What xargs adds could be any words at all.
    return { words: [...rest.slice(skipped), ...(name.text === 'xargs' ? [{ text: '{}', literal: false }] : [])] };
  }

  const bare = basename(name.text);
  const texts = rest.map(({ text }) => text);
  const nestedShell = RUNS_ITS_ARGUMENTS.test(bare) && texts.some((text) => RUNS_TEXT.test(basename(text)));
  return {
    perhapsWords: RUNS_ITS_ARGUMENTS.test(bare) ? rest.slice(0, MAX_SUSPECTS).map((_, index) => rest.slice(index)) : [],
    perhapsScripts:
      RUNS_TEXT.test(bare) || nestedShell ? [...texts.slice(0, 8), ...(bare === 'eval' ? [texts.join(' ')] : [])] : [],
  };
}
