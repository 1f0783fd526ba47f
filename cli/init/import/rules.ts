// Carries permission rules over without ever allowing more than they did.

import { Redactor } from '../../../base/redact.ts';
import { RuleEffect, TeamRule } from '../../../protocol/api/team/repos.ts';
import { shorten } from '../../../protocol/markdown.ts';
import { Rules } from '../../../protocol/policy.ts';
import { parseRule, type Rule, spellRule } from '../../../protocol/rules.ts';
import type { Harvest } from './harvest.ts';

/** `Bash(git diff *)` is the newer spelling of `Bash(git diff:*)`. */
const respell = (text: string) => text.trim().replace(/^(Bash\(.+) \*\)$/s, '$1:*)');

const isAboutFiles = ({ tool }: Rule) => tool === 'Read' || tool === 'Edit';

function whyNot(rule: Rule | undefined, list: keyof Rules): string | undefined {
  if (!rule) return 'Patchbay has no rules for that tool';
  const { tool, subject = '' } = rule;
  if (!TeamRule.shape.rule.safeParse(spellRule(rule)).success) return 'it is too long';
  // To Claude Code, one slash means the folder of the settings file. Kept as a restriction, it only forbids more.
  if (isAboutFiles(rule) && (list === 'allow' ? /^[~/]/ : /^(~|\/\/)/).test(subject))
    return 'it is about files outside the repo';
  if ((tool === 'Bash' || tool === 'mcp') && subject.replace(/:\*$/, '').includes('*'))
    return 'a * may stand only for a command’s last arguments';
  return new Redactor().text(subject) === subject ? undefined : 'it holds a key, and everyone can list rules';
}

/** Whether `allow` could let through something that `restriction` stopped. */
function overlaps(allow: Rule, restriction: Rule): boolean {
  if (allow.tool !== restriction.tool || isAboutFiles(allow)) return false;
  const [allowed = '', restricted = ''] = [allow, restriction].map(({ subject = '' }) => subject.split(/[\s:*]/)[0]);
  return allowed.startsWith(restricted) || restricted.startsWith(allowed);
}

export function carryRules({ rules: given, rulesIncomplete }: Harvest): { rules: Rules; left: string[] } {
  const rules = Rules.parse({});
  const left: string[] = [];
  const lost: Rule[] = [];
  for (const list of RuleEffect.options) {
    for (const text of new Set(given[list])) {
      const rule = parseRule(respell(text));
      const isUnguarded = rule && list === 'allow' && (rulesIncomplete || lost.some((each) => overlaps(rule, each)));
      const why = whyNot(rule, list) ?? (isUnguarded && 'a rule that may limit it cannot be carried over');
      if (why) left.push(`${list} ${shorten(new Redactor().text(text), 200)}: ${why}.`);
      if (rule && !why) rules[list].push(spellRule(rule));
      else if (rule && list !== 'allow') lost.push(rule);
    }
  }
  return { rules, left };
}
