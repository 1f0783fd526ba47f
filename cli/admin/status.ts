import type { Command } from 'commander';
import { formatDuration } from '../../base/clock.ts';
import { Overview, Version } from '../../protocol/api/overview.ts';
import { UsageReport } from '../../protocol/api/team/usage.ts';
import { formatUsd } from '../../protocol/events.ts';
import { plural } from '../../protocol/markdown.ts';
import { ask } from './client.ts';
import { printing } from './command.ts';
import { facts, type Outcome, when } from './output.ts';

async function status(): Promise<Outcome> {
  const [{ version }, overview, { total: today }] = await Promise.all([
    ask(Version, 'GET', 'version'),
    ask(Overview, 'GET', 'overview'),
    ask(UsageReport, 'GET', 'usage?days=1'),
  ]);
  const { queue, sessions, workers, health } = overview;
  const problems = Object.entries(health?.problems ?? {}).map(([part, problem]) => `${part}: ${problem}`);
  if (workers.online === 0) problems.push('no worker is online');
  const oldest = queue.oldestQueuedAt ? ` (the oldest ${when(queue.oldestQueuedAt)})` : '';
  const text = facts({
    Gateway: `${version}${health ? `, up ${formatDuration(health.uptimeMs)}, on the ${health.database} database` : ''}`,
    Platforms: health && (health.platforms.join(', ') || 'none'),
    Workers: `${workers.online} of ${workers.total} online, with room for ${plural(workers.capacity, 'turn')}`,
    Turns: `${queue.running} running, ${queue.waiting} waiting for a person, ${queue.queued} queued${oldest}`,
    Sessions: `${sessions.total.toLocaleString('en')}, of which ${sessions.activeInLastDay.toLocaleString('en')} in the last day`,
    Today: `${formatUsd(today.usd)} in ${plural(today.calls, 'model call')}`,
    Undelivered: health?.undelivered ? plural(health.undelivered, 'message') : undefined,
    Problems: problems.join('; ') || 'none',
  });
  return { data: { version, ...overview, today }, text, unwell: problems.length > 0 };
}

export function addStatusCommand(admin: Command): void {
  admin
    .command('status')
    .description('show health, the queue and today’s spending; exits with 1 on a problem')
    .action(printing(status));
}
