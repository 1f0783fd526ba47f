// Spending and its caps, read outside any session.
import { DAY_MS } from '../../base/clock.ts';
import { only } from '../../db/prepared.ts';
import { readClock } from '../../db/queries/schedules.ts';
import { type SpendingFilter, spendingBy, spendingToday } from '../../db/queries/spending.ts';
import {
  type Budget,
  type BudgetScope,
  type Spend,
  USAGE_MAX_SHARES,
  type UsageReport,
} from '../../protocol/api/team/usage.ts';
import type { Person } from '../../protocol/policy.ts';
import { ACCOUNTS, identitiesOf } from '../people/accounts.ts';
import type { Work } from '../sessions/work.ts';
import { capsOf, SCOPES } from './meter.ts';

const NOTHING: Spend = { usd: 0, calls: 0, inputTokens: 0, outputTokens: 0, unpricedTokens: 0 };

const plus = (a: Spend, b: Spend): Spend => ({
  usd: a.usd + b.usd,
  calls: a.calls + b.calls,
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
  unpricedTokens: a.unpricedTokens + b.unpricedTokens,
});

export async function usageReport(
  work: Work,
  { days: count, ...rest }: Omit<SpendingFilter, 'since'> & { days: number },
): Promise<UsageReport> {
  const nowMs = (await readClock(work.tx)).getTime();
  const dayAt = (index: number) => new Date(nowMs - (count - 1 - index) * DAY_MS).toISOString().slice(0, 10);
  const filter = { ...rest, since: dayAt(0) };
  const byDay = new Map(
    (await spendingBy(work.tx, 'day', filter, count)).map(({ id, name: _, ...spend }) => [id, spend]),
  );
  const days = Array.from({ length: count }, (_, index) => ({
    day: dayAt(index),
    ...(byDay.get(dayAt(index)) ?? NOTHING),
  }));
  const shares = (key: 'personId' | 'repo' | 'model') => spendingBy(work.tx, key, filter, USAGE_MAX_SHARES);
  const accounts = await ACCOUNTS.all(work);
  const people = (await shares('personId')).map((each) => {
    const given = accounts.get(each.id)?.name;
    return given && given !== each.id ? { ...each, name: given } : each;
  });
  return {
    total: days.reduce(plus, NOTHING),
    days,
    people,
    repos: await shares('repo'),
    models: await shares('model'),
  };
}

export async function budgetsFor(work: Work, person: Person): Promise<Record<BudgetScope, Budget>> {
  const [payer = person.id] = await identitiesOf(work, person);
  const spent = only(await spendingToday(work.tx, payer));
  const budget = async (scope: BudgetScope, today: Budget['today'] = null) => ({
    ...{ scope, covers: SCOPES[scope].words, today },
    ...(await capsOf(work, scope)),
  });
  return {
    turn: await budget('turn'),
    session: await budget('session'),
    person: await budget('person', spent.person),
    everyone: await budget('everyone', spent.everyone),
  };
}
