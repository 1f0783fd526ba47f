// Gathers the rules in force: the admins', then the repo's, then the session's.
import { z } from 'zod';
import { inlineCode } from '../../protocol/markdown.ts';
import { mergeRules, Rules } from '../../protocol/policy.ts';
import { parseRule, type Rule } from '../../protocol/rules.ts';
import type { Visit } from '../engine.ts';
import { readJson } from '../sources/read.ts';
import { repoSource } from '../sources/source.ts';

const SETTINGS_FILES = ['.patchbay/settings.json', '.claude/settings.json'];
const Settings = z.object({ permissions: Rules.prefault({}) });

export interface Ruleset extends Record<keyof Rules, Rule[]> {
  /** What is wrong with the repo's own rules, in Markdown. */
  problems: string[];
  /** A settings file could not be read, so its deny rules are unknown. */
  incomplete: boolean;
}

export const parseRules = (texts: readonly string[]) => texts.flatMap((text) => parseRule(text) ?? []);

/** Any repo may restrict itself; only a trusted one may allow things. */
export async function repoRules(visit: Pick<Visit, 'workspace' | 'policy'>) {
  const { trusted } = visit.policy;
  const source = await repoSource(visit);
  const layers: Rules[] = [];
  const problems: string[] = [];
  let incomplete = false;
  for (const path of SETTINGS_FILES) {
    const { value, problem } = (await readJson(source, path, Settings)) ?? {};
    if (problem) problems.push(problem);
    incomplete ||= problem !== undefined;
    if (!value) continue;
    const { allow, ask, deny } = value.permissions;
    const unread = [...ask, ...deny].filter((text) => !parseRule(text));
    if (unread.length > 0)
      problems.push(`I cannot follow these rules in ${inlineCode(path)}: ${unread.map(inlineCode).join(', ')}.`);
    layers.push({ allow: trusted ? allow : [], ask, deny });
  }
  return { rules: mergeRules(...layers), problems, incomplete };
}

export async function rulesFor(visit: Visit): Promise<Ruleset> {
  const { rules: own, ...faults } = await repoRules(visit);
  const rules = mergeRules(visit.policy.adminRules, own);
  const allow = parseRules([...rules.allow, ...visit.policy.sessionRules]);
  return { allow, ask: parseRules(rules.ask), deny: parseRules(rules.deny), ...faults };
}
