// Builds Markdown around other people's text so that the text stays text.

/** Characters that show as nothing, or reorder or overwrite their neighbours. */
const INVISIBLE = /(?![\n\t]|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out invisible characters, so that what someone approves is what they saw. */
export const visible = (text: string) => text.replace(INVISIBLE, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

function ticksAround(text: string, atLeast: number): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  return '`'.repeat(Math.max(atLeast, longestRun + 1));
}

/** Inline markup, what would start a list or a rule, and what would make a link of an address. */
const MARKUP = /[\\`*_[\]<>~|&#]|^[-+=]|(?<=^\d{1,9})[.)](?= |$)|:(?=\/\/)|(?<=www)\.|(?<=\S)@/;

/** What a chat app takes for a command, and lets people send with a tap. It is taken whole if it is a path. */
export const COMMAND = /(?<![\p{L}\p{N}_/<>])[.~]{0,2}\/\w(?:[\w/@-]|\.\w)*/u;
const COMMANDS_OR_MARKUP = new RegExp(`((?:${COMMAND.source})+)|${MARKUP.source}`, 'giu');

/** With nothing left in it that could break, overwrite or reorder a line. */
export const onOneLine = (text: string) => text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();

/** One line of plain text. A command in it becomes code, so that it does not pass for one that we offer. */
export const literal = (text: string) =>
  onOneLine(text).replace(COMMANDS_OR_MARKUP, (match, commands) => (commands ? inlineCode(match) : `\\${match}`));

export function inlineCode(text: string): string {
  const line = visible(text).replace(/\s+/g, (space) => (space.includes('\n') ? ' ' : space)) || ' ';
  const ticks = ticksAround(line, 1);
  // Markdown takes one space off each end, unless there are only spaces.
  const padding = /^[` ]|[` ]$/.test(line) && /[^ ]/.test(line) ? ' ' : '';
  return `${ticks}${padding}${line}${padding}${ticks}`;
}

export function codeBlock(text: string, language = ''): string {
  const fence = ticksAround(text, 3);
  return `${fence}${language.replace(/\W/g, '')}\n${visible(text)}\n${fence}`;
}

/** At most `maxChars` UTF-16 units, ending in an ellipsis if cut, and never in half a character. */
export function shorten(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

export const plural = (count: number, noun: string) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** The first few, as in `a, b and 3 more`. */
export const someOf = (items: string[], maxShown: number, show = (item: string) => item) =>
  items.slice(0, maxShown).map(show).join(', ') +
  (items.length > maxShown ? ` and ${items.length - maxShown} more` : '');
