// Fills in a skill's text. Commands are found before anything is filled in, so no argument can add one.
import { singleQuoted } from '../../protocol/command-line.ts';

const INLINE_SHELL = /^```![ \t]*\n([\s\S]*?)\n```[ \t]*$|(?<=^|[\s(:=])!`([^`\n]+)`/gm;
const VARIABLE =
  /\$(?:\{(ARGUMENTS|(?:CLAUDE|PATCHBAY)_[A-Z_]+)\}|(ARGUMENTS(?:\[\d+\]|\b)|(?:CLAUDE|PATCHBAY)_[A-Z_]+\b))/g;
/** Words that mean nothing to a shell, however they are quoted. */
const PLAIN_WORDS = /^[\w@+:,./ -]*$/;

export type Piece = { text: string } | { command: string };

export interface Values {
  argument: string;
  /** By name without its prefix, such as `SKILL_DIR`. */
  variables: Record<string, string | undefined>;
}

export function fillIn(body: string, values: Values): Piece[] {
  const pieces: Piece[] = [];
  let end = 0;
  for (const { 0: whole, 1: block, 2: inline, index } of body.matchAll(INLINE_SHELL)) {
    pieces.push({ text: inText(body.slice(end, index), values) }, { command: inShell(block ?? inline ?? '', values) });
    end = index + whole.length;
  }
  const unused = values.argument && !/\$\{?ARGUMENTS\b/.test(body) ? `\n\nArguments: ${values.argument}` : '';
  return [...pieces, { text: inText(body.slice(end), values) + unused }];
}

function lookUp(name: string, { argument, variables }: Values): string | undefined {
  if (name === 'ARGUMENTS') return argument;
  const position = name.match(/^ARGUMENTS\[(\d+)\]$/)?.[1];
  return position ? (argument.split(/\s+/)[Number(position)] ?? '') : variables[name.replace(/^[A-Z]+_/, '')];
}

const inText = (text: string, values: Values) =>
  text.replace(VARIABLE, (whole, braced, bare) => lookUp(braced ?? bare, values) ?? whole);

/** Plain words go in as they are, so that rules can match the command. Anything else travels in a variable. */
function inShell(command: string, values: Values): string {
  const assignments = new Set<string>();
  const filled = command.replace(VARIABLE, (whole, braced, bare) => {
    const name: string = braced ?? bare;
    const value = lookUp(name, values);
    if (value === undefined || PLAIN_WORDS.test(value)) return value ?? whole;
    const variable = name.replace('[', '_').replace(']', '');
    assignments.add(`${variable}=${singleQuoted(value)}`);
    return `\${${variable}}`;
  });
  return [...assignments, filled].join('\n');
}
