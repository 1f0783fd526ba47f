import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { type Job, listJobs } from '../../../db/queries/schedules.ts';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { NewSchedule, Schedule, ScheduleRun, StartedRun } from '../../../protocol/api/team/schedules.ts';
import type { Person } from '../../../protocol/policy.ts';
import type { Caller } from '../../access/caller.ts';
import type { Context } from '../../context.ts';
import { identitiesOf } from '../../people/accounts.ts';
import {
  createJob,
  deleteJob,
  isFinished,
  ownerOf,
  pauseJob,
  readRequest,
  replaceSecret,
  resumeJob,
  type Setup,
  setupOf,
  ZoneUnknown,
} from '../../schedules/jobs.ts';
import { type OpenJob, openJob, runNow, stopRun } from '../../schedules/runs.ts';
import { comingRuns } from '../../schedules/timing.ts';
import { webhookPathOf } from '../../schedules/wording.ts';
import { zoneNamed } from '../../schedules/zones.ts';
import { reposOpenTo } from '../../sessions/repos.ts';
import type { Work } from '../../sessions/work.ts';
import { readCursor, toPage } from '../paging.ts';
import { refuseWith } from '../refusals.ts';
import {
  type ApiRequest,
  asCaller,
  digestOf,
  errors,
  fail,
  IDEMPOTENT,
  json,
  jsonBody,
  newRouter,
  noContent,
  openTo,
} from '../routing.ts';
import { lockSessionFor } from '../session-access.ts';
import { byNumber, Serial } from './shared.ts';

const list = createRoute({
  method: 'get',
  path: '/schedules',
  summary: 'List scheduled jobs: your own, or for an admin, everyone’s',
  ...openTo('viewer'),
  request: { query: PageQuery },
  responses: { 200: json(pageOf(Schedule), 'Newest first'), ...errors },
});

const create = createRoute({
  method: 'post',
  path: '/schedules',
  summary: 'Create a job',
  ...openTo('member'),
  request: { headers: IDEMPOTENT, body: jsonBody(NewSchedule) },
  responses: { 201: json(Schedule, 'The job, with its webhook’s secret if it has one'), ...errors },
});

/** As in chat, a job's owner keeps control of it when they are made a viewer. */
const onAJob = { ...openTo('viewer'), request: byNumber };

const change = createRoute({
  method: 'patch',
  path: '/schedules/{id}',
  summary: 'Pause or resume a job',
  ...onAJob,
  request: { ...byNumber, body: jsonBody(z.strictObject({ paused: z.boolean() })) },
  responses: { 200: json(Schedule, 'The job'), ...errors },
});

const remove = createRoute({
  method: 'delete',
  path: '/schedules/{id}',
  summary: 'Delete a job and its run log',
  ...onAJob,
  responses: noContent('Deleted'),
});

const listRuns = createRoute({
  method: 'get',
  path: '/schedules/{id}/runs',
  summary: 'List a job’s runs',
  ...onAJob,
  request: { ...byNumber, query: PageQuery },
  responses: { 200: json(pageOf(ScheduleRun), 'Newest first'), ...errors },
});

const run = createRoute({
  method: 'post',
  path: '/schedules/{id}/runs',
  summary: 'Run a job now',
  ...onAJob,
  responses: { 202: json(StartedRun, 'The run’s session'), ...errors },
});

const stop = createRoute({
  method: 'post',
  path: '/schedules/{id}/stop',
  summary: 'Stop a job’s active run',
  ...onAJob,
  responses: noContent('Stopped'),
});

const rotate = createRoute({
  method: 'post',
  path: '/schedules/{id}/secret',
  summary: 'Replace the secret of a job’s webhook',
  ...onAJob,
  responses: { 200: json(Schedule, 'The job, with its new secret'), ...errors },
});

async function toSchedule(job: Job, { withSecret = false } = {}): Promise<Schedule> {
  const { id, task, timeZone, repo, mode, pausedBecause } = job;
  return {
    ...{ id, when: job.timing.words, task, timeZone, owner: ownerOf(job), repo, mode, pausedBecause },
    status: isFinished(job) ? 'finished' : pausedBecause ? 'paused' : 'active',
    nextRuns: pausedBecause ? [] : (await comingRuns(job)).map((at) => at.toISOString()),
    webhookPath: job.secret ? webhookPathOf(job) : undefined,
    secret: (withSecret && job.secret) || undefined,
  };
}

