import type { Context } from '../../context.ts';
import { auditRoutes } from './audit.ts';
import { bindingRoutes } from './bindings.ts';
import { extensionRoutes } from './extensions.ts';
import { memoryRoutes } from './memory.ts';
import { pairingRoutes } from './pairings.ts';
import { peopleRoutes } from './people.ts';
import { pluginRoutes } from './plugins.ts';
import { profileRoutes } from './profiles.ts';
import { repoRoutes } from './repos.ts';
import { ruleRoutes } from './rules.ts';
import { scheduleRoutes } from './schedules.ts';
import { undeliveredRoutes } from './undelivered.ts';
import { usageRoutes } from './usage.ts';

/** The routes by which a team runs its Patchbay. */
export const teamRoutes = (context: Context) =>
  [
    repoRoutes,
    bindingRoutes,
    peopleRoutes,
    pairingRoutes,
    ruleRoutes,
    usageRoutes,
    profileRoutes,
    scheduleRoutes,
    memoryRoutes,
    extensionRoutes,
    pluginRoutes,
    auditRoutes,
    undeliveredRoutes,
  ].map((routes) => routes(context));
