// Commands that only read, by known-safe form: a flag that is not listed here makes the command ask.
import type { SimpleCommand } from './script.ts';

/** No flag or operand makes these write or run anything. */
const ALWAYS =
  /^(cat|head|tail|wc|ls|grep|cut|tr|nl|pwd|echo|basename|dirname|realpath|stat|du|cmp|which|true|false|cd)$/;

const flagsAmong = (safe: RegExp) => (words: string[]) =>
  words.every((word) => !word.startsWith('-') || safe.test(word));

const FIND_TESTS =
  /^-(i?name|i?path|i?regex|type|maxdepth|mindepth|size|empty|newer|mtime|mmin|not|and|or|a|o|prune|print0?|\d+)$/;
const GIT_OUTPUT =
  /^(--|-[spzbwMuUnL\d]+|-[SG].+|--(stat|shortstat|numstat|name-only|name-status|oneline|graph|all|decorate|no-color|cached|staged|follow|reverse|no-merges|merges|first-parent|patch|short|branch|porcelain|others|exclude-standard|show-toplevel|abbrev-ref|summary|check)|--(max-count|since|until|author|grep|date|unified|diff-filter|porcelain)=.*|--(format|pretty)=(?!.*%G).*)$/s;
const GIT_LISTS = /^(status|log|ls-files|rev-parse|shortlog|merge-base)$/;
/** These print what files hold, also from commits, where the sandbox cannot hide a secret. */
const GIT_CONTENTS = /^(diff|show|blame)$/;

export interface Surroundings {
  /** Git obeys the settings of whatever repo it finds, and the agent can write one into a folder. */
  changesFolder: boolean;
  /** Whether the repo's commits hold a file that may not be read. */
  commitsHoldSecrets: boolean;
}

const FORMS = new Map<string, (words: string[], surroundings: Surroundings) => boolean>([
  ['sort', flagsAmong(/^-([nrufhVsb]+|k[\d,.nr]*|t.?)$/)],
  // A second operand is where it writes.
  ['uniq', (words) => words.every((word) => /^-[cdui]+$/.test(word))],
  ['diff', flagsAmong(/^-[urqNwbU\d]+$/)],
  [
    'sed',
    ([flag, range = '', ...files]) => flag === '-n' && /^(\d+|\$)(,(\d+|\$))?p$/.test(range) && flagsAmong(/^$/)(files),
  ],
  ['find', flagsAmong(FIND_TESTS)],
  [
    'rg',
    flagsAmong(
      /^(--|-[inwlcFvSoHegtABC\d]+|--(files|hidden|count|no-heading|line-number|ignore-case|fixed-strings)|--(glob|type)(=.*)?)$/s,
    ),
  ],
  ['git', isReadOnlyGit],
]);

function isReadOnlyGit([verb = '', ...rest]: string[], { changesFolder, commitsHoldSecrets }: Surroundings): boolean {
  if (changesFolder) return false;
  if (verb === 'branch') return rest.every((word) => /^(-[arv]+|--(list|all|show-current))$/.test(word));
  const showsContents =
    GIT_CONTENTS.test(verb) ||
    (verb === 'log' && rest.some((word) => /^(-\w*[puULSG]|--(patch|unified|check))/.test(word)));
  return (showsContents ? !commitsHoldSecrets : GIT_LISTS.test(verb)) && flagsAmong(GIT_OUTPUT)(rest);
}

export function isReadOnly({ words: [name, ...rest] }: SimpleCommand, surroundings: Surroundings): boolean {
  if (!name?.literal) return false;
  if (ALWAYS.test(name.text)) return true;
  // A glob could expand to a file that is named like a flag.
  if (!rest.every(({ literal }) => literal)) return false;
  const words = rest.map(({ text }) => text);
  return FORMS.get(name.text)?.(words, surroundings) ?? false;
}
