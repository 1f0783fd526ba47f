// Admins' permission rules, for chat and the API alike. A scope is a repo's name, or `EVERY_REPO`.
import { UserError } from '../../base/log.ts';
import { RuleEffect } from '../../protocol/api/team/repos.ts';
import { straighten } from '../../protocol/command-line.ts';
import { Rules } from '../../protocol/policy.ts';
import { parseRule, RULE_EXAMPLES, spellRule } from '../../protocol/rules.ts';
import type { Work } from '../sessions/work.ts';
import { RULES } from './kinds.ts';

export async function rulesIn(work: Work, scope: string): Promise<{ effect: RuleEffect; rule: string }[]> {
  const stored = await RULES.get(work, scope);
  return RuleEffect.options.flatMap((effect) => (stored?.[effect] ?? []).map((rule) => ({ effect, rule })));
}

export function readRule(typed: string): string {
  const rule = parseRule(straighten(typed));
  if (!rule) throw new UserError(`That is not a rule. Write one like ${RULE_EXAMPLES}.`);
  return spellRule(rule);
}

export const addRule = (work: Work, scope: string, effect: RuleEffect, rule: string) =>
  RULES.update(work, scope, (rules = Rules.parse({})) => ({
    ...rules,
    [effect]: [...new Set([...rules[effect], rule])],
  }));

/** Tests whether a stored rule is the one that someone typed. */
export function sameRuleAs(typed: string): (stored: string) => boolean {
  const parsed = parseRule(straighten(typed).replace(/^`|`$/g, ''));
  return (stored) => stored === typed || stored === (parsed && spellRule(parsed));
}

/** Returns whether it was there. */
export async function removeRule(
  work: Work,
  scope: string,
  typed: string,
  effects: RuleEffect[] = RuleEffect.options,
): Promise<boolean> {
  const isIt = sameRuleAs(typed);
  if (!(await rulesIn(work, scope)).some(({ effect, rule }) => effects.includes(effect) && isIt(rule))) return false;
  await RULES.update(work, scope, (rules = Rules.parse({})) => ({
    ...rules,
    ...Object.fromEntries(effects.map((effect) => [effect, rules[effect].filter((rule) => !isIt(rule))])),
  }));
  return true;
}
