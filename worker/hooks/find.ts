// Gathers the hooks that count for a session: the worker's, a trusted repo's, the plugins' and the loaded skills'.
import { join } from 'node:path';
import picomatch from 'picomatch';
import { z } from 'zod';
import { isTurn, type Visit } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { timeLimited } from '../globs.ts';
import { type ActiveSkill, activeSkills } from '../skills/active.ts';
import { sourceOf } from '../skills/folders.ts';
import { sourcesOf } from '../sources/index.ts';
import { describeFault, readJson } from '../sources/read.ts';
import { HOW_TO_TRUST, placeOf, type Source } from '../sources/source.ts';
import { warnOnce } from '../state.ts';
import { type HookSpec, parseHooks, regExpOf } from './config.ts';

export type Hook = HookSpec & {
  /** Names the file that it is written in, in Markdown. */
  place: string;
  inRepo?: boolean;
  /** Where its scripts are. */
  folder(): Promise<string>;
  /** Within that folder. */
  skillFolder?: string;
};

interface Found {
  hooks: Hook[];
  problems: string[];
}

const hookFile = (unwrap: (file: Record<string, unknown>) => unknown) =>
  z.record(z.string(), z.unknown(), 'expected an object').transform((file) => parseHooks(unwrap(file)));

const FILES = {
  repo: { path: '.patchbay/settings.json', schema: hookFile(({ hooks }) => hooks) },
  plugin: { path: 'hooks/hooks.json', schema: hookFile(({ hooks, description, $schema, ...bare }) => hooks ?? bare) },
};

function locate({ specs, faults }: ReturnType<typeof parseHooks>, origin: Omit<Hook, keyof HookSpec>): Found {
  const problems = faults.map(
    ({ path, message }) =>
      `I am leaving out a hook in ${origin.place}. ${describeFault({ path: ['hooks', ...path], message })}.`,
  );
  return { hooks: specs.map((spec) => ({ ...spec, ...origin })), problems };
}

export async function hooksIn(source: Source): Promise<Found> {
  const { path, schema } = FILES[source.kind];
  const { value, problem } = (await readJson(source, path, schema)) ?? {};
  if (!value) return { hooks: [], problems: problem ? [problem] : [] };
  if (!source.trusted && value.specs.length + value.faults.length > 0)
    return { hooks: [], problems: [`I am not running this repo’s hooks. ${HOW_TO_TRUST}`] };
  return locate(value, { place: placeOf(source, path), inRepo: source.kind === 'repo', folder: source.folder });
}

async function hooksOfSkill(visit: Visit, { hooks, origin }: ActiveSkill): Promise<Found> {
  const source = await sourceOf(visit, origin);
  return locate(parseHooks(hooks), {
    place: origin.place,
    inRepo: origin.kind === 'repo',
    folder: source?.folder ?? (async () => origin.folder),
    skillFolder: source && origin.folder,
  });
}

export async function hooksOf({ config, home }: Parts, visit: Visit): Promise<Hook[]> {
  const skills = isTurn(visit) ? activeSkills(visit).filter(({ hooks }) => hooks) : [];
  const found = await Promise.all([
    locate(
      { specs: config.hooks, faults: [] },
      { place: 'the worker’s configuration', folder: async () => join(home, 'hooks') },
    ),
    ...(await sourcesOf(visit)).map(hooksIn),
    ...skills.map((skill) => hooksOfSkill(visit, skill)),
  ]);
  if (isTurn(visit)) for (const problem of found.flatMap(({ problems }) => problems)) warnOnce(visit, problem);
  return found.flatMap(({ hooks }) => hooks);
}

/** `names` are the ways to spell what happened. A file may be matched by a glob too. */
export function matches({ matcher, event }: HookSpec, names: string[] | undefined): boolean {
  if (!names || !matcher || matcher === '*') return true;
  const alternatives = matcher.split(event === 'FileChanged' ? /\s*\|\s*/ : /\s*[|,]\s*/).filter(Boolean);
  if (event === 'FileChanged' && names.some(timeLimited(alternatives, picomatch(alternatives, { dot: true }))))
    return true;
  const isList = event === 'FileChanged' ? !/[\\^$]|\.[*+]/.test(matcher) : /^[\w\s|,-]+$/.test(matcher);
  return names.some((name) =>
    isList ? alternatives.some((each) => each.toLowerCase() === name.toLowerCase()) : regExpOf(matcher)?.test(name),
  );
}
