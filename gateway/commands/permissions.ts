import { RuleEffect } from '../../protocol/api/team/repos.ts';
import { straighten } from '../../protocol/command-line.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import { sendErrand } from '../link/errands.ts';
import { reposFor } from '../sessions/repos.ts';
import { EVERY_REPO } from '../settings/kinds.ts';
import { addRule, readRule, removeRule, rulesIn, sameRuleAs } from '../settings/rules.ts';
import type { Command, Invocation } from './command.ts';
import { typedOneOf } from './offers.ts';
import { replyingToRefusals } from './refusals.ts';

const BUILT_IN =
  'Always refused: `sudo`, wiping files outside the workspace, force-pushing the default branch, and reading `.env` files or private keys.';

export const permissions: Command = {
  name: 'permissions',
  summary: 'List and remove rules, or ask why a command would run',
  run: replyingToRefusals(async (invocation, argument) => {
    const [, verb = '', rest = ''] = argument.match(/^(\S*)\s*(.*)$/s) ?? [];
    const repos = await reposFor(invocation.session, invocation.sender);
    const repo = repos.length === 1 ? repos[0] : undefined;
    const effect = typedOneOf(RuleEffect.options, verb);
    if (!argument) return show(invocation, repo);
    if (effect) return add(invocation, repo, effect, rest);
    if (verb.toLowerCase() === 'remove') return remove(invocation, repo, rest);
    const command = straighten(/^(why|explain)$/i.test(verb) ? rest : argument).replace(/^`+([^`]+)`+$/, '$1');
    return command
      ? sendErrand(invocation, 'permissions', command)
      : invocation.reply('Put the command after it: `/permissions why npm test`.');
  }),
};

const scopesOf = (repo: string | undefined) => (repo ? [repo, EVERY_REPO] : [EVERY_REPO]);

async function show(invocation: Invocation, repo: string | undefined): Promise<void> {
  const { work, session, role, reply } = invocation;
  const groups = [
    {
      title: 'This session',
      mine: role !== 'viewer',
      rules: session.row.allowRules.map((rule) => ({ effect: 'allow', rule })),
    },
  ];
  for (const scope of scopesOf(repo)) {
    groups.push({
      title: scope === EVERY_REPO ? 'Every repo' : `All of ${inlineCode(scope)}`,
      mine: role === 'admin',
      rules: await rulesIn(work, scope),
    });
  }
  const sections = groups
    .filter(({ rules }) => rules.length > 0)
    .map(
      ({ title, rules }) =>
        `**${title}**\n${rules.map(({ effect, rule }) => `- ${effect} ${inlineCode(shorten(rule, 200))}`).join('\n')}`,
    );
  const usage = `\`/permissions why COMMAND\` says what would happen to one.${role === 'admin' ? ' `/permissions allow RULE` adds a rule, as do `ask` and `deny`; end with `everywhere` for all repos.' : ''}`;
  const offers = groups
    .flatMap(({ mine, rules }) => (mine ? rules : []))
    .map(({ rule }) => ({ label: `Remove ${rule}`, command: `/permissions remove ${rule}` }));
  reply([sections.join('\n\n') || 'Nobody has added a rule yet.', BUILT_IN, usage].join('\n\n'), offers);
  await sendErrand(invocation, 'permissions', '', { quietly: true });
}

async function add(
  { work, role, reply }: Invocation,
  repo: string | undefined,
  effect: RuleEffect,
  typed: string,
): Promise<void> {
  if (role !== 'admin')
    return reply('Only an admin can add a rule. **Always allow** on a card adds one for this session.');
  const [, text = '', everywhere] = typed.match(/^(.*?)(\severywhere)?$/is) ?? [];
  const rule = readRule(text.trimEnd().replace(/^`|`$/g, ''));
  const scope = everywhere ? EVERY_REPO : repo;
  if (!scope) return reply('Choose the repo with /repo first, or end the line with `everywhere`.');
  await addRule(work, scope, effect, rule);
  reply(`Added for ${everywhere ? 'every repo' : inlineCode(scope)}: ${effect} ${inlineCode(rule)}.`);
}

async function remove(
  { work, session, sender, role, reply }: Invocation,
  repo: string | undefined,
  typed: string,
): Promise<void> {
  const { row } = session;
  const isIt = sameRuleAs(typed);
  const removed = `Removed ${inlineCode(shorten(typed, 200))}`;
  if (role !== 'viewer' && row.allowRules.some(isIt)) {
    row.allowRules = row.allowRules.filter((rule) => !isIt(rule));
    session.audit('changed', sender, { rules: 'this session', to: row.allowRules });
    session.steer();
    return reply(`${removed} from this session.`);
  }
  for (const scope of scopesOf(repo)) {
    if (!(await rulesIn(work, scope)).some(({ rule }) => isIt(rule))) continue;
    if (role !== 'admin') return reply('Only an admin can remove that one.');
    await removeRule(work, scope, typed);
    return reply(`${removed} from ${scope === EVERY_REPO ? 'every repo' : inlineCode(scope)}.`);
  }
  reply('There is no such rule here. /permissions lists them.');
}
