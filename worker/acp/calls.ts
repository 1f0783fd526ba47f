// An agent's tool call in our words: what the log calls it, and what permissions go by.
import { relative, resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { singleQuoted } from '../../protocol/command-line.ts';
import type { ToolCall } from '../../protocol/events.ts';
import type { Turn } from '../engine.ts';
import { diffOf } from '../tools/change.ts';
import { locateToChange, locateToRead } from '../tools/files.ts';
import { type Access, cutLine, ToolError } from '../tools/tool.ts';

export interface Reading extends Pick<ToolCall, 'name' | 'input'> {
  /** One for each thing that it touches. */
  accesses: [Access, ...Access[]];
  activity: string;
  subject: string;
  /** There is too little detail for any rule to judge it. */
  vague?: boolean;
  /** Why it may not run, whatever the rules say. */
  fault?: string;
}

const TITLE_CHARS = 200;

const text = z.string().min(1).optional().catch(undefined);
/** The protocol leaves a tool's input to each agent. These are the spellings in use. */
const RawInput = z
  .object({
    command: z
      .union([z.string().min(1), z.array(z.string()).min(1).transform(joinWords)])
      .optional()
      .catch(undefined),
    url: z
      .url({ protocol: /^https?$/ })
      .optional()
      .catch(undefined),
    path: text,
    file_path: text,
    filePath: text,
    filepath: text,
    diff: text,
    cwd: text,
    workdir: text,
    dir_path: text,
    replace_all: z.boolean().optional().catch(undefined),
  })
  .catch({});

function joinWords(words: string[]): string {
  const [shell = '', flag = '', script] = words;
  if (words.length === 3 && script && /^((\/usr)?\/bin\/)?(ba|z)?sh$/.test(shell) && /^-l?c$/.test(flag)) return script;
  return words.map((word) => (/^[\w./:@-]+$/.test(word) ? word : singleQuoted(word))).join(' ');
}

/** An update holds only what has changed. */
export const merged = (known: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate => ({
  ...known,
  ...Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null && value !== undefined)),
  toolCallId: update.toolCallId,
});

export async function readCall(turn: Turn, agentName: string, call: ToolCallUpdate): Promise<Reading> {
  try {
    return (await readKnown(turn, call)) ?? readVague(agentName, call);
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return { ...readVague(agentName, call), fault: error.message };
  }
}

async function readKnown(turn: Turn, { kind, rawInput, content, locations }: ToolCallUpdate) {
  const { command, url, diff, cwd, workdir, dir_path, replace_all, ...named } = RawInput.parse(rawInput);
  const diffs = content?.filter((each) => each.type === 'diff') ?? [];
  const given = [...new Set([...Object.values(named), ...[...diffs, ...(locations ?? [])].map(({ path }) => path)])];
  const paths = given.filter((path) => path !== undefined);
  const of = (name: string, verb: string, subject: string, input: Reading['input'], [first, ...rest]: Access[]) =>
    first && ({ name, input, subject, activity: `${verb} ${subject}`, accesses: [first, ...rest] } satisfies Reading);

  if (kind === 'execute' && command) {
    const line = await runIn(turn, cwd ?? workdir ?? dir_path, command);
    return of('bash', 'Running', line, { command: line }, [{ kind: 'shell', command: line }]);
  }
  if (kind === 'fetch' && url) return of('web_fetch', 'Fetching', url, { url }, [{ kind: 'fetch', url }]);
  if (kind === 'read') {
    const places = await Promise.all(paths.map((path) => locateToRead(turn, path)));
    const path = [...new Set(places.map((place) => place.path))].join(', ');
    const accesses = places.map(({ path }): Access => ({ kind: 'read', path }));
    return of('read', 'Reading', path, { path }, accesses);
  }
  if (kind !== 'edit' && kind !== 'delete') return undefined;

  const inRepo = async (path: string) => (await locateToChange(turn, path)).path;
  const files = [...new Set(await Promise.all(paths.map(inRepo)))];
  const patches = await Promise.all(
    diffs.map(async ({ path, oldText, newText }) => diffOf(await inRepo(path), oldText ?? undefined, newText)),
  );
  if (replace_all && patches.length > 0) patches.push('The same change is made wherever that text occurs.');
  const change = patches.join('\n') || diff || `${kind} ${JSON.stringify(rawInput ?? files, null, 2)}`;
  const accesses = files.map((path): Access => ({ kind: 'edit', path, diff: () => change }));
  return of('edit', 'Editing', files.join(', '), { path: files.join(', '), diff: change }, accesses);
}

/** The same words do something else in another folder, so rules, cards and grants go by both. */
async function runIn(turn: Turn, folder: string | undefined, command: string): Promise<string> {
  if (!folder) return command;
  const root = await turn.workspace.root();
  const path = resolve(root, folder);
  return path === root
    ? command
    : `${joinWords(['cd', path.startsWith(`${root}/`) ? relative(root, path) : path])} && ${command}`;
}

function readVague(agentName: string, { kind, title, rawInput, locations }: ToolCallUpdate): Reading {
  const name = kind ?? 'other';
  const subject = cutLine(title || 'a step that it does not describe', TITLE_CHARS);
  const input = { title: subject, input: rawInput, paths: locations?.map(({ path }) => path) };
  const access: Access = { kind: 'mcp', server: agentName, tool: name, input };
  return { name, input, subject, activity: subject, accesses: [access], vague: true };
}

export function outputOf({ content, rawOutput }: ToolCallUpdate): string {
  const said = content?.flatMap((each) =>
    each.type === 'content' && each.content.type === 'text' ? each.content.text : [],
  );
  const raw = typeof rawOutput === 'string' ? rawOutput : JSON.stringify(rawOutput);
  return said?.join('\n') || raw || '(no output)';
}
