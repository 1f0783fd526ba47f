import { Hono, type MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { Adapter } from '../../adapters/adapter.ts';
import { guard } from '../access/guard.ts';
import { problemsOf } from '../api/health.ts';
import type { ApiEnv } from '../api/routing.ts';
import type { Context } from '../context.ts';
import { bearerOf, hashToken } from '../tokens.ts';

export const metricsRoute = (context: Context, adapters: Adapter[]) =>
  new Hono<ApiEnv>().get('/metrics', scrapersOnly(context), async () =>
    (await import('./scrape.ts')).scrape(context, adapters),
  );

/** Tokens are looked up in the database. While that is down, which is when metrics matter most, the last word stands. */
function scrapersOnly(context: Context): MiddlewareHandler<ApiEnv> {
  const check = guard(context, () => 'admin');
  const admitted = new Set<string>();
  return async (c, next) => {
    const bearer = bearerOf(c.req.header('authorization'));
    const hash = hashToken(bearer);
    if (admitted.has(hash) && (await problemsOf(context, [])).database) return next();
    try {
      await check(c, next);
      if (bearer) admitted.add(hash);
    } catch (error) {
      if (error instanceof HTTPException) admitted.delete(hash);
      throw error;
    }
  };
}
