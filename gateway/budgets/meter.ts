// Hard caps on what models cost. Calls with a known price count in money, and the rest in tokens.
import { z } from 'zod';
import { only } from '../../db/prepared.ts';
import {
  type Amounts,
  addSpending,
  clearRaises,
  EVERYONE,
  setRaises,
  spendingToday,
} from '../../db/queries/spending.ts';
import type { BudgetScope as Scope } from '../../protocol/api/team/usage.ts';
import type { AskOf } from '../../protocol/ask.ts';
import type { Cap } from '../../protocol/caps.ts';
import { formatUsd, spendOf, tokensOf, type WorkerEvent } from '../../protocol/events.ts';
import { shorten, visible } from '../../protocol/markdown.ts';
import { identitiesOf } from '../people/accounts.ts';
import type { Session } from '../sessions/session.ts';
import type { Work } from '../sessions/work.ts';
import { Setting } from '../settings/setting.ts';

const MODEL_NAME_CHARS = 200;

export const SCOPES = {
  turn: { words: 'one request', usd: 10, tokens: 5_000_000 },
  session: { words: 'one session', usd: 50, tokens: 25_000_000 },
  person: { words: 'one person in a day', usd: 50, tokens: 25_000_000 },
  everyone: { words: 'everyone in a day', usd: 200, tokens: 100_000_000 },
};

/** Null means no cap. What is left out is the default. */
const StoredCap = z.object({ usd: z.number().positive().nullish(), tokens: z.number().positive().nullish() });
const CAPS = new Setting('budget', StoredCap);

export async function capsOf(work: Work, scope: Scope): Promise<Record<Reading['unit'], number | null>> {
  const { usd = SCOPES[scope].usd, tokens = SCOPES[scope].tokens } = (await CAPS.get(work, scope)) ?? {};
  return { usd, tokens };
}

/** Raises count in multiples of the cap, so those of the old one must not multiply the new. */
export async function setCap(work: Work, scope: Scope, cap: Cap): Promise<void> {
  await CAPS.update(work, scope, (caps) => ({ ...caps, ...cap }));
  await clearRaises(work.tx, scope);
  // These rows have been read already, and are written back.
  for (const { row } of work.sessions) {
    if (scope === 'turn') row.turnRaises = 0;
    if (scope === 'session') row.raises = 0;
  }
}

interface Spent {
  usd: number;
  tokens: number;
  /** Each raise allows the cap once more. */
  raises: number;
}

export interface Reading {
  scope: Scope;
  unit: 'usd' | 'tokens';
  spent: number;
  cap: number | null;
  raises: number;
}

export const formatAmount = (amount: number, unit: Reading['unit']) =>
  unit === 'usd' ? formatUsd(amount) : `${amount.toLocaleString('en')} tokens`;

export const allowanceOf = ({ cap, raises }: Reading) => (cap ?? Number.POSITIVE_INFINITY) * (1 + raises);

const payerOf = async ({ row, work }: Session, id = row.principal?.id ?? row.ownerId) =>
  (await identitiesOf(work, { id }))[0] ?? id;

function amountsByModel(events: WorkerEvent[]): Map<string, Amounts> {
  const byModel = new Map<string, Amounts>();
  for (const { model, costUsd, usage } of events.flatMap((event) => spendOf(event) ?? [])) {
    // A text column cannot hold NUL, nor an index a name of any length.
    const name = shorten(visible(model), MODEL_NAME_CHARS);
    const amounts = byModel.get(name) ?? { usd: 0, tokens: 0, calls: 0, inputTokens: 0, outputTokens: 0 };
    if (costUsd !== undefined) amounts.usd += costUsd;
    else amounts.tokens += usage.inputTokens + usage.cacheWriteTokens + usage.outputTokens;
    amounts.calls++;
    amounts.inputTokens += tokensOf(usage) - usage.outputTokens;
    amounts.outputTokens += usage.outputTokens;
    byModel.set(name, amounts);
  }
  return byModel;
}

export async function charge(session: Session, events: WorkerEvent[]): Promise<void> {
  const { row, work } = session;
  // In a fixed order, so that two sessions of one person cannot each hold a row that the other needs.
  for (const [model, amounts] of [...amountsByModel(events)].sort(([a], [b]) => (a < b ? -1 : 1))) {
    row.costUsd += amounts.usd;
    row.turnCostUsd += amounts.usd;
    row.unpricedTokens += amounts.tokens;
    row.turnUnpricedTokens += amounts.tokens;
    const payer = { personId: await payerOf(session), personName: row.principal?.name ?? null };
    await addSpending(work.tx, { ...payer, repo: row.repo ?? '', model, ...amounts });
  }
}

/** Every cap, with what has been spent against it by the turn's principal, or else by this person. */
export async function readMeters(session: Session, personId?: string): Promise<Reading[]> {
  const { row, work } = session;
  const spent: Record<Scope, Spent> = {
    turn: { usd: row.turnCostUsd, tokens: row.turnUnpricedTokens, raises: row.turnRaises },
    session: { usd: row.costUsd, tokens: row.unpricedTokens, raises: row.raises },
    ...only(await spendingToday(work.tx, await payerOf(session, personId))),
  };
  const readings: Reading[] = [];
  for (const scope of Object.keys(SCOPES) as Scope[]) {
    const caps = await capsOf(work, scope);
    for (const unit of ['usd', 'tokens'] as const)
      readings.push({ scope, unit, spent: spent[scope][unit], cap: caps[unit], raises: spent[scope].raises });
  }
  return readings;
}

const exhausted = async (session: Session) =>
  (await readMeters(session)).filter((reading) => reading.spent >= allowanceOf(reading));

/** What to ask before another model call, if a cap has been reached. */
export async function exhaustedBudget(session: Session): Promise<AskOf<'budget'> | undefined> {
  const reasons = (await exhausted(session)).map(
    (reading) =>
      `The budget for ${SCOPES[reading.scope].words} is used up: ${formatAmount(reading.spent, reading.unit)} of ${formatAmount(allowanceOf(reading), reading.unit)}.`,
  );
  return reasons.length > 0 ? { kind: 'budget', reason: reasons.join(' ') } : undefined;
}

/** Raises each cap that has been reached by its own size, or by as many times that as it takes to go on. */
export async function raiseBudget(session: Session): Promise<void> {
  const { row, work } = session;
  for (const { scope, spent, cap } of await exhausted(session)) {
    const raises = Math.floor(spent / (cap ?? spent));
    if (scope === 'turn') row.turnRaises = Math.max(row.turnRaises, raises);
    else if (scope === 'session') row.raises = Math.max(row.raises, raises);
    else await setRaises(work.tx, scope === 'person' ? await payerOf(session) : EVERYONE, raises);
  }
}
