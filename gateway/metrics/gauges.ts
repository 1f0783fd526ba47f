// How things stand at the moment of a scrape.
import { activeTurns, databaseBytes, unsentMessages, waitingTurns } from '../../db/queries/vitals.ts';
import manifest from '../../package.json' with { type: 'json' };
import type { Context } from '../context.ts';
import { statusOf, workersInService } from '../link/presence.ts';
import type { Family, Sample } from './tally.ts';

const gauge = (name: string, help: string, values: number | Sample[]): Family => ({
  name: `patchbay_${name}`,
  help,
  type: 'gauge',
  values: typeof values === 'number' ? [{ labels: {}, value: values }] : values,
});

const each = (label: string, names: readonly string[], valueFor: (name: string) => number | undefined) =>
  names.map((name) => ({ labels: { [label]: name }, value: valueFor(name) ?? 0 }));

export function gatewayGauges(
  { links, bots }: Context,
  platforms: string[],
  problems: Record<string, string>,
): Family[] {
  const linked = [...links.values()];
  const total = (amount: (link: (typeof linked)[number]) => number) =>
    linked.reduce((sum, link) => sum + amount(link), 0);
  return [
    gauge('build_info', 'The version of this gateway.', [{ labels: { version: manifest.version }, value: 1 }]),
    gauge('ready', 'Whether /readyz reports no problem.', Number(Object.keys(problems).length === 0)),
    gauge('database_up', 'Whether this gateway can write to the database.', Number(!problems.database)),
    gauge(
      'platform_up',
      'Whether this gateway knows of no problem with the platform.',
      each('platform', platforms, (platform) => Number(!problems[platform])),
    ),
    gauge(
      'bot_running',
      'Whether this gateway is the one that runs the bot.',
      each('platform', platforms, (platform) => Number(bots.has(platform))),
    ),
    gauge('links', 'Workers that are linked to this gateway.', linked.length),
    gauge('link_slots', 'Turns that those workers run, and further turns that they would take.', [
      { labels: { state: 'busy' }, value: total(({ attempts }) => attempts.length) },
      { labels: { state: 'free' }, value: total(({ freeSlots }) => Math.max(0, freeSlots)) },
    ]),
    gauge(
      'link_unsent_bytes',
      'What waits in this gateway for those workers to read it.',
      total(({ socket }) => socket.bufferedAmount),
    ),
  ];
}

/** Every gateway gives the same figures for these, which is what their prefix says. */
export function databaseGauges({ db }: Context, platforms: string[]): Promise<Family[]> {
  return db.query(async (tx) => {
    const turns = [...(await activeTurns(tx)), ...(await waitingTurns(tx))];
    const unsent = await unsentMessages(tx);
    const workers = await workersInService(tx);
    const byStatus = (field: 'count' | 'oldestSeconds') =>
      each('status', ['queued', 'running', 'waiting'], (name) => turns.find(({ status }) => status === name)?.[field]);
    const allPlatforms = [...new Set([...platforms, ...unsent.map(({ platform }) => platform)])];
    const byPlatform = (state: 'pending' | 'dead', field: 'count' | 'oldestSeconds') =>
      each(
        'platform',
        allPlatforms,
        (name) => unsent.find((row) => row.state === state && row.platform === name)?.[field],
      );
    return [
      gauge('db_turns', 'Turns that have not ended.', byStatus('count')),
      gauge('db_oldest_turn_seconds', 'The longest that any turn has had this status.', byStatus('oldestSeconds')),
      gauge('db_outbox_pending', 'Messages that are still to be sent.', byPlatform('pending', 'count')),
      gauge('db_outbox_oldest_seconds', 'The age of the oldest of those.', byPlatform('pending', 'oldestSeconds')),
      gauge('db_outbox_dead', 'Messages that could not be delivered.', byPlatform('dead', 'count')),
      gauge(
        'db_workers',
        'Workers that are not revoked.',
        each(
          'status',
          ['online', 'draining', 'offline'],
          (name) => workers.filter((row) => statusOf(row) === name).length,
        ),
      ),
      gauge('db_size_bytes', 'The size of the database, without its write-ahead log.', await databaseBytes(tx)),
    ];
  });
}
