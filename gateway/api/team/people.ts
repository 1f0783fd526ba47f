import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { lineOfText, PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { Grant, Teammate, TeammateChange } from '../../../protocol/api/team/people.ts';
import { RepoName } from '../../../protocol/frames.ts';
import type { Person } from '../../../protocol/policy.ts';
import type { Context } from '../../context.ts';
import { personNamed, setGrant, setRole, teamIds, teammate } from '../../people/roster.ts';
import type { Work } from '../../sessions/work.ts';
import { pageThrough } from '../paging.ts';
import { refuseWith } from '../refusals.ts';
import { type ApiRequest, asCaller, errors, fail, json, jsonBody, newRouter } from '../routing.ts';
import { checkRepo } from './shared.ts';

const Who = z.object({ id: lineOfText(200).describe('Such as telegram:123, or a name that only one person has') });
const InRepo = Who.extend({ repo: RepoName });
const responses = { 200: json(Teammate, 'The person as they are now'), ...errors };

const list = createRoute({
  method: 'get',
  path: '/people',
  summary: 'List people, with their roles and grants',
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Teammate), 'By id'), ...errors },
});

const put = createRoute({
  method: 'put',
  path: '/people/{id}',
  summary: 'Add a person, or change their role',
  request: { params: Who, body: jsonBody(TeammateChange) },
  responses,
});

const remove = createRoute({
  method: 'delete',
  path: '/people/{id}',
  summary: 'Take away a person’s role and grants, and stop their work',
  request: { params: Who },
  responses,
});

const grant = createRoute({
  method: 'put',
  path: '/people/{id}/grants/{repo}',
  summary: 'Give a person another role in one repo',
  request: { params: InRepo, body: jsonBody(z.strictObject({ grant: Grant })) },
  responses,
});

const ungrant = createRoute({
  method: 'delete',
  path: '/people/{id}/grants/{repo}',
  summary: 'Let a person’s own role hold in a repo again',
  request: { params: InRepo },
  responses,
});

export const findPerson = async (work: Work, typed: string): Promise<Person> =>
  (await personNamed(work, typed)) ??
  fail(404, `Nobody is known as ${typed}. Use an id such as telegram:123 or slack:U0ABC.`);

export function peopleRoutes(context: Context) {
  const change = (c: ApiRequest, typed: string, act: (work: Work, person: Person, by: Person) => Promise<void>) =>
    asCaller(context, c, async (work, caller) => {
      const person = await findPerson(work, typed);
      await act(work, person, caller.person);
      return c.json(await teammate(work, person.id), 200);
    }).catch(refuseWith(409));

  return newRouter()
    .openapi(list, (c) =>
      asCaller(context, c, async (work) => {
        const { items, nextCursor } = pageThrough(await teamIds(work), c.req.valid('query'), String);
        return c.json({ items: await Promise.all(items.map((id) => teammate(work, id))), nextCursor }, 200);
      }),
    )
    .openapi(put, (c) => {
      const { role, name } = c.req.valid('json');
      return change(c, c.req.valid('param').id, (work, person, by) =>
        setRole(work, { id: person.id, name: name ?? person.name }, role, by),
      );
    })
    .openapi(remove, (c) =>
      change(c, c.req.valid('param').id, (work, person, by) => setRole(work, person, 'removed', by)),
    )
    .openapi(grant, (c) => {
      const { id, repo } = c.req.valid('param');
      return change(c, id, async (work, person, by) => {
        await checkRepo(work, by, repo);
        await setGrant(work, person, repo, c.req.valid('json').grant);
      });
    })
    .openapi(ungrant, (c) => {
      const { id, repo } = c.req.valid('param');
      return change(c, id, (work, person) => setGrant(work, person, repo, undefined));
    });
}
