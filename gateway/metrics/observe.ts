// Counts and logs what happens to a turn, once it is committed. Nothing that anyone wrote is logged.
import { SECOND_MS } from '../../base/clock.ts';
import { isActive, type SessionStatus, spendOf, unwrap, type WorkerEvent } from '../../protocol/events.ts';
import type { Session } from '../sessions/session.ts';
import { tallyOf } from './tally.ts';

const MODEL_NAME_CHARS = 100;

/** Call it just before the status changes. */
export function observeStatus(session: Session, to: SessionStatus): void {
  const { row, work, ref, workedMs } = session;
  const { status: from, conversationId, workerId } = row;
  const sinceMs = Math.max(0, session.now.getTime() - row.statusAt.getTime());
  work.afterCommit.push(() => {
    const { log } = work.context;
    const tally = tallyOf(work.context);
    if (to === 'running') {
      tally.queueWait.add({}, sinceMs / SECOND_MS);
      log.info({ ...ref, conversationId, workerId, queuedMs: sinceMs }, 'Turn running');
    } else if (!isActive(to)) {
      tally.turns.add({ outcome: to });
      tally.turnWork.add({}, workedMs / SECOND_MS);
      log.info({ ...ref, workedMs }, `Turn ${to}`);
    } else if (to === 'queued' && from === 'running') {
      tally.interruptions.add({});
      log.info({ ...ref, workerId }, 'Turn queued again');
    } else if (row.status === to) log.info({ ...ref, conversationId }, `Turn ${to}`);
  });
}

export function observeEvents({ work, ref }: Session, events: WorkerEvent[]): void {
  work.afterCommit.push(() => {
    const { log } = work.context;
    const tally = tallyOf(work.context);
    for (const event of events.map(unwrap)) {
      const spend = spendOf(event);
      if (spend) {
        const { usage, costUsd, durationMs } = spend;
        const model = spend.model.slice(0, MODEL_NAME_CHARS);
        tally.modelCalls.add({ model }, durationMs / SECOND_MS);
        tally.tokens.add({ model, kind: 'input' }, usage.inputTokens);
        tally.tokens.add({ model, kind: 'output' }, usage.outputTokens);
        tally.tokens.add({ model, kind: 'cache_read' }, usage.cacheReadTokens);
        tally.tokens.add({ model, kind: 'cache_write' }, usage.cacheWriteTokens);
        if (costUsd !== undefined) tally.cost.add({ model }, costUsd);
        log.debug({ ...ref, model, durationMs, costUsd }, 'Model answered');
      } else if (event.type === 'tool_started') {
        log.debug({ ...ref, callId: event.callId, tool: event.tool }, 'Tool started');
      } else if (event.type === 'tool_result') {
        const { callId, outcome, durationMs } = event;
        if (durationMs !== undefined) tally.toolCalls.add({ outcome }, durationMs / SECOND_MS);
        log.debug({ ...ref, callId, outcome, durationMs }, 'Tool ended');
      }
    }
  });
}
