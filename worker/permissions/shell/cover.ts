// Which rules cover a script, and which rules to offer when none do. `Bash(npm test:*)` is a command with any further
// arguments, and `Bash(rm -r dist)` is exactly that text.
import { basename } from 'node:path';
import { singleQuoted } from '../../../protocol/command-line.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Rule } from '../../../protocol/rules.ts';
import type { Script, SimpleCommand } from './script.ts';

/** Commands whose first words say what they do, whatever follows. Anything else is offered only as it stands. */
const ROUTINE = [
  /^(npm|pnpm) run \w[\w:.-]*(?= |$)/,
  // Given any other name, yarn and bun run the program of that name.
  /^(npm|pnpm|yarn|bun) (run )?(test|lint|build|check|typecheck|format)(:[\w:.-]+)?(?= |$)/,
  /^(cargo|go|dotnet|swift|mix) (test|build|check|clippy|vet|fmt)(?= |$)/,
  /^git (status|add|commit)(?= |$)/,
  /^(python3? -m (pytest|unittest)|node --test|npx (vitest|jest|tsc|eslint|biome))(?= |$)/,
  /^(pytest|vitest|jest|tsc|eslint|ruff|mypy|rspec|phpunit|echo|pwd|ls)(?= |$)/,
  /^\.\/(?!.*\.\.)[\w./-]+\.(sh|py|js|mjs|rb)(?= |$)/,
];

/** What these do does not depend on their input. Any other command may obey it, as `sh` does. */
const FILTER = /^(cat|cut|grep|head|jq|nl|rg|sort|tail|tr|uniq|wc)( |$)/;

/** A shell, interpreter or wrapper that has not been told what to run. */
const BARE_RUNNER =
  /^(\S*\/)?((ba|da|z|k|c|tc|fi)?sh|python|node|deno|bun|perl|ruby|php|lua|env|sudo|doas|su|xargs|eval|exec|command|builtin|source|nohup|nice|time|timeout|npx)[\d.]*( -\S*)*$/;

const PLAIN_WORD = /^[\w@%+=:,./-]+$/;

/** One spelling for the words that are written out, however they were quoted. It stops at the first that is not. */
function spell({ words }: SimpleCommand): { text: string; whole: boolean } {
  const end = words.findIndex(({ literal }) => !literal);
  const quoted = (end < 0 ? words : words.slice(0, end)).map(({ text }) =>
    PLAIN_WORD.test(text) ? text : singleQuoted(text),
  );
  return { text: quoted.join(' '), whole: end < 0 };
}

/** What an exact rule for this command says, if its own words are enough to say what it does. */
function exactly(command: SimpleCommand): string | undefined {
  const { text, whole } = spell(command);
  return whole && (!command.fed || FILTER.test(text)) && !text.endsWith(':*') ? text : undefined;
}

function covers({ subject }: Rule, command: SimpleCommand): boolean {
  if (subject === undefined) return true;
  return subject.endsWith(':*')
    ? `${spell(command).text} `.startsWith(`${subject.slice(0, -2)} `)
    : subject === exactly(command);
}

/** Why rules on its commands cannot cover a script, if they cannot. */
export function beyondRules({ doubt, writes, reads }: Script): string | undefined {
  if (doubt) return doubt;
  if (writes.length > 0) return 'it writes to a file by a redirect';
  // Bash opens a connection for some paths under /dev.
  const readsOutside = reads.some(({ text, literal }) => !literal || /^\/|\.\./.test(text));
  return readsOutside ? 'it reads from outside the repo by a redirect' : undefined;
}

export interface Cover {
  /** The rules that let it run. Missing if some of it is not covered. */
  by?: Rule[];
  /** What `Always allow` should add. */
  offer: string[];
}

/** `isFree` says which commands need no rule. */
export function coverOf(
  text: string,
  script: Script,
  rules: Rule[],
  isFree: (command: SimpleCommand) => boolean,
): Cover {
  const whole = rules.find(({ subject }) => subject === undefined || (subject === text && !text.endsWith(':*')));
  if (whole) return { by: [whole], offer: [] };
  const asItStands =
    text.endsWith(':*') || /^\*?$/.test(text) || BARE_RUNNER.test(text.trim()) ? [] : [`Bash(${text})`];
  if (beyondRules(script)) return { offer: asItStands };

  const needing = script.commands.filter((command) => !isFree(command));
  const found = needing.map((command) => rules.find((rule) => covers(rule, command)));
  if (found.every((rule) => rule !== undefined)) return { by: [...new Set(found)], offer: [] };
  const offer = [...new Set(needing.filter((_, index) => !found[index]).map(narrowestFor))];
  const isShown = (rule?: string): rule is string => rule !== undefined && rule.length <= LIMITS.ruleCharsOnCard;
  return { offer: offer.length <= LIMITS.rulesOnCard && offer.every(isShown) ? offer : asItStands };
}

function narrowestFor(command: SimpleCommand): string | undefined {
  const { text } = spell(command);
  const routine = ROUTINE.map((pattern) => text.match(pattern)?.[0]).find(Boolean);
  const exact = BARE_RUNNER.test(text) ? undefined : exactly(command);
  return routine ? `Bash(${routine}:*)` : exact && `Bash(${exact})`;
}

const QUOTED = /"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’|\\(.)/g;
const RULE_WORD = new RegExp(`(?:${QUOTED.source}|\\S)+`, 'g');

/** A rule's words with their quotes taken off, as a command's are. */
const wordsOf = (subject: string) => subject.match(RULE_WORD)?.map((word) => word.replace(QUOTED, '$1$2$3$4$5')) ?? [];

/**
 * How a deny or ask rule bears on a script. It errs the other way from `covers`: a path to the program, flags between
 * the rule's words, and a closing ` *` all count, and a word that is not written out might be the one.
 */
export function catches({ subject }: Rule, text: string, script: Script): 'surely' | 'perhaps' | undefined {
  if (subject === undefined || subject === text.trim()) return 'surely';
  const open = /[: ]\*$/.test(subject);
  const [program = '', ...wanted] = wordsOf(open ? subject.slice(0, -2) : subject);
  let perhaps = script.unread;
  for (const { words } of [...script.commands, ...script.suspects]) {
    const [name, ...rest] = words;
    if (name?.literal && basename(name.text) !== basename(program)) continue;
    const missing = rest.reduce((left, { text: word }) => (word === left[0] ? left.slice(1) : left), wanted);
    if (name?.literal && missing.length === 0 && (open || rest.length === wanted.length)) return 'surely';
    perhaps ||= !name?.literal || rest.some(({ literal }) => !literal);
  }
  return perhaps ? 'perhaps' : undefined;
}
