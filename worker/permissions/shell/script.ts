// Reads shell text into every command that it could run, wherever that stands, and says whether that is all it does.
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word, type WordPart } from 'unbash';
import { HARMLESS_SETTING, unwrap } from './wrappers.ts';

/** Deep nesting takes the parser quadratic time, on the thread that every session shares. */
const MAX_OPENERS = 2000;
const MAX_WRAPPERS = 8;

export interface Argument {
  /** With quotes removed. Expansions stand as they were written. */
  text: string;
  /** Whether `text` is exactly what the program gets, as one word. */
  literal: boolean;
}

export interface SimpleCommand {
  words: Argument[];
  /** Whether it reads what the script gives it, by a pipe or a redirect. */
  fed: boolean;
}

export interface Script {
  /** With wrappers such as `timeout` and `bash -c` taken off. */
  commands: SimpleCommand[];
  /** What a wrapper that could not be read with certainty might run. Only deny rules look at these. */
  suspects: SimpleCommand[];
  writes: Argument[];
  reads: Argument[];
  /** Why it may do more than its commands say, if it may. */
  doubt?: string;
  /** Some of it could not be parsed, so there may be commands that were not found. */
  unread?: boolean;
}

/** Nothing else can be trusted: arithmetic, `[[`, indexes and most operators on variables can all run hidden code. */
const PLAIN_NODES = new Set<SyntaxNode['type']>([
  ...(['Script', 'Statement', 'AndOr', 'Pipeline', 'Time', 'Negation', 'Command', 'Redirected'] as const),
  ...(['Subshell', 'BraceGroup', 'CompoundList', 'If', 'Elif', 'While'] as const),
  ...([
    'Word',
    'Literal',
    'SingleQuoted',
    'DoubleQuoted',
    'AnsiCQuoted',
    'Glob',
    'BraceExpansion',
    'SimpleExpansion',
  ] as const),
  ...(['Redirect', 'FileDescriptor', 'HereString', 'HereDoc', 'HereDocDelimiter', 'HereDocBody'] as const),
]);

/** Bash joins such lines before it reads anything else, also in the middle of an operator or a delimiter. */
const joinsMidWord = (text: string) =>
  /\S\\\n/.test(text) || (text.includes('<<') && text.includes('\\\n', text.indexOf('<<')));

/** One that is never closed runs to the end of the text, so that the text is searched only once. */
const QUOTED_HERE_DOCUMENT = /<<-?\s*(['"])(\w+)\1[\s\S]*?(?:(\n\t*\2$)|(?![\s\S]))/gm;

/** Bash drops the first and uses the others as marks of its own, so it can end a here-document where the parser does not. */
const MARKS = ['\0', '\x01', '\x7f'];

export function readScript(text: string): Script {
  const script: Script = { commands: [], suspects: [], writes: [], reads: [] };
  readInto(script, text, false, 0);
  if (script.commands.length === 0) script.doubt ??= 'it has no command that I can see';
  return script;
}

function readInto(script: Script, text: string, fed: boolean, depth: number): void {
  if (MARKS.some((mark) => text.includes(mark))) giveUp(script);
  if (joinsMidWord(text)) script.doubt ??= 'it joins lines in the middle of a word';
  // Quoted here-documents are mostly files being written, full of brackets that the parser never looks at.
  const code = text.replace(QUOTED_HERE_DOCUMENT, (whole, _quote, _name, closing) => (closing ? '' : whole));
  try {
    if ((code.match(/[({[`]/g)?.length ?? 0) > MAX_OPENERS || depth > MAX_WRAPPERS) giveUp(script);
    else visit(parse(text), fed);
  } catch {
    giveUp(script);
  }

  function visit(node: SyntaxNode, isFed: boolean): void {
    if (node.type === 'Script' && node.errors?.length) giveUp(script);
    if (!isPlain(node)) script.doubt ??= 'it uses shell syntax that can hide a command';
    if (node.type === 'Redirect') noteRedirect(script, node);
    if (node.type === 'Command' && node.name)
      addCommand(script, { words: wordsOf(node, node.name), fed: isFed || hasInput(node) }, depth);
    if (node.type === 'Command' && !node.name && node.prefix.some(({ type }) => type === 'Assignment'))
      script.doubt ??= 'it sets a variable';

    const feedsAll =
      isFed ||
      (node.type === 'Redirected' && hasInput(node)) ||
      (node.type === 'ProcessSubstitution' && node.operator === '>');
    forEachChild(node, (child) => visit(child, feedsAll || (node.type === 'Pipeline' && child !== node.commands[0])));
  }
}

function giveUp(script: Script): void {
  script.doubt = 'I cannot parse it';
  script.unread = true;
}

function addCommand(script: Script, command: SimpleCommand, depth: number): void {
  const inner = depth > MAX_WRAPPERS ? undefined : unwrap(command.words);
  if (inner?.words) addCommand(script, { words: inner.words, fed: command.fed }, depth + 1);
  else if (inner?.script !== undefined) readInto(script, inner.script, command.fed, depth + 1);
  else addInnermost(script, command, inner, depth);
}

function addInnermost(script: Script, command: SimpleCommand, inner: ReturnType<typeof unwrap>, depth: number): void {
  script.commands.push(command);
  if (!command.words[0]?.literal) script.doubt ??= 'the name of a program is not written out';
  for (const words of inner?.perhapsWords ?? []) script.suspects.push({ words, fed: command.fed });
  for (const text of inner?.perhapsScripts ?? []) {
    const nested: Script = { commands: [], suspects: [], writes: [], reads: [] };
    readInto(nested, text, command.fed, depth + MAX_WRAPPERS / 2);
    script.suspects.push(...nested.commands, ...nested.suspects);
  }
}

function isPlain(node: SyntaxNode): boolean {
  if (node.type === 'Assignment') return HARMLESS_SETTING.test(node.text);
  if (node.type === 'ParameterExpansion') return /^\$\{\w+\}$/.test(node.text);
  if (node.type === 'CommandExpansion') return node.script !== undefined && node.text.startsWith('$(');
  if (node.type === 'ProcessSubstitution') return node.script !== undefined;
  // A loop over PATH would choose the programs, and one over a variable that tools read could choose their settings.
  if (node.type === 'For') return /^[a-z]{1,8}$/.test(node.name.text);
  return PLAIN_NODES.has(node.type);
}

const hasInput = ({ redirects }: Pick<Command, 'redirects'>) =>
  redirects.some(
    (redirect) =>
      redirect.operator.startsWith('<') && !(redirect.type === 'Redirect' && redirect.target?.text === '/dev/null'),
  );

function noteRedirect(script: Script, { operator, target }: Redirect): void {
  const text = target?.text ?? '';
  if (text === '/dev/null' || (operator.endsWith('&') && /^[012-]$/.test(text))) return;
  (operator === '<' ? script.reads : script.writes).push(target ? argumentOf(target) : { text, literal: false });
}

const wordsOf = ({ args }: Command, name: Word): Argument[] =>
  [name, ...args].map((word) => (word.type === 'Word' ? argumentOf(word) : { text: word.text, literal: false }));

/** Where bash may put a home folder in its place. */
const TILDE = /(^|[=:])~/;

const argumentOf = ({ text, value, parts = [] }: Word): Argument => ({
  text: value,
  literal: !TILDE.test(text) && parts.every(isLiteral),
});

const isLiteral = (part: WordPart): boolean =>
  part.type === 'DoubleQuoted' ? part.parts.every(isLiteral) : part.type === 'Literal' || part.type === 'SingleQuoted';
