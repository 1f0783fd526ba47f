// What models have cost, and the caps on it.
import { z } from 'zod';
import { MAX_CAP } from '../../caps.ts';
import { lineOfText } from '../shared.ts';

const USAGE_MAX_DAYS = 366;
/** How many people, repos and models a report names. The total counts them all. */
export const USAGE_MAX_SHARES = 100;

const Spend = z.object({
  usd: z.number(),
  calls: z.number().describe('Calls to a model'),
  inputTokens: z.number().describe('Cached tokens included'),
  outputTokens: z.number(),
  unpricedTokens: z.number().describe('Tokens of calls whose price is unknown, and which usd leaves out'),
});
export type Spend = z.infer<typeof Spend>;

const Filter = lineOfText(200);

export const UsageQuery = z.object({
  days: z.coerce.number().int().min(1).max(USAGE_MAX_DAYS).default(30).describe('Today, and the days before it'),
  person: Filter.optional().describe('A person’s id'),
  repo: Filter.optional(),
  model: Filter.optional(),
});

const Shares = z.array(Spend.extend({ id: z.string(), name: z.string() })).describe('The dearest first');

export const UsageReport = z.object({
  total: Spend,
  days: z.array(Spend.extend({ day: z.iso.date() })).describe('Every day, in UTC, oldest first'),
  people: Shares,
  repos: Shares,
  models: Shares,
});
export type UsageReport = z.infer<typeof UsageReport>;

export const BudgetScope = z.enum(['turn', 'session', 'person', 'everyone']);
export type BudgetScope = z.infer<typeof BudgetScope>;

const Amount = z.number().positive().lt(MAX_CAP);

export const BudgetChange = z
  .strictObject({
    usd: Amount.nullable().optional().describe('Null lifts the cap'),
    tokens: Amount.int().nullable().optional().describe('For models whose price is unknown. Null lifts the cap'),
  })
  .refine(({ usd, tokens }) => usd !== undefined || tokens !== undefined, 'give usd or tokens');

export const Budget = z.object({
  scope: BudgetScope,
  covers: z.string().describe('In words, such as “one person in a day”'),
  usd: z.number().nullable(),
  tokens: z.number().nullable(),
  today: z
    .object({ usd: z.number(), tokens: z.number(), raises: z.number() })
    .nullable()
    .describe('The caller’s spending for person, and all spending for everyone. Each raise allows the cap once more.'),
});
export type Budget = z.infer<typeof Budget>;
