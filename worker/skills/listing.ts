// Lists of skills, for the model and for people.
import type { SkillList } from '../../protocol/api/team/extensions.ts';
import type { Report } from '../../protocol/frames.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import { noticeReport } from '../extension.ts';
import type { Skill } from './skill.ts';

const INDEX_CHARS = 6000;
const NAMES_CHARS = 2000;
const PROBLEMS_SHOWN = 5;
const DESCRIPTION_CHARS = 300;

export const entryOf = ({ name, description, whenToUse }: Skill) =>
  `- ${name}: ${shorten([description, whenToUse].filter(Boolean).join(' Use when: '), DESCRIPTION_CHARS)}`;

/** Past the budget, skills are only named. */
export function indexOf(skills: Skill[]): string[] {
  if (skills.length === 0) return [];
  let chars = 0;
  const described = skills.map(entryOf).filter((entry) => {
    chars += entry.length + 1;
    return chars <= INDEX_CHARS;
  });
  const named = skills.slice(described.length).map(({ name }) => name);
  const rest = named.length > 0 ? [`Also: ${shorten(named.join(', '), NAMES_CHARS)}`] : [];
  return [['# Skills', 'When one fits the task, load it with the skill tool first.', ...described, ...rest].join('\n')];
}

function headingOf({ origin: { kind, name } }: Skill): string {
  if (kind === 'plugin') return `From the plugin ${literal(name)}`;
  return { repo: 'From this repo', worker: 'From the worker', bundled: 'Built in' }[kind];
}

export function reportOf(skills: Skill[], problems: string[]): Report {
  const lineOf = ({ name, forPeople, description }: Skill) =>
    `${forPeople ? `/${literal(name)}` : `${inlineCode(name)} (only I use it)`} – ${literal(shorten(description, 100))}`;
  const groups = [...new Set(skills.map(headingOf))].map((heading) =>
    [`**${heading}**`, ...skills.filter((skill) => headingOf(skill) === heading).map(lineOf)].join('\n'),
  );
  const warnings = problems.slice(0, PROBLEMS_SHOWN).map((problem) => `⚠️ ${problem}`);
  const more = problems.length > PROBLEMS_SHOWN ? [`${problems.length - PROBLEMS_SHOWN} more need mending.`] : [];
  const advice = 'To add one, commit `.patchbay/skills/NAME/SKILL.md` and start a /new session.';
  return noticeReport([...groups, ...warnings, ...more, advice].join('\n\n'));
}

/** The same as data, for the API. */
export function findingsOf(skills: Skill[], problems: string[]): Report {
  const items = skills.map(({ name, description, origin, forPeople, forModel }) => ({
    name,
    forPeople,
    forModel,
    description: shorten(description, DESCRIPTION_CHARS),
    origin: { kind: origin.kind, name: origin.name },
  }));
  return { messages: [], value: { items, problems } satisfies SkillList };
}
