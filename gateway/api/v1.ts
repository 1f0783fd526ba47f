// Every route under /api/v1. It is loaded on the first request for one.
import { matchedRoutes } from 'hono/route';
import manifest from '../../package.json' with { type: 'json' };
import { LIMITS } from '../../protocol/limits.ts';
import { guard } from '../access/guard.ts';
import type { Context } from '../context.ts';
import type { AppParts } from './app.ts';
import { approvalRoutes } from './approvals.ts';
import { backupRoutes } from './backup.ts';
import { announceWrites, changeRoutes } from './changes.ts';
import { chatRoutes } from './chat.ts';
import { errorHandler, limitBody, noSuchPath } from './errors.ts';
import { fileRoutes } from './files.ts';
import { overviewRoutes } from './overview.ts';
import { type ApiRequest, type Need, newRouter } from './routing.ts';
import { sessionLogRoutes } from './session-log.ts';
import { sessionWorkspaceRoutes } from './session-workspace.ts';
import { sessionRoutes } from './sessions.ts';
import { shareRoutes } from './shares.ts';
import { signInRoutes } from './sign-ins.ts';
import { teamRoutes } from './team/index.ts';
import { tokenRoutes } from './tokens.ts';
import { workerRoutes } from './workers.ts';

const API = '/api/v1';

/** What a route may declare about itself. */
interface Terms {
  'x-role'?: Need;
  'x-max-body-bytes'?: number;
}

export function createApi(context: Context, { inbox, adapters }: AppParts) {
  const api = newRouter();
  const declared = new Map<string, Terms>([[`GET ${API}/openapi.json`, { 'x-role': 'viewer' }]]);
  function termsOf(c: ApiRequest): Terms {
    const route = matchedRoutes(c).find(({ method }) => method !== 'ALL');
    return route ? (declared.get(`${route.method} ${route.path}`) ?? {}) : {};
  }
  api.use(guard(context, (c) => termsOf(c)['x-role'] ?? 'admin'));
  api.use((c, next) => limitBody(termsOf(c)['x-max-body-bytes'] ?? LIMITS.httpBodyBytes)(c, next));
  api.use(announceWrites(context));

  for (const routes of [
    overviewRoutes(context, adapters),
    changeRoutes(context),
    signInRoutes(context),
    tokenRoutes(context),
    chatRoutes(context, inbox),
    approvalRoutes(context, inbox),
    sessionRoutes(context),
    sessionLogRoutes(context),
    sessionWorkspaceRoutes(context),
    fileRoutes(context),
    shareRoutes(context),
    workerRoutes(context),
    backupRoutes(context),
    ...teamRoutes(context),
  ])
    api.route(API, routes);
  for (const definition of api.openAPIRegistry.definitions) {
    if (definition.type !== 'route') continue;
    const { method, path } = definition.route;
    declared.set(`${method.toUpperCase()} ${path.replace(/{(.+?)}/g, ':$1')}`, definition.route as Terms);
  }

  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  api.doc31(`${API}/openapi.json`, {
    openapi: '3.1.0',
    info: { title: 'Patchbay', version: manifest.version },
    security: [{ token: [] }],
  });
  return api.notFound(noSuchPath).onError(errorHandler(context));
}
