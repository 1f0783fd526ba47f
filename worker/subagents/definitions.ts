// The kinds of subagent: two built in, and those that a repo or a plugin defines in Markdown.
import { z } from 'zod';
import { shorten } from '../../protocol/markdown.ts';
import { ModelName } from '../../protocol/profiles.ts';
import { listOf, wholeNumber } from '../../protocol/settings.ts';
import { rootOf, type Turn } from '../engine.ts';
import { sourcesOf } from '../sources/index.ts';
import { looseFields, type Reading, readFrontmatter, unreadable } from '../sources/read.ts';
import { placeOf, type Source } from '../sources/source.ts';
import { warnOnce } from '../state.ts';
import { ToolError } from '../tools/tool.ts';

export interface Definition {
  name: string;
  description: string;
  instructions: string;
  /** Without a list, all of its parent's. A list only ever narrows: each call is still judged. */
  tools?: string[];
  disallowedTools?: string[];
  model?: string;
  maxSteps: number;
}

const MAX_STEPS = 50;
const MAX_DEFINITIONS = 30;
const FOLDERS = { repo: ['.patchbay/agents', '.claude/agents'], plugin: ['agents'] };

const BUILT_IN: Definition[] = [
  { name: 'general', description: 'any job', instructions: '', maxSteps: MAX_STEPS },
  {
    name: 'explore',
    description: 'finds things in the code, and only reads',
    instructions: 'Search widely, read what matters, and report with paths and line numbers.',
    tools: ['read', 'grep', 'glob'],
    maxSteps: MAX_STEPS,
  },
];

const Frontmatter = looseFields({
  name: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'use letters, digits and dashes')
    .optional(),
  description: z.string('say in a line what it is for').min(1),
  tools: listOf(z.string()).optional(),
  disallowedTools: listOf(z.string()).optional(),
  // Names such as `inherit` or `sonnet` mean the parent's model here.
  model: ModelName.optional().catch(undefined),
  maxSteps: wholeNumber(1, 500).default(MAX_STEPS),
});

export function agentsIn(source: Source): Promise<Reading<Definition>[]> {
  return source.files.derive(`agents of ${source.kind} ${source.name}`, async (files) => {
    const readings: Reading<Definition>[] = [];
    for (const folder of FOLDERS[source.kind])
      for (const file of (await files.namesIn(folder)).filter((name) => /(?<!^readme)\.md$/i.test(name))) {
        const place = placeOf(source, `${folder}/${file}`);
        const reading = await files.text(`${folder}/${file}`).then(
          (text) => readDefinition(text, file, place),
          (error) => unreadable(place, error),
        );
        if (reading) readings.push(reading);
      }
    return readings;
  });
}

function readDefinition(text: string | undefined, file: string, place: string): Reading<Definition> | undefined {
  const reading = readFrontmatter(text, Frontmatter, place);
  if (!reading?.value) return reading;
  const { name = file.slice(0, -'.md'.length), description, body, ...limits } = reading.value;
  const line = shorten(description.replace(/\s+/g, ' '), 200);
  return { value: { ...limits, name: name.toLowerCase(), description: line, instructions: body } };
}

export async function definitionsOf(turn: Turn): Promise<Definition[]> {
  const found = new Map<string, Definition>();
  for (const { value, problem } of (await Promise.all((await sourcesOf(turn)).map(agentsIn))).flat()) {
    if (problem) warnOnce(turn, problem);
    if (!value || found.has(value.name)) continue;
    if (found.size < MAX_DEFINITIONS) found.set(value.name, value);
    else warnOnce(turn, `I use only the first ${MAX_DEFINITIONS} kinds of subagent. Remove some to use the rest.`);
  }
  return [...BUILT_IN.filter(({ name }) => !found.has(name)), ...found.values()];
}

export async function definitionNamed(turn: Turn, name: string): Promise<Definition> {
  const all = await definitionsOf(rootOf(turn));
  const definition = all.find((each) => each.name === name.toLowerCase());
  if (!definition)
    throw new ToolError(
      `There is no kind of subagent named ${name}. Use one of: ${all.map((each) => each.name).join(', ')}.`,
    );
  return definition;
}
