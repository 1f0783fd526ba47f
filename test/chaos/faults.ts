// Every kind of fault. Each says what it can be aimed at, and undoes itself when its time is up.
import { setTimeout } from 'node:timers/promises';
import { until } from '../support/until.ts';
import type { Crowd } from './crowd.ts';
import type { Dice, Range } from './dice.ts';
import type { Machine } from './machine.ts';
import type { Wire } from './wire.ts';
import { LEASE_MS, type World } from './world.ts';

interface Target {
  /** What it hits comes first. No other fault may have any of these meanwhile. */
  claims: string[];
  /** Resolves once all is as before, with whether the fault met any traffic. */
  strike(wait: () => Promise<void>, dice: Dice): Promise<boolean>;
}

export interface FaultKind {
  name: string;
  /** How many are in a deck of about 200. */
  weight: number;
  holdMs: Range;
  targets: Target[];
  /** It can hide from a sender whether a message arrived. */
  muddles?: boolean;
  /** It can cost a worker its attempts. */
  interrupts?: boolean;
  /** Too slow for a short run. */
  long?: boolean;
}

/** After a restart, a process gets time to do some work. */
const REST_MS = 2000;
/** Longer than a turn's lease and the sweep that ends it. */
const PAST_LEASE_MS: Range = [LEASE_MS + 2000, LEASE_MS + 10_000];

const ON_MACHINE = {
  async kill(machine: Machine, wait) {
    await machine.end();
    await wait();
    await machine.restart();
  },
  async terminate(machine: Machine, wait) {
    await Promise.race([machine.end('SIGTERM'), wait()]);
    await machine.end();
    await machine.restart();
  },
  async freeze(machine: Machine, wait) {
    machine.signal('SIGSTOP');
    await wait();
    machine.signal('SIGCONT');
  },
};

const ON_WIRE: Record<string, { begin?(wire: Wire): void; end?(wire: Wire): void }> = {
  cut: { begin: (wire) => wire.cut() },
  refuse: { begin: (wire) => wire.refuse() },
  partition: { begin: (wire) => wire.hold('calls', 'replies') },
  'lose replies': { begin: (wire) => wire.hold('replies'), end: (wire) => wire.cut() },
  strand: { begin: (wire) => wire.strand() },
};

/** Whether `count` rose while `body` ran. */
async function rises(count: () => number, body: () => Promise<unknown>) {
  const before = count();
  await body();
  return count() > before;
}

const onMachines = (how: keyof typeof ON_MACHINE, machines: Machine[]): Target => ({
  claims: machines.map(({ name }) => name),
  async strike(wait) {
    await Promise.all(machines.map((machine) => ON_MACHINE[how](machine, wait)));
    await setTimeout(REST_MS);
    return true;
  },
});

const onWires = (how: string, claims: string[], wires: Wire[]): Target => ({
  claims,
  strike: (wait) =>
    rises(
      () => wires.reduce((sum, { strikes }) => sum + strikes, 0),
      async () => {
        for (const wire of wires) ON_WIRE[how].begin(wire);
        await wait();
        for (const wire of wires) ON_WIRE[how].end?.(wire);
        for (const wire of wires) wire.heal();
      },
    ),
});

