import { Hono } from 'hono';
import type { Adapter } from '../../adapters/adapter.ts';
import { guard } from '../access/guard.ts';
import type { ApiEnv } from '../api/routing.ts';
import type { Context } from '../context.ts';

export const metricsRoute = (context: Context, adapters: Adapter[], adminToken: string) =>
  new Hono<ApiEnv>().get(
    '/metrics',
    guard(context, adminToken, () => 'admin'),
    async () => (await import('./scrape.ts')).scrape(context, adapters),
  );
