import type { Context } from '../../context.ts';
import { auditRoutes } from '../audit.ts';
import { scheduleRoutes } from '../schedules.ts';
import { undeliveredRoutes } from '../undelivered.ts';

/** The routes by which a team runs its Patchbay. */
export const teamRoutes = (context: Context) =>
  [undeliveredRoutes, auditRoutes, scheduleRoutes].map((routes) => routes(context));
