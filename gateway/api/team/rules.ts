import { createRoute } from '@hono/zod-openapi';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { RuleEffect, TeamRule } from '../../../protocol/api/team/repos.ts';
import type { Context } from '../../context.ts';
import { roleOf } from '../../people/accounts.ts';
import { EVERY_REPO, RULES } from '../../settings/kinds.ts';
import { addRule, readRule, removeRule, rulesIn } from '../../settings/rules.ts';
import { pageThrough } from '../paging.ts';
import { refuseWith } from '../refusals.ts';
import { asCaller, errors, fail, json, jsonBody, newRouter, noContent, openTo } from '../routing.ts';
import { checkRepo } from './shared.ts';

const list = createRoute({
  method: 'get',
  path: '/rules',
  summary: 'List the admins’ permission rules, for the repos that are open to you',
  ...openTo('viewer'),
  request: { query: PageQuery },
  responses: { 200: json(pageOf(TeamRule), 'Those for every repo first, and the strongest first'), ...errors },
});

const add = createRoute({
  method: 'post',
  path: '/rules',
  summary: 'Add a rule',
  request: { body: jsonBody(TeamRule) },
  responses: { 201: json(TeamRule, 'The rule, as it is stored'), ...errors },
});

const remove = createRoute({
  method: 'delete',
  path: '/rules',
  summary: 'Remove a rule',
  request: { query: TeamRule },
  responses: noContent('Removed'),
});

const orderOf = ({ repo = '', effect, rule }: TeamRule) => `${repo} ${RuleEffect.options.indexOf(effect)} ${rule}`;

export const ruleRoutes = (context: Context) =>
  newRouter()
    .openapi(list, (c) =>
      asCaller(context, c, async (work, { person }) => {
        const rules: TeamRule[] = [];
        for (const scope of (await RULES.all(work)).keys()) {
          const repo = scope === EVERY_REPO ? undefined : scope;
          if (await roleOf(work, person, repo))
            rules.push(...(await rulesIn(work, scope)).map((each) => ({ ...each, repo })));
        }
        return c.json(pageThrough(rules, c.req.valid('query'), orderOf), 200);
      }),
    )
    .openapi(add, (c) =>
      asCaller(context, c, async (work, { person }) => {
        const { repo, effect, rule: typed } = c.req.valid('json');
        const rule = readRule(typed);
        if (repo) await checkRepo(work, person, repo);
        await addRule(work, repo ?? EVERY_REPO, effect, rule);
        return c.json({ effect, rule, repo }, 201);
      }).catch(refuseWith(400)),
    )
    .openapi(remove, async (c) => {
      const { repo, effect, rule } = c.req.valid('query');
      if (!(await asCaller(context, c, (work) => removeRule(work, repo ?? EVERY_REPO, rule, [effect]))))
        fail(404, `There is no such ${effect} rule for ${repo ?? 'every repo'}. GET /api/v1/rules lists them.`);
      return c.body(null, 204);
    });
