import { formatDuration } from '../../base/clock.ts';
import { listDead } from '../../db/queries/outbox.ts';
import { formatUsd, type SessionStatus } from '../../protocol/events.ts';
import { inlineCode, literal, plural } from '../../protocol/markdown.ts';
import { statusOf, workersInService } from '../link/presence.ts';
import { profileOf } from '../sessions/briefing.ts';
import type { Command } from './command.ts';

const HEADLINES: Record<SessionStatus, (age: string) => string> = {
  new: () => '**Ready**',
  queued: (age) => `**Waiting for a worker** for ${age}`,
  running: (age) => `**Working** for ${age}`,
  waiting: (age) => `**Waiting for an answer to the card** for ${age}`,
  done: (age) => `**Idle**: the last request finished ${age} ago`,
  failed: (age) => `**Idle**: the last request failed ${age} ago`,
  stopped: (age) => `**Idle**: the last request was stopped ${age} ago`,
};

export const status: Command = {
  name: 'status',
  summary: 'Show what I am doing, and where',
  bare: true,
  async run({ work, session, conversationId, role, reply }) {
    const workers = await workersInService(work.tx);
    const dead = await listDead(work.tx, role === 'admin' ? undefined : conversationId);
    const { row, now } = session;
    const worker = workers.find(({ id }) => id === row.workerId);
    const model = row.model ?? (await profileOf(session)).model ?? worker?.info?.model;
    const queued = (await session.pending()).length;
    const lines = [
      HEADLINES[row.status](formatDuration(now.getTime() - row.statusAt.getTime())),
      row.repo && `Repo: ${inlineCode(row.repo)}`,
      model && `Model: ${inlineCode(model)}`,
      `Mode: ${row.mode}`,
      worker
        ? `Worker: ${literal(worker.name)} (${statusOf(worker)})`
        : `Workers online: ${workers.filter(({ online }) => online).length}`,
      row.allowRules.length && `Always allowed: ${row.allowRules.map(inlineCode).join(', ')}`,
      queued && `Unread: ${plural(queued, 'message')}`,
      row.costUsd > 0 && `Cost: ${literal(formatUsd(row.costUsd))}`,
      `Session: ${inlineCode(row.id)}`,
      dead[0] && `⚠️ Undelivered: ${plural(dead.length, 'message')}. The latest: ${literal(dead[0].error ?? '')}`,
    ];
    reply(lines.filter(Boolean).join('\n'));
  },
};
