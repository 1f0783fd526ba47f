import { createRoute } from '@hono/zod-openapi';
import { findWorker, type WorkerSettings } from '../../db/queries/workers.ts';
import { PageQuery, pageOf } from '../../protocol/api/shared.ts';
import { NewWorker, Worker, WorkerChange, WorkerCredentials } from '../../protocol/api/workers.ts';
import { baseUrlOf } from '../access/browser.ts';
import type { Caller } from '../access/caller.ts';
import type { Context } from '../context.ts';
import { transactGivingWay } from '../link/give-way.ts';
import { changeWorker, revokeWorker, rotateToken } from '../link/manage.ts';
import { enrolWorker, localWorkerId, statusOf } from '../link/presence.ts';
import { fleetOf, isOpenTo, type Loaded } from '../link/routing.ts';
import { identitiesOf, roleOf } from '../people/accounts.ts';
import { reposOpenTo } from '../sessions/repos.ts';
import type { Work } from '../sessions/work.ts';
import { fail } from './errors.ts';
import { oldestFirst, pageThrough } from './paging.ts';
import { type ApiRequest, asCaller, byId, errors, json, jsonBody, newRouter, noContent, openTo } from './routing.ts';

const oneWorker = { 200: json(Worker, 'The worker'), ...errors };
const credentials = json(WorkerCredentials, 'Its token and the command that joins with it, shown only this once');

const list = createRoute({
  method: 'get',
  path: '/workers',
  summary: 'List workers, oldest first',
  ...openTo('viewer'),
  request: { query: PageQuery },
  responses: {
    200: json(pageOf(Worker), 'Those that are not revoked. Only admins see others’ private ones.'),
    ...errors,
  },
});

const create = createRoute({
  method: 'post',
  path: '/workers',
  summary: 'Create a worker',
  request: { body: jsonBody(NewWorker) },
  responses: { 201: credentials, ...errors },
});

const read = createRoute({
  method: 'get',
  path: '/workers/{id}',
  summary: 'Read a worker',
  request: byId,
  responses: oneWorker,
});

const change = createRoute({
  method: 'patch',
  path: '/workers/{id}',
  summary: 'Change a worker’s name, labels, allowed repos or owner',
  request: { ...byId, body: jsonBody(WorkerChange) },
  responses: oneWorker,
});

const drain = createRoute({
  method: 'post',
  path: '/workers/{id}/drain',
  summary: 'Let a worker finish its turns, and give it no more',
  request: byId,
  responses: oneWorker,
});

const undrain = createRoute({ ...drain, path: '/workers/{id}/undrain', summary: 'Give a drained worker turns again' });

const rotate = createRoute({
  method: 'post',
  path: '/workers/{id}/rotate',
  summary: 'Replace a worker’s token, cutting its link at once',
  request: byId,
  responses: { 200: credentials, ...errors },
});

const revoke = createRoute({
  method: 'delete',
  path: '/workers/{id}',
  summary: 'Revoke a worker, cutting its link at once',
  request: byId,
  responses: noContent('Revoked'),
});

const noSuchWorker = (id: string) => fail(404, `There is no worker ${id}. GET /api/v1/workers lists them.`);

function describe({ worker, running }: Loaded): Worker {
  const { id, name, labels, allowedRepos, ownerId, gatewayId, info } = worker;
  return {
    ...{ id, name, status: statusOf(worker), drained: worker.draining },
    ...{ repos: info?.repos ?? [], allowedRepos, labels, ownLabels: info?.labels ?? [], ownerId },
    pooled: info?.pooled ?? false,
    running,
    capacity: info?.capacity ?? 0,
    model: info?.model ?? null,
    version: info?.version ?? null,
    gatewayId: worker.online ? gatewayId : null,
    seenAt: worker.seenAt?.toISOString() ?? null,
    createdAt: worker.createdAt.toISOString(),
  };
}

async function visibleTo(work: Work, { person, role }: Caller): Promise<Worker[]> {
  const fleet = await fleetOf(work);
  if (role === 'admin') return fleet.map(describe);
  const [ids, open] = [await identitiesOf(work, person), await reposOpenTo(work, person)];
  const known = (repos: string[]) => repos.filter((repo) => open.includes(repo));
  return fleet
    .filter(({ worker }) => isOpenTo(worker, ids))
    .map(describe)
    .map((each) => ({
      ...each,
      repos: known(each.repos),
      allowedRepos: each.allowedRepos && known(each.allowedRepos),
    }));
}

async function find(work: Work, id: string): Promise<Worker> {
  return describe((await fleetOf(work)).find(({ worker }) => worker.id === id) ?? noSuchWorker(id));
}

async function apply(work: Work, id: string, settings: WorkerSettings): Promise<void> {
  const { ownerId } = settings;
  if (ownerId && !(await roleOf(work, { id: ownerId })))
    fail(
      400,
      'ownerId: expected the id of someone who is admitted, such as telegram:123. GET /api/v1/people lists them.',
    );
  if (!(await changeWorker(work, id, settings))) noSuchWorker(id);
}

export function workerRoutes(context: Context) {
  /** The token is in a variable, which other users' `ps` does not show as it does an argument. */
  function credentialsOf(c: ApiRequest, id: string, token: string): WorkerCredentials {
    const address = baseUrlOf(c, context.config);
    const url = /^[\w:/.-]+$/.test(address) ? address : `'${address.replaceAll("'", '%27')}'`;
    return { id, token, command: `PATCHBAY_GATEWAY_URL=${url} PATCHBAY_WORKER_TOKEN=${token} patchbay worker --join` };
  }
  const changed = (c: ApiRequest, id: string, settings: WorkerSettings) =>
    asCaller(context, c, (work) => apply(work, id, settings).then(() => find(work, id)));
  const cuttingLink = <T>(c: ApiRequest, body: (work: Work) => Promise<T>) =>
    asCaller(context, c, body, transactGivingWay);

  return newRouter()
    .openapi(list, async (c) => {
      const all = await asCaller(context, c, visibleTo);
      return c.json(pageThrough(all, c.req.valid('query'), oldestFirst), 200);
    })
    .openapi(create, async (c) => {
      const settings = c.req.valid('json');
      const { id, token } = await asCaller(context, c, async (work) => {
        const enrolled = await enrolWorker(work.tx, settings.name);
        await apply(work, enrolled.id, settings);
        return enrolled;
      });
      return c.json(credentialsOf(c, id, token), 201);
    })
    .openapi(read, async (c) => c.json(await asCaller(context, c, (work) => find(work, c.req.valid('param').id)), 200))
    .openapi(change, async (c) => c.json(await changed(c, c.req.valid('param').id, c.req.valid('json')), 200))
    .openapi(drain, async (c) => c.json(await changed(c, c.req.valid('param').id, { draining: true }), 200))
    .openapi(undrain, async (c) => c.json(await changed(c, c.req.valid('param').id, { draining: false }), 200))
    .openapi(rotate, async (c) => {
      const { id } = c.req.valid('param');
      const token = await cuttingLink(c, async (work) => {
        const worker = await findWorker(work.tx, id);
        if (worker?.gatewayId && id === localWorkerId(worker.gatewayId))
          fail(409, 'This worker runs inside its gateway, and gets a new token at every start. Restart that instead.');
        return rotateToken(work, id);
      });
      return c.json(credentialsOf(c, id, token ?? noSuchWorker(id)), 200);
    })
    .openapi(revoke, async (c) => {
      const { id } = c.req.valid('param');
      if (!(await cuttingLink(c, (work) => revokeWorker(work, id)))) noSuchWorker(id);
      return c.body(null, 204);
    });
}
