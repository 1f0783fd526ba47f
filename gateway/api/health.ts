import type { Adapter } from '../../adapters/adapter.ts';
import { SECOND_MS, unlessAborted } from '../../base/clock.ts';
import type { Context } from '../context.ts';
import { newRouter } from './routing.ts';

export const healthRoutes = (context: Context, adapters: Adapter[]) =>
  newRouter()
    .get('/healthz', (c) => c.json({ status: 'ok' }))
    .get('/readyz', async (c) => {
      const problems = await problemsOf(context, adapters);
      return Object.keys(problems).length === 0
        ? c.json({ status: 'ready' })
        : c.json({ status: 'not ready', problems }, 503);
    });

export async function problemsOf({ db, redactor }: Context, adapters: Adapter[]): Promise<Record<string, string>> {
  const database = await unlessAborted(db.ping(), AbortSignal.timeout(3 * SECOND_MS)).catch(() => 'it does not answer');
  const all = [['database', database], ...adapters.map((adapter) => [adapter.platform, adapter.problem()])];
  return redactor.json(Object.fromEntries(all.filter(([, problem]) => problem)));
}
