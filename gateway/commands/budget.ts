import { BudgetScope } from '../../protocol/api/team/usage.ts';
import { readCap } from '../../protocol/caps.ts';
import { literal } from '../../protocol/markdown.ts';
import { allowanceOf, formatAmount, type Reading, readMeters, SCOPES, setCap } from '../budgets/meter.ts';
import type { Command } from './command.ts';
import { typedOneOf } from './offers.ts';

const USAGE =
  'Set one with `/budget turn $5`, `/budget person 2M tokens` or `/budget session off`. Days begin at midnight UTC.';

const show = (reading: Reading) =>
  `${formatAmount(reading.spent, reading.unit)} ${reading.cap === null ? 'with no cap' : `of ${formatAmount(allowanceOf(reading), reading.unit)}`}`;

export const budget: Command = {
  name: 'budget',
  summary: 'Show what has been spent, against each cap',
  anywhere: true,
  async run({ session, sender, role, reply }, argument) {
    const [, typedScope = '', amount = ''] = argument.match(/^(\S+)\s*(.*)$/s) ?? [];
    const scope = typedOneOf(BudgetScope.options, typedScope);
    const cap = readCap(amount);
    if (argument && role !== 'admin') return reply('Only an admin can change a budget.');
    if (argument && !(scope && cap))
      return reply(`I changed nothing. Name one of ${Object.keys(SCOPES).join(', ')}, then an amount. ${USAGE}`);
    if (scope && cap) await setCap(session.work, scope, cap);

    const readings = (await readMeters(session, sender.id)).filter(
      (each) => each.unit === 'usd' || each.spent > 0 || (each.scope === scope && cap?.tokens),
    );
    const lines = Object.entries(SCOPES).map(([name, { words }]) => {
      const amounts = readings.filter((each) => each.scope === name).map(show);
      return `- **${name}** (${words}): ${literal(amounts.join('; '))}`;
    });
    reply(`${lines.join('\n')}${role === 'admin' && !argument ? `\n\n${USAGE}` : ''}`);
  },
};
