import { Hono } from 'hono';
import { z } from 'zod';
import type { ForgeKind } from '../../protocol/forges.ts';
import { fail } from '../api/errors.ts';
import type { Context } from '../context.ts';
import { transact } from '../sessions/transact.ts';
import { githubHook } from './github.ts';
import { gitlabHook } from './gitlab.ts';
import type { Hook } from './news.ts';
import { relay } from './relay.ts';

const HOOKS: Record<ForgeKind, Hook> = { github: githubHook, gitlab: gitlabHook };

export function forgeWebhooks(context: Context) {
  const router = new Hono();
  for (const [forge, hook] of Object.entries(HOOKS)) {
    router.post(`/${forge}/webhook`, async (c) => {
      const secret = context.config.forgeWebhookSecret;
      if (!secret) fail(401, 'This webhook is off. Set PATCHBAY_FORGE_WEBHOOK_SECRET on the gateway.');
      const { headers } = c.req.raw;
      const body = Buffer.from(await c.req.arrayBuffer());
      if (!hook.isAuthentic(headers, body, secret))
        fail(401, 'The webhook’s secret is not the gateway’s PATCHBAY_FORGE_WEBHOOK_SECRET.');
      const news = newsIn(hook, headers, body.toString());
      const outcome = news && (await transact(context, (work) => relay(work, forge, news)));
      return c.json({ outcome: outcome ?? 'ignored' });
    });
  }
  return router;
}

function newsIn(hook: Hook, headers: Headers, body: string) {
  // A form is what GitHub sends unless it is told otherwise.
  const isForm = headers.get('content-type')?.startsWith('application/x-www-form-urlencoded');
  try {
    return hook.read(headers, JSON.parse(isForm ? (new URLSearchParams(body).get('payload') ?? '') : body));
  } catch (error) {
    return fail(400, error instanceof z.ZodError ? z.prettifyError(error) : 'The body is not JSON.');
  }
}
