import type { Command } from 'commander';
import { UserError } from '../../base/log.ts';
import { withQuery } from '../../protocol/api/paths.ts';
import { Budget, BudgetScope, type Spend, UsageReport } from '../../protocol/api/team/usage.ts';
import { readCap } from '../../protocol/caps.ts';
import { formatUsd } from '../../protocol/events.ts';
import { plural } from '../../protocol/markdown.ts';
import { ask, listOf } from './client.ts';
import { choiceArgument, choiceOption, count, noun, printing } from './command.ts';
import { type Columns, listing, oneRow, outcome, table } from './output.ts';

const figure = (amount: number) => amount.toLocaleString('en');

const BUDGETS: Columns<Budget> = {
  scope: ({ scope }) => scope,
  covers: ({ covers }) => covers,
  cap: ({ usd }) => (usd === null ? 'none' : formatUsd(usd)),
  'unpriced tokens': ({ tokens }) => (tokens === null ? 'no cap' : figure(tokens)),
  today: ({ scope, today }) => scope === 'everyone' && today && formatUsd(today.usd),
};

const SPEND: Columns<Spend> = {
  cost: ({ usd }) => formatUsd(usd),
  calls: ({ calls }) => figure(calls),
  'tokens in': ({ inputTokens }) => figure(inputTokens),
  'tokens out': ({ outputTokens }) => figure(outputTokens),
  unpriced: ({ unpricedTokens }) => unpricedTokens > 0 && figure(unpricedTokens),
};

const GROUPS = {
  day: ({ days }) => days.filter(({ calls }) => calls > 0).map((each) => ({ ...each, name: each.day })),
  person: ({ people }) => people,
  repo: ({ repos }) => repos,
  model: ({ models }) => models,
} satisfies Record<string, (report: UsageReport) => (Spend & { name: string })[]>;

type UsageOptions = { by: keyof typeof GROUPS; days: number; person?: string; repo?: string; model?: string };

async function usage({ by, ...query }: UsageOptions) {
  const report = await ask(UsageReport, 'GET', withQuery('usage', query));
  if (report.total.calls === 0)
    return outcome(report, `No model calls match, in the last ${plural(query.days, 'day')}.`);
  const rows = [...GROUPS[by](report), { ...report.total, name: 'total' }];
  return outcome(report, await table<Spend & { name: string }>(rows, { [by]: ({ name }) => name, ...SPEND }));
}

async function setBudget(scope: BudgetScope, amount: string[]) {
  const cap = readCap(amount.join(' '));
  if (!cap)
    throw new UserError(
      `“${amount.join(' ')}” is not an amount. Give dollars such as 12.50, tokens such as 2M tokens, or off.`,
    );
  return oneRow(await ask(Budget, 'PATCH', `budgets/${scope}`, cap), BUDGETS);
}

export function addSpendingCommands(admin: Command): void {
  const [budgets, list] = noun(admin, 'budgets', 'list and set the caps on spending');
  list.action(printing(async () => listing(await listOf(Budget, 'budgets'), BUDGETS, '')));
  budgets
    .command('set')
    .description('set or lift a cap')
    .addArgument(choiceArgument('<scope>', 'what it covers', BudgetScope.options))
    .argument('<amount...>', 'dollars such as 12.50, tokens such as 2M tokens, or off. A shell eats a $ sign.')
    .action(printing(setBudget));

  admin
    .command('usage')
    .description('show what models have cost')
    .addOption(choiceOption('--by <group>', 'one row for each', Object.keys(GROUPS)).default('day'))
    .option('--days <count>', 'today and the days before it, in UTC', count, 30)
    .option('--person <id>', 'only this person’s')
    .option('--repo <name>', 'only this repo’s')
    .option('--model <name>', 'only this model’s')
    .action(printing(usage));
}
