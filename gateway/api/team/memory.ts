import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { type MemoryRow, pageOfMemories } from '../../../db/queries/memories.ts';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { Memory, NewMemory } from '../../../protocol/api/team/memory.ts';
import { RepoName } from '../../../protocol/frames.ts';
import { newId } from '../../../protocol/ids.ts';
import { MEMORY_LIMITS } from '../../../protocol/memory.ts';
import type { Person, Role } from '../../../protocol/policy.ts';
import type { Context } from '../../context.ts';
import { addFact, auditFact, forgetFacts, MEMORY_FULL, searchWordsOf } from '../../memory/facts.ts';
import { repoOf, repoScopes } from '../../memory/scopes.ts';
import { atLeast, identitiesOf, roleOf } from '../../people/accounts.ts';
import { knownRepos } from '../../sessions/repos.ts';
import type { Work } from '../../sessions/work.ts';
import { readCursor, toPage } from '../paging.ts';
import { asCaller, errors, fail, json, jsonBody, newRouter, noContent, openTo } from '../routing.ts';
import { byNumber, checkRepo, Serial } from './shared.ts';

const list = createRoute({
  method: 'get',
  path: '/memory',
  summary: 'List what the agent remembers about you and your repos. Nobody sees another person’s.',
  ...openTo('viewer'),
  request: {
    query: PageQuery.extend({
      repo: RepoName.optional().describe('Only this repo’s'),
      personal: z.literal('true').optional().describe('Only those about you'),
      q: z.string().max(MEMORY_LIMITS.queryChars).optional().describe('Only those with all these words'),
    }).refine(({ repo, personal }) => !(repo && personal), { path: ['personal'], error: 'cannot go with repo' }),
  },
  responses: { 200: json(pageOf(Memory), 'Newest first'), ...errors },
});

const add = createRoute({
  method: 'post',
  path: '/memory',
  summary: 'Have the agent remember a fact. One about a repo takes a member of it.',
  ...openTo('viewer'),
  request: { body: jsonBody(NewMemory) },
  responses: { 201: json(Memory, 'The fact, or the same one if it was known'), ...errors },
});

const forget = createRoute({
  method: 'delete',
  path: '/memory/{id}',
  summary: 'Forget a fact',
  ...openTo('viewer'),
  request: byNumber,
  responses: noContent('Forgotten'),
});

const toMemory = ({ id, text, scope, source, createdAt }: MemoryRow): Memory => ({
  ...{ id, text, repo: repoOf(scope), by: source.by },
  createdAt: createdAt.toISOString(),
});

/** Their own, and those of the repos where they have this role. */
async function scopesOpenTo(work: Work, person: Person, needed: Role): Promise<string[]> {
  const scopes = await identitiesOf(work, person);
  for (const repo of await knownRepos(work))
    if (atLeast(await roleOf(work, person, repo), needed)) scopes.push(...repoScopes(repo));
  return scopes;
}

export const memoryRoutes = (context: Context) =>
  newRouter()
    .openapi(list, (c) =>
      asCaller(context, c, async (work, { person }) => {
        const { repo, personal, q = '', limit, cursor } = c.req.valid('query');
        if (repo) await checkRepo(work, person, repo);
        const scopes = repo
          ? repoScopes(repo)
          : await (personal ? identitiesOf(work, person) : scopesOpenTo(work, person, 'viewer'));
        const rows = await pageOfMemories(work.tx, scopes, searchWordsOf(q), limit + 1, readCursor(cursor, Serial));
        return c.json(
          toPage(rows.map(toMemory), limit, ({ id }) => id),
          200,
        );
      }),
    )
    .openapi(add, (c) =>
      asCaller(context, c, async (work, { person }) => {
        const { repo, text } = c.req.valid('json');
        if (repo) await checkRepo(work, person, repo, 'member');
        const scopes = repo ? repoScopes(repo) : await identitiesOf(work, person);
        const fact = { scope: repoScopes(repo)[0] ?? person.id, text, key: newId('msg'), source: { by: person } };
        const saving = await addFact(work, scopes, fact);
        if (!('row' in saving)) fail(409, MEMORY_FULL);
        if (saving.outcome === 'saved') auditFact(work, saving.row, person, 'saved');
        return c.json(toMemory(saving.row), 201);
      }),
    )
    .openapi(forget, async (c) => {
      const { id } = c.req.valid('param');
      const [gone] = await asCaller(context, c, async (work, { person }) =>
        forgetFacts(work, await scopesOpenTo(work, person, 'member'), [id], person),
      );
      if (!gone) fail(404, `There is no fact ${id} that you can remove. A repo’s facts take a member of it.`);
      return c.body(null, 204);
    });
