import { createRoute } from '@hono/zod-openapi';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { NewRepo, Repo, RepoChange } from '../../../protocol/api/team/repos.ts';
import { TypedModelName } from '../../../protocol/profiles.ts';
import type { Caller } from '../../access/caller.ts';
import { APPROVERS } from '../../approvals/approvers.ts';
import { typedOneOf } from '../../commands/offers.ts';
import type { Context } from '../../context.ts';
import { ADDED_REPOS } from '../../link/added-repos.ts';
import { requireLabels } from '../../link/manage.ts';
import { workersInService } from '../../link/presence.ts';
import { REPO_LABELS } from '../../link/routing.ts';
import { roleOf } from '../../people/accounts.ts';
import { setApprovers } from '../../people/roster.ts';
import { reposOpenTo } from '../../sessions/repos.ts';
import type { Work } from '../../sessions/work.ts';
import { PROFILES, REPO_MODELS, TRUSTED } from '../../settings/kinds.ts';
import { addRepo, removeRepo } from '../../settings/repos.ts';
import { pageThrough } from '../paging.ts';
import { refuseWith } from '../refusals.ts';
import { asCaller, errors, fail, json, jsonBody, newRouter, noContent, openTo } from '../routing.ts';
import { askWorker } from './ask-worker.ts';
import { findPerson } from './people.ts';
import { byName, checkRepo } from './shared.ts';

const list = createRoute({
  method: 'get',
  path: '/repos',
  summary: 'List the repos that are open to you',
  ...openTo('viewer'),
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Repo), 'By name'), ...errors },
});

const add = createRoute({
  method: 'post',
  path: '/repos',
  summary: 'Add a repo, once a worker has fetched it',
  request: { body: jsonBody(NewRepo) },
  responses: { 201: json(Repo, 'The repo'), ...errors },
});

const change = createRoute({
  method: 'patch',
  path: '/repos/{name}',
  summary: 'Set a repo’s trust, model, worker labels or approvers',
  request: { ...byName, body: jsonBody(RepoChange) },
  responses: { 200: json(Repo, 'The repo'), ...errors },
});

const remove = createRoute({
  method: 'delete',
  path: '/repos/{name}',
  summary: 'Remove a repo that was added. Its sessions wait until it is back.',
  request: byName,
  responses: noContent('Removed'),
});

async function describer(work: Work, { person, role }: Caller): Promise<(name: string) => Promise<Repo>> {
  const workers = await workersInService(work.tx);
  return async (name) => {
    const added = await ADDED_REPOS.get(work, name);
    const holders = workers.filter(({ info }) => info?.repos.includes(name));
    return {
      name,
      added: added !== undefined,
      source: (role === 'admin' && added?.source) || null,
      online: holders.some(({ online }) => online),
      workers: role === 'admin' ? holders.map(({ id, name, online }) => ({ id, name, online })) : [],
      role: (await roleOf(work, person, name)) ?? 'viewer',
      trusted: (await TRUSTED.get(work, name)) ?? false,
      model: (await REPO_MODELS.get(work, name)) ?? null,
      labels: (await REPO_LABELS.get(work, name)) ?? [],
      approvers: (await APPROVERS.get(work, name)) ?? null,
    };
  };
}

async function modelNamed(work: Work, typed: string | null): Promise<string | undefined> {
  if (!typed || typed.toLowerCase() === 'default') return undefined;
  return (
    typedOneOf([...(await PROFILES.all(work)).keys()], typed) ??
    TypedModelName.safeParse(typed).data ??
    fail(400, 'model: expected a profile’s name, or vendor/model.')
  );
}

async function apply(work: Work, name: string, { trusted, model, labels, approvers }: RepoChange): Promise<void> {
  if (labels) await requireLabels(work, name, labels);
  if (trusted !== undefined) await TRUSTED.set(work, name, trusted || undefined);
  if (model !== undefined) await REPO_MODELS.set(work, name, await modelNamed(work, model));
  if (approvers === undefined) return;
  const people = await Promise.all((approvers?.named ?? []).map((id) => findPerson(work, id)));
  await setApprovers(work, name, people, approvers?.secondPerson ?? false);
}

export const repoRoutes = (context: Context) =>
  newRouter()
    .openapi(list, async (c) => {
      const page = await asCaller(context, c, async (work, caller) => {
        const { items, nextCursor } = pageThrough(await reposOpenTo(work, caller.person), c.req.valid('query'), String);
        const describe = await describer(work, caller);
        const repos: Repo[] = [];
        for (const name of items) repos.push(await describe(name));
        return { items: repos, nextCursor };
      });
      return c.json(page, 200);
    })
    .openapi(add, async (c) => {
      const { source, name } = c.req.valid('json');
      const { question } = await askWorker(context, c, async (work) => ({
        errand: 'repos',
        repo: await addRepo(work, source, name || undefined),
      }));
      return c.json(
        await asCaller(context, c, async (work, caller) => (await describer(work, caller))(question.repo)),
        201,
      );
    })
    .openapi(change, async (c) => {
      const { name } = c.req.valid('param');
      const repo = await asCaller(context, c, async (work, caller) => {
        await checkRepo(work, caller.person, name);
        await apply(work, name, c.req.valid('json'));
        return (await describer(work, caller))(name);
      });
      return c.json(repo, 200);
    })
    .openapi(remove, async (c) => {
      const { name } = c.req.valid('param');
      await asCaller(context, c, async (work, { person }) => {
        if (!(await ADDED_REPOS.get(work, name))) await checkRepo(work, person, name);
        await removeRepo(work, name);
      }).catch(refuseWith(409));
      return c.body(null, 204);
    });
