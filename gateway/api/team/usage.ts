import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { Budget, BudgetChange, BudgetScope, UsageQuery, UsageReport } from '../../../protocol/api/team/usage.ts';
import { setCap } from '../../budgets/meter.ts';
import { budgetsFor, usageReport } from '../../budgets/usage.ts';
import type { Context } from '../../context.ts';
import { identitiesOf } from '../../people/accounts.ts';
import { pageThrough } from '../paging.ts';
import { asCaller, errors, fail, json, jsonBody, newRouter, openTo } from '../routing.ts';

const report = createRoute({
  method: 'get',
  path: '/usage',
  summary: 'What models have cost: your own turns, or for an admin, everyone’s',
  ...openTo('viewer'),
  request: { query: UsageQuery },
  responses: { 200: json(UsageReport, 'By day, person, repo and model'), ...errors },
});

const list = createRoute({
  method: 'get',
  path: '/budgets',
  summary: 'List the caps on spending',
  ...openTo('viewer'),
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Budget), 'From the narrowest to the widest'), ...errors },
});

const change = createRoute({
  method: 'patch',
  path: '/budgets/{scope}',
  summary: 'Set or lift a cap',
  request: { params: z.object({ scope: BudgetScope }), body: jsonBody(BudgetChange) },
  responses: { 200: json(Budget, 'The cap'), ...errors },
});

export const usageRoutes = (context: Context) =>
  newRouter()
    .openapi(report, (c) =>
      asCaller(context, c, async (work, caller) => {
        const { person, ...query } = c.req.valid('query');
        const own = caller.role === 'admin' ? undefined : await identitiesOf(work, caller.person);
        if (own && person && !own.includes(person)) fail(403, 'Only an admin can see what others have spent.');
        const personIds = person ? await identitiesOf(work, { id: person }) : own;
        return c.json(await usageReport(work, { ...query, personIds }), 200);
      }),
    )
    .openapi(list, async (c) => {
      const budgets = Object.values(await asCaller(context, c, (work, { person }) => budgetsFor(work, person)));
      return c.json(
        pageThrough(budgets, c.req.valid('query'), ({ scope }) => String(BudgetScope.options.indexOf(scope))),
        200,
      );
    })
    .openapi(change, (c) =>
      asCaller(context, c, async (work, { person }) => {
        const { scope } = c.req.valid('param');
        await setCap(work, scope, c.req.valid('json'));
        return c.json((await budgetsFor(work, person))[scope], 200);
      }),
    );
