// A repo's instruction files and rules, as they are in the commit that the session began from.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { z } from 'zod';
import { messageOf } from '../../base/log.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { timeLimited } from '../globs.ts';
import { readFrontmatter } from '../sources/read.ts';
import type { CommitFiles } from '../workspace/commit-files.ts';

export interface Instruction {
  path: string;
  text: string;
}

interface Rule {
  /** Its own text, and then what it imports. */
  instructions: Instruction[];
  /** Without this, it holds everywhere. */
  appliesTo?(path: string): boolean;
}

const INSTRUCTION_FILE = /^(AGENTS|CLAUDE)\.md$/i;
const RULES_FOLDER = '.patchbay/rules';
const MAX_RULE_ENTRIES = 100;
const MAX_IMPORTS = 30;

const CODE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\1|$(?![\s\S]))|`[^`\n]*`|<!--[\s\S]*?(?:-->|$(?![\s\S]))/gm;
const IMPORT = /(?<=^|[\s([*_"'“‘])@((?:\\ |[^\s,;!?()[\]*"'“”‘’<>]){1,300})/gm;

/** The paths that a text names with `@`, outside code, each as it may have been meant. */
export function importsIn({ path, text }: Instruction): string[] {
  const named = [...text.replace(CODE, ' ').matchAll(IMPORT)].map(([, target = '']) =>
    target
      .replaceAll('\\ ', ' ')
      .replaceAll('\\', '/')
      .replace(/#.*|[.:_]+$/, ''),
  );
  const fromHere = (target: string) => (target.startsWith('/') ? [] : posix.join(posix.dirname(path), target));
  const fromRoot = (target: string) => (/^\.\.?\//.test(target) ? [] : posix.join('.', target));
  const meanings = named.filter(Boolean).map((target) => [fromHere(target), fromRoot(target)].flat());
  return [...new Set(meanings.flat())].filter((each) => !each.startsWith('..'));
}

/** Nothing, for what is missing, empty or not text. */
async function read(files: CommitFiles, path: string): Promise<Instruction[]> {
  const text = await files.text(path).catch((error) => {
    if (!/printed more than/.test(messageOf(error))) throw error;
    return `[This file is over 1 MB. Read what you need of it.]`;
  });
  return text?.trim() && !text.includes('\0') ? [{ path, text: text.trim() }] : [];
}

/** An `@name` that is no file, such as a package or a person, is just text. */
async function withImports(files: CommitFiles, first: Instruction[]): Promise<Instruction[]> {
  const all = [...first];
  const tried = new Set(first.map(({ path }) => path));
  for (const instruction of all) {
    for (const path of importsIn(instruction)) {
      if (tried.has(path) || all.length >= first.length + MAX_IMPORTS || tried.size > 10 * MAX_IMPORTS) continue;
      tried.add(path);
      all.push(...(await read(files, path)));
    }
  }
  return all;
}

/** A folder's own AGENTS.md and CLAUDE.md, with what they import. The root is the empty string. */
export const instructionsIn = (files: CommitFiles, folder: string) =>
  files.derive(`instructions ${folder}`, async () => {
    const names = (await files.namesIn(folder)).filter((name) => INSTRUCTION_FILE.test(name));
    const own = await Promise.all(names.map((name) => read(files, posix.join(folder, name))));
    return withImports(files, own.flat());
  });

/** A list, or one string with commas outside braces. */
const Globs = z
  .union([z.array(z.string()), z.string().transform((text) => text.split(/,(?![^{]*\})/))], 'expected a list of globs')
  .transform((globs) => globs.flatMap((glob) => glob.trim().replace(/^\.?\//, '') || []))
  .nullish();
const RuleFields = z.object({ paths: Globs });

/** `problems` are Markdown, for the chat. */
export const rulesOf = (files: CommitFiles) =>
  files.derive(rulesOf, async () => {
    const rules: Rule[] = [];
    const problems: string[] = [];
    const entries = (await files.namesIn('.patchbay')).includes('rules') ? [RULES_FOLDER] : [];
    for (const [index, path] of entries.entries()) {
      if (index > MAX_RULE_ENTRIES) {
        problems.push(`I read only ${MAX_RULE_ENTRIES} entries of ${inlineCode(RULES_FOLDER)}. Merge some of them.`);
        break;
      }
      const isMarkdown = /\.(md|mdc|markdown|txt)$/i.test(path);
      if (!isMarkdown) entries.push(...(await files.namesIn(path)).map((name) => `${path}/${name}`));
      const [file] = isMarkdown || path === RULES_FOLDER ? await read(files, path) : [];
      const { value, problem } = readFrontmatter(file?.text, RuleFields, inlineCode(path)) ?? {};
      if (problem) problems.push(problem);
      if (value?.body)
        rules.push({
          instructions: await withImports(files, [{ path, text: value.body }]),
          appliesTo: value.paths?.length ? matcherOf(value.paths) : undefined,
        });
    }
    return { rules, problems };
  });

/** As in `.gitignore`, a glob with no slash matches at any depth, and a folder covers what is in it. */
function matcherOf(globs: string[]): (path: string) => boolean {
  const spellings = (glob: string) => {
    const anchored = glob.includes('/') ? glob.replace(/\/$/, '') : `**/${glob}`;
    return [anchored, `${anchored}/**`];
  };
  const wanted = globs.filter((glob) => !glob.startsWith('!')).flatMap(spellings);
  const ignore = globs.flatMap((glob) => (glob.startsWith('!') ? spellings(glob.slice(1)) : []));
  return timeLimited(globs, picomatch(wanted.length > 0 ? wanted : '**', { dot: true, ignore }));
}
