// The text of `/metrics`. This module, and prom-client with it, loads on the first scrape.
import { AggregatorRegistry, collectDefaultMetrics, Registry } from 'prom-client';
import type { Adapter } from '../../adapters/adapter.ts';
import { SECOND_MS, unlessAborted } from '../../base/clock.ts';
import { TurnOutcome } from '../../protocol/events.ts';
import { problemsOf } from '../api/health.ts';
import type { Context } from '../context.ts';
import { databaseGauges, gatewayGauges } from './gauges.ts';
import { tallyOf } from './tally.ts';

/** With the readiness check before it, this stays within Prometheus's usual ten seconds. */
const DATABASE_PATIENCE_MS = 5 * SECOND_MS;

const processFigures = new Registry();
collectDefaultMetrics({ register: processFigures });
// These gauges are named like counters, which Prometheus's linter refuses. Each is the sum of another.
for (const kind of ['handles', 'requests', 'resources'])
  processFigures.removeSingleMetric(`nodejs_active_${kind}_total`);

export async function scrape(context: Context, adapters: Adapter[]): Promise<Response> {
  const platforms = adapters.map(({ platform }) => platform);
  const problems = await problemsOf(context, adapters);
  // Left out when they cannot be read: a zero would say that nothing is waiting.
  const shared =
    problems.database || problems.gateway
      ? []
      : await unlessAborted(databaseGauges(context, platforms), AbortSignal.timeout(DATABASE_PATIENCE_MS)).catch(
          (err) => {
            context.log.warn({ err }, 'Could not read the database’s metrics');
            return [];
          },
        );
  const families = [...gatewayGauges(context, platforms, problems), ...shared, ...counted(context, platforms)];
  // This is how prom-client takes in figures that were counted elsewhere.
  const own = AggregatorRegistry.aggregate([families.map((family) => ({ ...family, aggregator: 'first' }))]);
  const text = `${await own.metrics()}\n${await processFigures.metrics()}`;
  return new Response(text, { headers: { 'content-type': processFigures.contentType } });
}

function counted(context: Context, platforms: string[]) {
  const tally = tallyOf(context);
  for (const metric of [tally.intake, tally.queueWait, tally.turnWork, tally.interruptions, tally.links])
    metric.declare({});
  for (const outcome of TurnOutcome.options) tally.turns.declare({ outcome });
  for (const platform of platforms) {
    tally.deliveries.declare({ platform });
    for (const kind of ['refused', 'limited', 'unavailable', 'unclear']) tally.sendFailures.declare({ platform, kind });
  }
  return Object.values(tally).map(({ family }) => family);
}
