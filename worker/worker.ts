// Puts a worker together.
import { join } from 'node:path';
import { every, HOUR_MS } from '../base/clock.ts';
import type { Logger } from '../base/log.ts';
import type { Redactor } from '../base/redact.ts';
import manifest from '../package.json' with { type: 'json' };
import type { GatewayFrame } from '../protocol/frames.ts';
import { Agent } from './agent/agent.ts';
import type { AttemptParts } from './attempt.ts';
import { Attempts } from './attempts.ts';
import type { WorkerConfig } from './config.ts';
import { Errands } from './errands.ts';
import { EXTENSIONS } from './extensions.ts';
import { Calls } from './link/calls.ts';
import { type GatewayAddress, Link } from './link/link.ts';
import { Models } from './models/index.ts';
import type { Environment } from './process/environment.ts';
import { Spawner } from './process/spawner.ts';
import { SessionCache } from './session-cache.ts';
import { tidyLeftovers } from './workspace/leftovers.ts';
import type { Repo } from './workspace/repos.ts';
import { Workspaces } from './workspace/workspaces.ts';

export interface WorkerOptions {
  config: WorkerConfig;
  addresses: GatewayAddress[];
  token: string;
  repos: Repo[];
  /** The caller holds its lock. */
  home: string;
  /** The operator's environment. Git gets it for its credentials; tools get only an allowlisted part. */
  environment: Environment;
  log: Logger;
  redactor: Redactor;
}

export interface Worker {
  /** Resolves at the first welcome. */
  linked: Promise<void>;
  /** Why commands run with no sandbox, and how to get one. */
  sandboxProblem: Promise<string | undefined>;
  /** How many turns it is running. */
  running(): number;
  /** Takes no more turns. Resolves when none is running. */
  drain(): Promise<void>;
  /** Has each turn stop before its next model call, and go back in the queue. */
  park(): void;
  /** Cuts off whatever is still running. */
  close(): Promise<void>;
}

const TIDY_EVERY_MS = 6 * HOUR_MS;

export function startWorker({
  config,
  addresses,
  token,
  repos,
  home,
  environment,
  log,
  redactor,
}: WorkerOptions): Worker {
  const spawner = new Spawner();
  const models = new Models(config, join(home, '.env'));
  const workspaces = new Workspaces({
    home,
    repos,
    spawner,
    environment,
    config,
    log,
    gatewayUrls: addresses.map(({ url }) => url),
  });
  const agent = new Agent(models);
  const materials = { config, home, environment, log, redactor, spawner, models, workspaces, agent };
  agent.extensions.push(...EXTENSIONS.map((create) => create(materials)));
  const commands = agent.extensions.flatMap(({ advertised = [] }) => advertised);
  const link: Link = new Link({
    addresses,
    token,
    info: {
      repos: repos.map(({ name }) => name),
      added: [],
      inPlace: repos.flatMap(({ name, inPlace }) => (inPlace ? name : [])),
      labels: config.labels,
      pooled: config.pooled,
      stopping: false,
      version: manifest.version,
      capacity: config.capacity,
      commands,
      ...models.offered,
    },
    log,
    liveAttempts: () => attempts.live.map(({ dispatch }) => dispatch.ref),
    onFrame,
    onRevoked: () => attempts.revokeAll(),
  });
  const parts: AttemptParts = {
    link,
    calls: new Calls(link),
    cache: new SessionCache(),
    workspaces,
    mirrorOf: (repo) => workspaces.mirrorOf(repo),
    engine: agent,
    redactor,
    log,
  };
  const attempts = new Attempts(parts);
  const errands = new Errands(parts, agent);
  let onLinked = () => {};
  const linked = new Promise<void>((resolve) => (onLinked = resolve));

  function onFrame(frame: GatewayFrame): void {
    if (frame.type === 'dispatch' || frame.type === 'errand') workspaces.learn(frame);
    if (frame.type === 'errand') void errands.run(frame);
    else if (frame.type === 'reply') parts.calls.receive(frame);
    else attempts.receive(frame);
    if (frame.type === 'welcome') {
      parts.calls.resend();
      onLinked();
    }
  }

  const shutdown = new AbortController();
  const running = link.run(shutdown.signal);
  // So that the first turn finds them ready. Any failure comes up again in that turn, where someone is listening.
  void linked.then(() => Promise.allSettled([models.provider(config.model), workspaces.keepFresh(shutdown.signal)]));
  const tidy = () =>
    tidyLeftovers(join(home, 'workspaces'), (sessionId, checkoutId) =>
      parts.calls.ask(sessionId, 'isReplaced', { checkoutId }, shutdown.signal),
    ).catch((err) => shutdown.signal.aborted || log.warn({ err }, 'Could not tidy the clones that sessions have left'));
  void linked.then(tidy).then(() => every(TIDY_EVERY_MS, shutdown.signal, tidy));

  return {
    linked,
    sandboxProblem: workspaces.sandbox.problem(),
    running: () => attempts.size,
    drain() {
      link.announceStop();
      return attempts.allFinished();
    },
    park: () => attempts.park(),
    async close() {
      // In this order: after goodbye, the gateway may give these sessions to others.
      attempts.revokeAll();
      shutdown.abort();
      await Promise.all([running, attempts.allFinished()]);
      await Promise.allSettled(agent.extensions.map((extension) => extension.close?.()));
      spawner.close();
    },
  };
}
