// One SKILL.md, read.
import { z } from 'zod';
import { inlineCode } from '../../protocol/markdown.ts';
import { flag } from '../../protocol/settings.ts';
import { looseFields, type Reading, readFrontmatter } from '../sources/read.ts';

const MAX_BODY_CHARS = 100_000;
const COMMAND_NAME = /^[a-z][\w-]{0,39}$/;

/** Where a skill's folder is: inside a repo or a plugin, or on the worker's disk. */
export const Origin = z.object({
  kind: z.enum(['repo', 'plugin', 'worker', 'bundled']),
  /** Of the repo or the plugin. */
  name: z.string(),
  folder: z.string(),
  /** Names the file, in Markdown. */
  place: z.string(),
});
export type Origin = z.infer<typeof Origin>;

const text = z
  .union([z.string(), z.number().transform(String)], 'expected text; put it in quotes')
  .transform((value) => value.replace(/\s+/g, ' ').trim());

/** Commas and spaces divide a list, except inside `Bash(git log:*)` and `*.{ts,tsx}`. */
const ITEM = /(?:[^\s,({]|\((?:[^()]|\([^()]*\))*\)|\{[^{}]*\})+/g;
const splitList = (line: string) =>
  (line.replace(/^\s*\[(.*)\]\s*$/, '$1').match(ITEM) ?? []).map((item) => item.replace(/^["“‘']|["”’']$/g, ''));

const list = z.union(
  [z.string().max(5000).transform(splitList), z.array(z.string())],
  'expected a list, or one line with commas',
);

const Frontmatter = looseFields({
  description: text.optional(),
  when_to_use: text.optional(),
  'allowed-tools': list.default([]),
  'user-invocable': flag.default(true),
  'disable-model-invocation': flag.default(false),
  model: text.optional(),
  paths: list.default([]),
  /** Checked by whoever runs them. */
  hooks: z.unknown().optional(),
});

export interface Skill {
  name: string;
  origin: Origin;
  description: string;
  whenToUse?: string;
  allowedTools: string[];
  forPeople: boolean;
  forModel: boolean;
  model?: string;
  /** If there are any, the model hears of the skill only once it touches a file that matches. */
  paths: string[];
  hooks?: unknown;
  body: string;
}

/** A skill is named after its folder. Nothing, if there is no file. */
export function readSkill(file: string | undefined, folderName: string, origin: Origin): Reading<Skill> | undefined {
  const reading = readFrontmatter(file, Frontmatter, origin.place);
  if (!reading?.value) return reading;
  const { body, ...fields } = reading.value;
  const name = folderName.toLowerCase().replace(/[\s.]+/g, '-');
  const leftOut = (cause: string) => ({ problem: `I am leaving out ${origin.place}: ${cause}` });
  if (!COMMAND_NAME.test(name))
    return leftOut(
      `${inlineCode(folderName)} cannot be a command. Rename the folder: a letter, then up to 39 letters, digits or dashes.`,
    );
  if (!body) return leftOut('it has no instructions. Write them below the frontmatter.');
  if (body.length > MAX_BODY_CHARS)
    return leftOut('it is over 100,000 characters. Move the detail into other files in its folder.');
  return {
    value: {
      name,
      origin,
      description: fields.description || (body.split('\n', 1)[0] ?? '').replace(/^#+\s*/, ''),
      whenToUse: fields.when_to_use,
      allowedTools: fields['allowed-tools'],
      forPeople: fields['user-invocable'],
      forModel: !fields['disable-model-invocation'],
      model: fields.model,
      paths: fields.paths.filter(Boolean),
      hooks: fields.hooks,
      body,
    },
  };
}
