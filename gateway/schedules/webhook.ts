// Starts a job from outside. Requests are signed as Standard Webhooks specifies.

import { createHmac } from 'node:crypto';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import { hasArrived } from '../../db/queries/posted.ts';
import { countRuns, findJob, type Job } from '../../db/queries/schedules.ts';
import { JOB_LIMITS } from '../../protocol/schedules.ts';
import type { Context } from '../context.ts';
import { transact } from '../sessions/transact.ts';
import { hashToken, sameToken } from '../tokens.ts';
import { arrivalKey, openJob, startRun } from './runs.ts';

export interface Delivery {
  id: string;
  /** In seconds since 1970. */
  timestamp: string;
  /** One or more, with spaces between. */
  signatures: string;
  body: Buffer;
}

function isSigned(job: Job | undefined, { id, timestamp, signatures, body }: Delivery): boolean {
  if (!job?.secret || !id) return false;
  const hmac = createHmac('sha256', Buffer.from(job.secret, 'base64')).update(`${id}.${timestamp}.`).update(body);
  const expected = `v1,${hmac.digest('base64')}`;
  const isRecent =
    Math.abs(job.now.getTime() - Number(timestamp) * SECOND_MS) <= JOB_LIMITS.webhookSkewMinutes * MINUTE_MS;
  return isRecent && signatures.split(' ', 5).some((signature) => sameToken(signature, expected));
}

/** Only `started` and `duplicate` mean that the delivery is stored. */
export async function receiveDelivery(context: Context, jobId: number, delivery: Delivery) {
  // Before any lock, so that a stranger costs one read.
  if (!isSigned(await context.db.query((tx) => findJob(tx, { id: jobId })), delivery)) return 'unsigned';
  return transact(context, async (work) => {
    const job = await openJob(work, jobId);
    if (!job) return 'unsigned';
    const key = hashToken(delivery.id);
    if (await hasArrived(work.tx, arrivalKey(job, key))) return 'duplicate';
    if (job.pausedBecause) return 'paused';
    if ((await countRuns(work.tx, jobId, 'webhook', HOUR_MS)) >= JOB_LIMITS.webhookRunsPerHour) return 'tooMany';
    const quoted = context.redactor.text(delivery.body.toString()) || undefined;
    const { outcome } = await startRun(work, job, { trigger: 'webhook', key, quoted });
    return ({ active: 'started', skipped: 'busy', refused: 'paused' } as const)[outcome];
  });
}
