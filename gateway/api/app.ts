import { getConnInfo } from '@hono/node-server/conninfo';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import type { Adapter } from '../../adapters/adapter.ts';
import manifest from '../../package.json' with { type: 'json' };
import { LIMITS } from '../../protocol/limits.ts';
import type { Context } from '../context.ts';
import { forgeWebhooks } from '../forges/webhook.ts';
import type { Inbox } from '../intake/inbox.ts';
import { failureLimit } from '../rate.ts';
import { bearerOf, sameToken } from '../tokens.ts';
import { chatRoutes } from './chat.ts';
import { fileRoutes } from './files.ts';
import { healthRoutes } from './health.ts';
import { errorBody, fail, newRouter } from './routing.ts';
import { jobWebhookRoutes } from './schedules.ts';
import { teamRoutes } from './team/index.ts';
import { workerRoutes } from './workers.ts';

const API = '/api/v1';

export function createApp(context: Context, inbox: Inbox, adapters: Adapter[], adminToken: string) {
  const app = newRouter();
  app.use(
    bodyLimit({
      maxSize: LIMITS.httpBodyBytes,
      onError(c) {
        // The rest of the body is never read, so this connection can carry no other request.
        c.header('connection', 'close');
        return fail(413, `The body is over the limit of ${LIMITS.httpBodyBytes} bytes.`);
      },
    }),
  );

  app.route('/', healthRoutes(context, adapters));
  for (const { webhook } of adapters) if (webhook) app.post(webhook.path, (c) => webhook.handle(c.req.raw));
  app.route('/', forgeWebhooks(context));
  app.route('/', jobWebhookRoutes(context));

  const failures = failureLimit();
  app.use(`${API}/*`, (c, next) => {
    const address = getConnInfo(c).remote.address ?? '';
    if (failures.room(address) <= 0) fail(429, 'Too many wrong tokens have come from this address. Wait a minute.');
    if (sameToken(bearerOf(c.req.header('authorization')), adminToken)) return next();
    failures.book(address);
    c.header('www-authenticate', 'Bearer');
    return fail(
      401,
      'Send the admin token as “Authorization: Bearer …”. It is PATCHBAY_ADMIN_TOKEN, or else the file admin-token in the gateway’s home.',
    );
  });
  for (const routes of [workerRoutes(context), chatRoutes(context, inbox), fileRoutes(context), ...teamRoutes(context)])
    app.route(API, routes);
  app.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  app.doc31(`${API}/openapi.json`, {
    openapi: '3.1.0',
    info: { title: 'Patchbay', version: manifest.version },
    security: [{ token: [] }],
  });

  app.notFound((c) => c.json(errorBody(404, `Nothing is at this path. ${API}/openapi.json lists the routes.`), 404));
  app.onError((err, c) => {
    if (err instanceof HTTPException)
      return c.json(errorBody(err.status, context.redactor.text(err.message)), err.status);
    context.log.error({ err, path: c.req.path }, 'A request failed');
    return c.json(errorBody(500, 'The gateway failed. Its log says why.'), 500);
  });
  return app;
}
