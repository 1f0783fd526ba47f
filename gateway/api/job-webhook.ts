import { Hono } from 'hono';
import { JOB_LIMITS } from '../../protocol/schedules.ts';
import type { Context } from '../context.ts';
import { receiveDelivery } from '../schedules/webhook.ts';
import { fail } from './errors.ts';

const REFUSALS = {
  unsigned: [
    401,
    `Sign the request with the job’s secret, as Standard Webhooks does, and a timestamp within ${JOB_LIMITS.webhookSkewMinutes} minutes.`,
  ],
  paused: [409, 'The job is paused, so this was not stored. Resume it, then send this again.'],
  busy: [429, 'The job’s last run is still active, so this was not stored. Send it again later.'],
  tooMany: [
    429,
    `The job has run ${JOB_LIMITS.webhookRunsPerHour} times in an hour, so this was not stored. Send it again later.`,
  ],
} as const;

/** Outside the API: the signature stands in for its token. */
export const jobWebhookRoutes = (context: Context) =>
  new Hono().post('/hooks/jobs/:id{[0-9]{1,12}}', async (c) => {
    const body = Buffer.from(await c.req.arrayBuffer());
    if (body.length > JOB_LIMITS.webhookBytes)
      fail(413, `The body is over the limit of ${JOB_LIMITS.webhookBytes} bytes.`);
    const header = (name: string) => c.req.header(`webhook-${name}`) ?? '';
    const delivery = { id: header('id'), timestamp: header('timestamp'), signatures: header('signature'), body };
    const outcome = await receiveDelivery(context, Number(c.req.param('id')), delivery);
    if (outcome === 'started' || outcome === 'duplicate') return c.json({ status: outcome }, 202);
    const [status, message] = REFUSALS[outcome];
    if (status === 429) c.header('retry-after', '60');
    return fail(status, message);
  });
