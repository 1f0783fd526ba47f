// What the skills that a turn has loaded bring with them, until that turn ends.
import { z } from 'zod';
import { rootOf, type Turn, type Visit } from '../engine.ts';
import { State, thisTurn } from '../state.ts';
import { Origin } from './skill.ts';

const ActiveSkill = z.object({
  name: z.string(),
  origin: Origin,
  allowedTools: z.array(z.string()),
  hooks: z.unknown().optional(),
});
export type ActiveSkill = z.infer<typeof ActiveSkill>;

const ACTIVE = new State('skills', z.array(ActiveSkill));

export function activate(turn: Turn, skill: ActiveSkill): void {
  const root = rootOf(turn);
  const others = (ACTIVE.get(thisTurn(root)) ?? []).filter(({ name }) => name !== skill.name);
  ACTIVE.set(root, [...others, skill]);
}

export const isTrusted = ({ policy }: Visit, { kind }: Origin) => kind !== 'repo' || policy.trusted;

/** In the order that they were loaded, less whatever an untrusted repo may not say. */
export function activeSkills(turn: Turn): ActiveSkill[] {
  return (ACTIVE.get(thisTurn(rootOf(turn))) ?? []).map((skill) =>
    isTrusted(turn, skill.origin) ? skill : { ...skill, allowedTools: [], hooks: undefined },
  );
}
