// Finds the skills that a session has.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { inlineCode } from '../../protocol/markdown.ts';
import type { Visit } from '../engine.ts';
import { sourcesOf } from '../sources/index.ts';
import { type Reading, unreadable } from '../sources/read.ts';
import { placeOf, type Source } from '../sources/source.ts';
import { type Origin, readSkill, type Skill } from './skill.ts';

const FOLDERS = { repo: ['.patchbay/skills', '.agents/skills', '.claude/skills'], plugin: ['skills'] };
const SKILLS_PER_FOLDER = 200;

const isSkillFile = (name: string) => name.toLowerCase() === 'skill.md';

export class Catalog {
  readonly #ownFolder: string;
  readonly #bundled: Reading<Skill>[];
  #own: Reading<Skill>[] = [];

  constructor(home: string) {
    const dist = dirname(createRequire(import.meta.url).resolve('#dist/patchbay.js'));
    this.#ownFolder = join(home, 'skills');
    this.#bundled = skillsOnDisk('bundled', join(dist, 'skills'));
    this.refresh();
  }

  /** Reads the worker's own folder again. All else is pinned to a commit. */
  refresh(): void {
    this.#own = skillsOnDisk('worker', this.#ownFolder);
  }

  /** Those that every session has. */
  get common(): Skill[] {
    return settleNames([...this.#own, ...this.#bundled]);
  }

  async of(visit: Visit): Promise<{ skills: Skill[]; problems: string[] }> {
    const committed = await Promise.all((await sourcesOf(visit)).map(skillsIn));
    const readings = [...committed.flat(), ...this.#own, ...this.#bundled];
    return { skills: settleNames(readings), problems: readings.flatMap(({ problem }) => problem ?? []) };
  }
}

/** The first to claim a name keeps it. A plugin's skill that loses is still there as `plugin:skill`. */
function settleNames(readings: Reading<Skill>[]): Skill[] {
  const named = new Map<string, Skill>();
  for (const skill of readings.flatMap(({ value }) => value ?? [])) {
    const name = named.has(skill.name) ? fullNameOf(skill) : skill.name;
    if (!named.has(name)) named.set(name, { ...skill, name });
  }
  return [...named.values()];
}

export const fullNameOf = ({ name, origin }: Skill) =>
  origin.kind === 'plugin' && !name.includes(':') ? `${origin.name.toLowerCase().replaceAll('.', '-')}:${name}` : name;

export function skillsIn(source: Source): Promise<Reading<Skill>[]> {
  return source.files.derive(`skills of ${source.kind} ${source.name}`, async (files) => {
    const readings: Reading<Skill>[] = [];
    for (const parent of FOLDERS[source.kind]) {
      const names = await files.namesIn(parent);
      const found = await Promise.all(names.slice(0, SKILLS_PER_FOLDER).map((name) => skillAt(source, parent, name)));
      readings.push(...found.flatMap((reading) => reading ?? []));
      if (names.length > SKILLS_PER_FOLDER)
        readings.push({ problem: `I read only the first ${SKILLS_PER_FOLDER} skills in ${placeOf(source, parent)}.` });
    }
    return readings;
  });
}

async function skillAt(source: Source, parent: string, folderName: string): Promise<Reading<Skill> | undefined> {
  const { kind, name, files } = source;
  const folder = `${parent}/${folderName}`;
  const place = placeOf(source, `${folder}/SKILL.md`);
  const otherwiseSpelled = async () => {
    const file = (await files.namesIn(folder)).find(isSkillFile);
    return file && files.text(`${folder}/${file}`);
  };
  try {
    const text = (await files.text(`${folder}/SKILL.md`)) ?? (await otherwiseSpelled());
    return readSkill(text, folderName, { kind, name, folder, place });
  } catch (error) {
    return unreadable(place, error);
  }
}

function skillsOnDisk(kind: Origin['kind'], parent: string): Reading<Skill>[] {
  const namesIn = (folder: string) => (existsSync(`${folder}/.`) ? readdirSync(folder).sort() : []);
  return namesIn(parent).flatMap((folderName) => {
    const folder = join(parent, folderName);
    const place = `${inlineCode(`skills/${folderName}/SKILL.md`)} on the worker`;
    try {
      const file = namesIn(folder).find(isSkillFile);
      const text = file && readFileSync(join(folder, file), 'utf8');
      return readSkill(text, folderName, { kind, name: '', folder, place }) ?? [];
    } catch (error) {
      return unreadable(place, error);
    }
  });
}
