import { z } from 'zod';
import { inspectionIn } from '../../protocol/api/team/extensions.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Turn } from '../engine.ts';
import type { Extension, Parts, TurnCommand } from '../extension.ts';
import { pathMatcher } from '../permissions/paths.ts';
import { State, warnOnce } from '../state.ts';
import { defineTool, ToolError } from '../tools/tool.ts';
import { activeSkills } from './active.ts';
import { allows } from './allows.ts';
import { Catalog, fullNameOf } from './catalog.ts';
import { entryOf, findingsOf, indexOf, reportOf } from './listing.ts';
import { loadSkill } from './load.ts';
import type { Skill } from './skill.ts';

const MAX_ADVERTISED = 50;
const MAX_WARNINGS = 3;

/** Skills with `paths` that the model has been told of. */
const OFFERED = new State('skill offered', z.literal(true));

const namesOf = (skill: Skill) => [...new Set([skill.name, fullNameOf(skill)])];

export function skills({ agent, home }: Parts): Extension {
  const catalog = new Catalog(home);

  async function skillsOf(turn: Turn): Promise<Skill[]> {
    catalog.refresh();
    const { skills, problems } = await catalog.of(turn);
    for (const problem of problems.slice(0, MAX_WARNINGS)) warnOnce(turn, problem);
    if (problems.length > MAX_WARNINGS) warnOnce(turn, 'More skills need mending. /skills names them.');
    return skills;
  }

  const tool = defineTool({
    name: 'skill',
    description: "Load a skill's instructions, then follow them.",
    input: z.object({
      name: z.string(),
      arguments: z.string().optional(),
    }),
    async prepare({ name, arguments: argument = '' }, turn, call) {
      const all = await skillsOf(turn);
      const skill = all.find((each) => namesOf(each).includes(name.toLowerCase().replace(/^\//, '')));
      if (!skill) {
        const usable = all.flatMap((each) => (each.forModel ? each.name : []));
        throw new ToolError(`There is no skill named ${name}. Use one of: ${usable.join(', ')}.`);
      }
      if (!skill.forModel) throw new ToolError(`Only a person can start this skill, with /${skill.name}.`);
      return {
        access: { kind: 'session' },
        activity: `Loading the ${skill.name} skill`,
        run: () => loadSkill(agent, turn, skill, argument, call.id),
      };
    },
  });

  const commandsOf = (skill: Skill) =>
    namesOf(skill).map(
      (name): TurnCommand => ({
        name,
        async run(turn, argument, { inputId }) {
          const instructions = await loadSkill(agent, turn, skill, argument, `input ${inputId}`);
          return `${`/${name} ${argument}`.trim()}\n\nThat command loaded this skill. Follow it.\n${instructions}`;
        },
      }),
    );

  return {
    advertised: catalog.common
      .filter(({ forPeople }) => forPeople)
      .slice(0, MAX_ADVERTISED)
      .map(({ name, description }) => ({ name, summary: shorten(description, 100) })),
    tools: () => [tool],
    commands: async (turn) => (await skillsOf(turn)).filter(({ forPeople }) => forPeople).flatMap(commandsOf),

    async prompt(turn) {
      if (turn.profile.textOnly || turn.subagent?.mayUse(tool) === false) return [];
      const isRelevant = ({ name, paths }: Skill) => paths.length === 0 || OFFERED.get(turn, name);
      return indexOf((await skillsOf(turn)).filter((skill) => skill.forModel && isRelevant(skill)));
    },

    errands: {
      async skills(visit, argument) {
        catalog.refresh();
        const { skills, problems } = await catalog.of(visit);
        return (inspectionIn(argument) ? findingsOf : reportOf)(skills, problems);
      },
    },

    beforeCall(turn, _call, access) {
      const skill = activeSkills(turn).find(
        ({ allowedTools }) => allowedTools.length > 0 && allows(allowedTools, access),
      );
      return skill && { allowedBy: `the ${skill.name} skill` };
    },

    async afterCall(turn, _call, { outcome }, access) {
      const path = outcome === 'ok' && access && 'path' in access ? access.path : undefined;
      if (!path) return;
      const coversPath = (subject: string) => pathMatcher({ subject }, { restricts: false })(path);
      for (const skill of (await catalog.of(turn)).skills) {
        if (!skill.forModel || !skill.paths.some(coversPath) || OFFERED.get(turn, skill.name)) continue;
        OFFERED.set(turn, true, skill.name);
        turn.record({ type: 'notice', model: `A skill applies to ${path}. Load it if it fits.\n${entryOf(skill)}` });
      }
    },
  };
}
