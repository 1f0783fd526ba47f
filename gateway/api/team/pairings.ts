import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { liveCodes } from '../../../db/queries/codes.ts';
import { lineOfText, PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { Admission, Pairing, Teammate } from '../../../protocol/api/team/people.ts';
import type { Person, Role } from '../../../protocol/policy.ts';
import type { Context } from '../../context.ts';
import { hashCode } from '../../people/codes.ts';
import { answerJoin } from '../../people/pairing.ts';
import { teammate } from '../../people/roster.ts';
import type { Work } from '../../sessions/work.ts';
import { pageThrough } from '../paging.ts';
import { asCaller, errors, fail, json, jsonBody, newRouter, noContent } from '../routing.ts';

const list = createRoute({
  method: 'get',
  path: '/pairings',
  summary: 'List the strangers who wait to be let in',
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Pairing), 'By id'), ...errors },
});

const admit = createRoute({
  method: 'post',
  path: '/pairings',
  summary: 'Let one of them in. Someone who has a role already keeps it.',
  request: { body: jsonBody(Admission) },
  responses: { 200: json(Teammate, 'The person as they are now'), ...errors },
});

const refuse = createRoute({
  method: 'delete',
  path: '/pairings/{id}',
  summary: 'Refuse one of them',
  request: { params: z.object({ id: lineOfText(200) }) },
  responses: noContent('Refused'),
});

/** Returns their id. */
async function answer(
  work: Work,
  { code, person }: { code?: string; person?: string },
  role: Role | undefined,
  by: Person,
) {
  const request = (await liveCodes(work.tx, 'join')).find(({ hash, personId }) =>
    code === undefined ? personId.toLowerCase() === person?.toLowerCase() : hash === hashCode(code),
  );
  if (!request || !(await answerJoin(work, request.hash, role, by)))
    fail(404, 'That request is unknown or has expired. They can write to the bot for another code.');
  return request.personId;
}

export const pairingRoutes = (context: Context) =>
  newRouter()
    .openapi(list, async (c) => {
      const waiting = (await context.db.query((tx) => liveCodes(tx, 'join'))).map(({ personId, name, expiresAt }) => ({
        person: { id: personId, name },
        expiresAt: expiresAt.toISOString(),
      }));
      return c.json(
        pageThrough(waiting, c.req.valid('query'), ({ person }) => person.id),
        200,
      );
    })
    .openapi(admit, (c) =>
      asCaller(context, c, async (work, { person }) => {
        const { role, ...who } = c.req.valid('json');
        return c.json(await teammate(work, await answer(work, who, role, person)), 200);
      }),
    )
    .openapi(refuse, async (c) => {
      await asCaller(context, c, (work, { person }) =>
        answer(work, { person: c.req.valid('param').id }, undefined, person),
      );
      return c.body(null, 204);
    });