const owns = async (work: Work, { person, role }: Caller, ownerId: string) =>
  role === 'admin' || (await identitiesOf(work, person)).includes(ownerId);

async function setupFor(work: Work, caller: Caller, { sessionId, repo, mode }: NewSchedule): Promise<Setup> {
  const { person, role } = caller;
  if (mode === 'bypassPermissions' && role !== 'admin') fail(403, 'Only an admin can use bypassPermissions.');
  const beside = sessionId ? await setupOf(await lockSessionFor(work, person, sessionId), person) : undefined;
  const open = await reposOpenTo(work, person);
  const chosen = repo ?? beside?.repo ?? (open.length === 1 ? open[0] : undefined);
  if (!chosen || !open.includes(chosen)) fail(400, `repo: name one that a worker has: ${open.join(', ') || 'none'}.`);
  const direct = { conversationId: person.id, placeId: person.id, private: true, model: null };
  return { ...(beside ?? direct), repo: chosen, mode: mode ?? beside?.mode ?? work.context.config.mode };
}

function newestPage<Row extends { id: number }>(newestFirst: Row[], { limit, cursor }: PageQuery) {
  const before = readCursor(cursor, Serial) ?? Number.POSITIVE_INFINITY;
  return toPage(
    newestFirst.filter(({ id }) => id < before),
    limit,
    ({ id }) => id,
  );
}

export function scheduleRoutes(context: Context) {
  const withJob = <T>(c: ApiRequest, id: number, act: (work: Work, job: OpenJob, by: Person) => Promise<T>) =>
    asCaller(context, c, async (work, caller) => {
      const job = await openJob(work, id);
      if (!job || !(await owns(work, caller, job.ownerId)))
        fail(404, `There is no job ${id}. GET /api/v1/schedules lists them.`);
      return { job, result: await act(work, job, caller.person) };
    }).catch(refuseWith(409));

  return newRouter()
    .openapi(list, async (c) => {
      const jobs = await asCaller(context, c, async (work, { person, role }) =>
        listJobs(work.tx, role === 'admin' ? {} : { ownerIds: await identitiesOf(work, person) }),
      );
      const { items, nextCursor } = newestPage(jobs, c.req.valid('query'));
      return c.json({ items: await Promise.all(items.map((job) => toSchedule(job))), nextCursor }, 200);
    })
    .openapi(create, async (c) => {
      const body = c.req.valid('json');
      const timeZone =
        body.timeZone === undefined
          ? undefined
          : (zoneNamed(body.timeZone) ?? fail(400, 'timeZone: expected a name such as Europe/Berlin.'));
      const { job, fresh } = await asCaller(context, c, async (work, caller) => {
        const setup = await setupFor(work, caller, body);
        return createJob(work, digestOf(c, body), { owner: caller.person, setup, ...readRequest(body), timeZone });
      }).catch((error) =>
        error instanceof ZoneUnknown
          ? fail(400, 'timeZone: this time needs one, such as Europe/Berlin.')
          : refuseWith(400)(error),
      );
      return c.json(await toSchedule(job, { withSecret: fresh }), 201);
    })
    .openapi(change, async (c) => {
      const { job } = await withJob(c, c.req.valid('param').id, c.req.valid('json').paused ? pauseJob : resumeJob);
      return c.json(await toSchedule(job), 200);
    })
    .openapi(remove, async (c) => {
      await withJob(c, c.req.valid('param').id, deleteJob);
      return c.body(null, 204);
    })
    .openapi(listRuns, async (c) => {
      const { result } = await withJob(c, c.req.valid('param').id, async (_, job) => job.runs);
      const runs = result.map((each) => ScheduleRun.parse({ ...each, at: each.createdAt.toISOString() }));
      return c.json(newestPage(runs, c.req.valid('query')), 200);
    })
    .openapi(run, async (c) => {
      const { result: sessionId } = await withJob(c, c.req.valid('param').id, runNow);
      return c.json({ sessionId }, 202);
    })
    .openapi(stop, async (c) => {
      await withJob(c, c.req.valid('param').id, stopRun);
      return c.body(null, 204);
    })
    .openapi(rotate, async (c) => {
      const { job } = await withJob(c, c.req.valid('param').id, replaceSecret);
      return c.json(await toSchedule(job, { withSecret: true }), 200);
    });
}
