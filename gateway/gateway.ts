// Puts a gateway together. Starting is also recovering: each part just takes up what the database holds.
import { once, setMaxListeners } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { loadAdapters } from '../adapters/index.ts';
import { pause, SECOND_MS } from '../base/clock.ts';
import { codeOf, type Logger, messageOf, UserError } from '../base/log.ts';
import type { Redactor } from '../base/redact.ts';
import { Database } from '../db/database.ts';
import { unlinkAllOf } from '../db/queries/workers.ts';
import { hostFor } from './adapter-host.ts';
import { createApp } from './api/app.ts';
import { runBot } from './bot.ts';
import type { GatewayConfig } from './config.ts';
import type { Context } from './context.ts';
import { Inbox } from './intake/inbox.ts';
import { enrolWorker, localWorkerId } from './link/presence.ts';
import { LinkServer } from './link/server.ts';
import { LiveBoard } from './live-board.ts';
import { offerFirstAdmin } from './people/pairing.ts';
import { keepTime } from './schedules/timekeeper.ts';
import { transact } from './sessions/transact.ts';
import { SettingsCache } from './settings/setting.ts';
import { Signals } from './signals.ts';
import { keepSweeping } from './sweep.ts';

/** How long a stop waits for the bots' last sends, and then for requests that are being handled. */
const LAST_SENDS_MS = 6 * SECOND_MS;
const LAST_REQUESTS_MS = 2 * SECOND_MS;
/** Longer than clients and proxies keep an idle connection, or one could reuse it just as we close it. */
const KEEP_ALIVE_MS = 150 * SECOND_MS;

export interface GatewayOptions {
  /** Names the home, whose lock the caller holds. */
  id: string;
  config: GatewayConfig;
  adminToken: string;
  dataFolder: string;
  log: Logger;
  redactor: Redactor;
}

export interface Gateway {
  context: Context;
  port: number;
  /** A fresh token for the worker that runs in this same process. */
  enrolLocalWorker(name: string): Promise<string>;
  /** A code that makes whoever sends it the first admin. Nothing, if there is an admin. */
  offerFirstAdmin(): Promise<string | undefined>;
  close(): Promise<void>;
}

const atMost = (ms: number, work: Promise<unknown>) => Promise.race([work, setTimeout(ms, undefined, { ref: false })]);

export async function startGateway({
  id,
  config,
  adminToken,
  dataFolder,
  log,
  redactor,
}: GatewayOptions): Promise<Gateway> {
  const serving = { waitMs: config.databaseWaitSeconds * SECOND_MS };
  const db = await Database.open({ url: config.databaseUrl, folder: dataFolder, log, serving });
  const stop = new AbortController();
  const shutdown = new AbortController();
  setMaxListeners(0, shutdown.signal);
  let upSince = performance.now();
  const context: Context = {
    id,
    config,
    adminToken,
    db,
    log,
    redactor,
    signals: new Signals(db),
    live: new LiveBoard(),
    settings: new SettingsCache(),
    links: new Map(),
    bots: new Set(),
    uptimeMs: () => performance.now() - upSince,
    resetUptime() {
      upSince = performance.now();
    },
    stopping: stop.signal,
    closing: shutdown.signal,
  };
  await db.query((tx) => unlinkAllOf(tx, id));
  context.signals.on('settings', context.closing, ({ kind }) => context.settings.forget(kind));
  context.signals.on('sweep', context.closing, () => context.settings.forget());
  if (db.shared) context.peers = await (await import('./peers/join.ts')).joinPeers(context);

  const inbox = new Inbox(context);
  const adapters = await loadAdapters(config, (platform) => hostFor(context, inbox, platform));
  const links = new LinkServer(context);
  const app = createApp(context, inbox, adapters);
  const requests = new Set<Promise<unknown>>();
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS },
    getRequestListener((request, env) => {
      const response = Promise.resolve(app.fetch(request, env)).finally(() => requests.delete(response));
      requests.add(response);
      return response;
    }),
  );
  server.on('upgrade', (request, socket, head) => void links.upgrade(request, socket, head));
  try {
    await once(server.listen(config.port, config.host), 'listening');
  } catch (error) {
    shutdown.abort();
    await db.close();
    const cause = codeOf(error) === 'EADDRINUSE' ? 'another program is using that port' : messageOf(error);
    throw new UserError(
      `Cannot listen on ${config.host}:${config.port}: ${cause}. Set PATCHBAY_PORT or PATCHBAY_HOST.`,
    );
  }
  const running = Promise.all([keepSweeping(context), keepTime(context)]);
  const bots = Promise.all(adapters.map((adapter) => runBot(context, adapter)));

  return {
    context,
    port: (server.address() as AddressInfo).port,
    enrolLocalWorker: async (name) => (await db.query((tx) => enrolWorker(tx, name, localWorkerId(id)))).token,
    offerFirstAdmin: () => transact(context, offerFirstAdmin),
    async close() {
      stop.abort();
      // A load balancer needs a moment to see that we are unready. With no other gateway, it has nowhere else to go.
      const unreadyMs = context.peers?.any ? config.unreadySeconds * SECOND_MS : 0;
      await Promise.all([atMost(LAST_SENDS_MS, bots), pause(unreadyMs)]);
      server.close();
      await atMost(LAST_REQUESTS_MS, Promise.allSettled(requests));
      shutdown.abort();
      links.close();
      await Promise.all([running, context.peers?.send({ type: 'goodbye' }), setImmediate()]);
      server.closeAllConnections();
      await db.query((tx) => unlinkAllOf(tx, id)).catch(() => {});
      await db.close();
    },
  };
}
