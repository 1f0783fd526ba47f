// Every route under /api/v1. It is loaded on the first request for one.
import { matchedRoutes } from 'hono/route';
import manifest from '../../package.json' with { type: 'json' };
import { LIMITS } from '../../protocol/limits.ts';
import { guard } from '../access/guard.ts';
import type { Context } from '../context.ts';
import type { AppParts } from './app.ts';
import { backupRoutes } from './backup.ts';
import { chatRoutes } from './chat.ts';
import { errorHandler, limitBody, noSuchPath } from './errors.ts';
import { fileRoutes } from './files.ts';
import { type ApiRequest, type Need, newRouter } from './routing.ts';
import { teamRoutes } from './team/index.ts';
import { workerRoutes } from './workers.ts';

const API = '/api/v1';

export function createApi(context: Context, { inbox, adminToken }: AppParts) {
  const api = newRouter();
  const needs = new Map<string, Need | undefined>([[`GET ${API}/openapi.json`, 'viewer']]);
  function needOf(c: ApiRequest): Need {
    const route = matchedRoutes(c).find(({ method }) => method !== 'ALL');
    return needs.get(`${route?.method} ${route?.path}`) ?? 'admin';
  }
  api.use(guard(adminToken, needOf), limitBody(LIMITS.httpBodyBytes));

  for (const routes of [
    workerRoutes(context),
    chatRoutes(context, inbox),
    fileRoutes(context),
    backupRoutes(context),
    ...teamRoutes(context),
  ])
    api.route(API, routes);
  for (const definition of api.openAPIRegistry.definitions) {
    if (definition.type !== 'route') continue;
    const { method, path, 'x-role': need } = definition.route;
    needs.set(`${method.toUpperCase()} ${path.replace(/{(.+?)}/g, ':$1')}`, need as Need | undefined);
  }

  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  api.doc31(`${API}/openapi.json`, {
    openapi: '3.1.0',
    info: { title: 'Patchbay', version: manifest.version },
    security: [{ token: [] }],
  });
  return api.notFound(noSuchPath).onError(errorHandler(context));
}