export function faultKinds(world: World, crowd: Crowd): FaultKind[] {
  const { gateways, workers, mind, sql, slack } = world;
  const kind = (name: string, weight: number, holdMs: Range, targets: Target[], traits = {}) => ({
    name,
    weight,
    holdMs,
    targets,
    ...traits,
  });
  const [muddles, interrupts] = [{ muddles: true }, { interrupts: true }];

  const each = (how, machines: Machine[]) => machines.map((machine) => onMachines(how, [machine]));
  const ofGateways = (how: string, to: string) =>
    gateways.map(({ name, wires }) => onWires(how, [`${name}-${to}`], [wires[to]]));
  const ofLinks = (how: string) => workers.map(({ name, links }) => onWires(how, [`${name}-gateways`], links));
  const ofModels = (how: string) => workers.map(({ name, toModel }) => onWires(how, [`${name}-model`], [toModel]));
  const wholeDatabase = (how: string) =>
    onWires(
      how,
      gateways.map(({ name }) => `${name}-database`),
      gateways.map(({ wires }) => wires.database),
    );
  // Only a gateway that has been up for a whole lease will end one, so one of them is spared.
  const sparingAGateway = (targets: Target[]) =>
    targets.flatMap((target) => gateways.map(({ name }) => ({ ...target, claims: [...target.claims, name] })));

  const inDatabase = (harm: () => Promise<unknown>): Target => ({
    claims: ['postgres'],
    async strike() {
      await harm();
      await until(() => sql`select`.catch(() => false), 'PostgreSQL to recover');
      return true;
    },
  });
  const endConnections = () =>
    sql`select pg_terminate_backend(pid) from pg_stat_activity where application_name like 'patchbay%'`;
  // When one of its processes is killed, PostgreSQL ends them all and recovers from its log.
  const crashDatabase = async () => {
    process.kill((await sql`select pg_backend_pid() as pid`)[0].pid, 'SIGKILL');
    await setTimeout(500);
  };

  const talksOn = (platform: string) => crowd.present.filter(({ thread }) => thread.id.startsWith(platform));
  const onChat = (platform: string, how): Target => ({
    claims: [platform],
    strike(wait, dice) {
      const threads = talksOn(platform).map(({ thread }) => thread);
      const fault = { kind: how, retryAfterSeconds: dice.between([1, 3]), times: how === 'hung' ? 1 : 2 };
      const victims = how === 'hung' ? dice.shuffled(threads).slice(0, 2) : threads;
      return rises(
        () => victims.reduce((sum, thread) => sum + thread.strikes(), 0),
        async () => {
          const ends = victims.map((thread) => thread.fail(fault));
          await wait();
          for (const end of ends) end();
        },
      );
    },
  });
  const duplicates = (platform: string): Target => ({
    claims: [`${platform} arrivals`],
    async strike(_wait, dice) {
      const recent = talksOn(platform).flatMap(({ arrivals }) => [...arrivals.values()].slice(-3));
      for (const arrival of dice.shuffled(recent).slice(0, 5)) arrival.redeliver();
      return recent.length > 0;
    },
  });
  const renewSocket: Target = {
    claims: ['slack socket'],
    async strike() {
      slack.sockets.disconnect();
      return slack.sockets.live > 0;
    },
  };
  const onModel = (trouble): Target => ({
    claims: ['model'],
    strike: (wait) =>
      rises(
        () => mind.strikes,
        async () => {
          mind.trouble = trouble;
          await wait();
          mind.trouble = undefined;
        },
      ),
  });

  const brief: Range = [300, 2000];
  const seconds: Range = [500, 4000];
  // The bots' lease is 7 s, so some of these pass it on and some do not.
  const aroundLease: Range = [500, 12_000];
  const never: Range = [0, 0];
  return [
    kind('gateway: kill -9', 4, [0, 9000], each('kill', gateways), muddles),
    kind('gateway: kill -9 both', 1, brief, [onMachines('kill', gateways)], muddles),
    kind('gateway: SIGTERM', 2, [3000, 8000], each('terminate', gateways), muddles),
    kind('gateway: freeze', 4, aroundLease, each('freeze', gateways), muddles),
    kind('worker: kill -9', 8, [0, 2000], each('kill', workers), interrupts),
    kind('worker: SIGTERM', 2, seconds, each('terminate', workers), interrupts),
    kind('worker: freeze', 6, seconds, each('freeze', workers)),
    kind(
      'worker: freeze or partition past its lease',
      2,
      PAST_LEASE_MS,
      sparingAGateway([...each('freeze', workers), ...ofLinks('partition')]),
      { long: true },
    ),
    kind('database: crash', 1, never, [inDatabase(crashDatabase)], muddles),
    kind('database: end connections', 2, never, [inDatabase(endConnections)], muddles),
    kind('database: outage', 1, aroundLease, ['refuse', 'partition'].map(wholeDatabase), muddles),
    kind('database: long partition', 1, [6000, 12_000], ofGateways('partition', 'database'), muddles),
    ...Object.keys(ON_WIRE).flatMap((how) => [
      kind(`database: ${how}`, 3, brief, ofGateways(how, 'database'), muddles),
      kind(`link: ${how}`, how === 'partition' || how === 'lose replies' ? 9 : 4, brief, ofLinks(how)),
    ]),
    ...['cut', 'partition', 'lose replies'].flatMap((how) => [
      kind(`slack: ${how}`, 3, seconds, ofGateways(how, 'slack')),
      kind(`telegram: ${how}`, 3, seconds, ofGateways(how, 'telegram'), muddles),
      kind(`model: ${how}`, 4, brief, ofModels(how)),
    ]),
    ...['slack', 'telegram'].flatMap((platform) => [
      kind(`${platform}: 429`, 8, brief, [onChat(platform, 'limited')]),
      kind(`${platform}: 503`, 6, brief, [onChat(platform, 'unavailable')]),
      kind(`${platform}: send unanswered`, 6, brief, [onChat(platform, 'unanswered')], {
        muddles: platform === 'telegram',
      }),
      kind(`${platform}: send hangs`, 1, seconds, [onChat(platform, 'hung')], {
        muddles: platform === 'telegram',
        long: true,
      }),
      kind(`${platform}: duplicates`, 12, never, [duplicates(platform)]),
    ]),
    kind('slack: socket renewed', 3, never, [renewSocket]),
    kind('model: 429', 6, brief, [onModel({ error: { status: 429, retryAfterSeconds: 1 } })]),
    kind('model: 529', 5, brief, [onModel({ error: { status: 529 } })]),
    kind(
      'model: stream breaks',
      6,
      brief,
      ['abruptly', 'cleanly', 'overloaded'].map((breaks) => onModel({ breaks })),
    ),
  ];
}
