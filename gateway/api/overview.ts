import { createRoute } from '@hono/zod-openapi';
import type { Adapter } from '../../adapters/adapter.ts';
import { DAY_MS } from '../../base/clock.ts';
import { countUndelivered } from '../../db/queries/posted.ts';
import { countActive, countSessions } from '../../db/queries/session-list.ts';
import manifest from '../../package.json' with { type: 'json' };
import { Overview, Version } from '../../protocol/api/overview.ts';
import { PROTOCOL_VERSION } from '../../protocol/frames.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Context } from '../context.ts';
import { workersInService } from '../link/presence.ts';
import { lookUp } from '../sessions/look-up.ts';
import { sessionsOpenTo } from '../sessions/visibility.ts';
import type { Work } from '../sessions/work.ts';
import { problemsOf } from './health.ts';
import { errors, json, newRouter, openTo } from './routing.ts';

const overview = createRoute({
  method: 'get',
  path: '/overview',
  summary: 'Count sessions, the queue and workers, and report health',
  ...openTo('viewer'),
  responses: { 200: json(Overview, 'As of now'), ...errors },
});

const version = createRoute({
  method: 'get',
  path: '/version',
  summary: 'Say which version this gateway runs',
  ...openTo('viewer'),
  responses: { 200: json(Version, 'The versions'), ...errors },
});

async function countsFor(work: Work, person: Person): Promise<Overview> {
  const { tx } = work;
  const open = await sessionsOpenTo(work, person);
  const active = await countActive(tx, open);
  const [queued, running, waiting] = ['queued', 'running', 'waiting'].map((name) =>
    active.find(({ status }) => status === name),
  );
  const workers = await workersInService(tx);
  const online = workers.filter((worker) => worker.online);
  const capacity = online.reduce((sum, { info }) => sum + (info?.capacity ?? 0), 0);
  return {
    queue: {
      queued: queued?.sessions ?? 0,
      running: running?.sessions ?? 0,
      waiting: waiting?.sessions ?? 0,
      oldestQueuedAt: queued?.since?.toISOString() ?? null,
    },
    sessions: { total: await countSessions(tx, open), activeInLastDay: await countSessions(tx, open, DAY_MS) },
    workers: { online: online.length, total: workers.length, capacity },
  };
}

const healthOf = async (context: Context, adapters: Adapter[]): Promise<Overview['health']> => ({
  database: context.db.shared ? 'postgresql' : 'embedded',
  platforms: adapters.map(({ platform }) => platform),
  problems: await problemsOf(context, adapters),
  undelivered: await context.db.query(countUndelivered),
  uptimeMs: Math.round(context.uptimeMs()),
});

export const overviewRoutes = (context: Context, adapters: Adapter[]) =>
  newRouter()
    .openapi(overview, async (c) => {
      const { person, role } = c.var.caller;
      const counts = await lookUp(context, (work) => countsFor(work, person));
      return c.json({ ...counts, health: role === 'admin' ? await healthOf(context, adapters) : undefined }, 200);
    })
    .openapi(version, (c) =>
      c.json({ version: manifest.version, workerProtocol: PROTOCOL_VERSION, node: process.versions.node }, 200),
    );
