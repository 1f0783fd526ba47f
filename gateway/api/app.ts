import { Hono } from 'hono';
import type { Adapter } from '../../adapters/adapter.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { consoleRoutes } from '../console/routes.ts';
import type { Context } from '../context.ts';
import { forgeWebhooks } from '../forges/webhook.ts';
import type { Inbox } from '../intake/inbox.ts';
import { metricsRoute } from '../metrics/route.ts';
import { errorHandler, limitBody, noSuchPath } from './errors.ts';
import { healthRoutes } from './health.ts';
import { jobWebhookRoutes } from './job-webhook.ts';

export interface AppParts {
  inbox: Inbox;
  adapters: Adapter[];
}

export function createApp(context: Context, inbox: Inbox, adapters: Adapter[]) {
  const app = new Hono();
  let api: Promise<Pick<Hono, 'fetch'>> | undefined;
  app.all('/api/v1/*', async (c) => {
    api ??= import('./v1.ts').then(({ createApi }) => createApi(context, { inbox, adapters }));
    return (await api).fetch(c.req.raw, c.env);
  });

  app.use(limitBody(LIMITS.httpBodyBytes));
  app.route('/', healthRoutes(context, adapters));
  app.route('/', metricsRoute(context, adapters));
  for (const { webhook } of adapters) if (webhook) app.post(webhook.path, (c) => webhook.handle(c.req.raw));
  app.route('/', forgeWebhooks(context));
  app.route('/', jobWebhookRoutes(context));
  app.route('/', consoleRoutes());
  return app.notFound(noSuchPath).onError(errorHandler(context));
}
