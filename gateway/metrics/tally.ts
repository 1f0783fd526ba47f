// What one gateway has counted since it started. These are plain numbers, so that counting needs no library loaded.
import type { Context } from '../context.ts';

/** Workers name models as they please, so past this many series a metric counts the rest as `other`. */
const MAX_SERIES = 200;
const BUCKETS_SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800];

export interface Sample {
  /** Where it is not the metric's own, as for a histogram's buckets. */
  metricName?: string;
  labels: Record<string, string | number>;
  value: number;
}

export interface Family {
  name: string;
  help: string;
  type: 'counter' | 'gauge' | 'histogram';
  values: Sample[];
}

interface Series {
  labels: Record<string, string>;
  sum: number;
  count: number;
  /** How many values were at most each bound. */
  buckets: number[];
}

class Metric<Label extends string = never> {
  readonly #about: Omit<Family, 'values'>;
  readonly #bounds: number[];
  readonly #series = new Map<string, Series>();

  constructor(type: 'counter' | 'histogram', name: string, help: string) {
    this.#about = { type, name: `patchbay_${name}`, help };
    this.#bounds = type === 'histogram' ? BUCKETS_SECONDS : [];
  }

  /** Shows a series at zero, since Prometheus sees no increase in one that begins at one. */
  declare(labels: Record<Label, string>): void {
    this.#seriesOf(labels);
  }

  add(labels: Record<Label, string>, value = 1): void {
    if (!(value >= 0)) return;
    const series = this.#seriesOf(labels);
    series.sum += value;
    series.count++;
    for (const [index, bound] of this.#bounds.entries())
      if (value <= bound) series.buckets[index] = (series.buckets[index] ?? 0) + 1;
  }

  get family(): Family {
    const { name, type } = this.#about;
    const values = [...this.#series.values()].flatMap(({ labels, sum, count, buckets }): Sample[] => {
      if (type === 'counter') return [{ labels, value: sum }];
      const bucket = (le: number | string, value = 0) => ({
        metricName: `${name}_bucket`,
        labels: { ...labels, le },
        value,
      });
      return [
        ...this.#bounds.map((bound, index) => bucket(bound, buckets[index])),
        bucket('+Inf', count),
        { metricName: `${name}_sum`, labels, value: sum },
        { metricName: `${name}_count`, labels, value: count },
      ];
    });
    return { ...this.#about, values };
  }

  #seriesOf(wanted: Record<string, string>): Series {
    const known = this.#series.get(Object.values(wanted).join('\n'));
    if (known) return known;
    const isFull = this.#series.size >= MAX_SERIES;
    const labels = isFull && 'model' in wanted ? { ...wanted, model: 'other' } : wanted;
    const key = Object.values(labels).join('\n');
    const series = this.#series.get(key) ?? { labels, sum: 0, count: 0, buckets: [] };
    this.#series.set(key, series);
    return series;
  }
}

const counter = <Label extends string = never>(name: string, help: string) =>
  new Metric<Label>('counter', `${name}_total`, help);
const seconds = <Label extends string = never>(name: string, help: string) =>
  new Metric<Label>('histogram', `${name}_seconds`, help);

const newTally = () => ({
  intake: seconds('intake', 'Time to store a batch of messages or clicks, before it is acknowledged.'),
  queueWait: seconds('queue_wait', 'Time that a turn was queued before each attempt.'),
  turns: counter<'outcome'>('turns', 'Turns that ended.'),
  turnWork: seconds('turn_work', 'Time that workers spent on a turn, without its waits for people.'),
  interruptions: counter('attempts_requeued', 'Attempts that were cut off or handed back, and queued again.'),
  modelCalls: seconds<'model'>('model_call', 'Time of each call to a model.'),
  tokens: counter<'model' | 'kind'>('tokens', 'Tokens that models took in and gave out.'),
  cost: counter<'model'>('cost_usd', 'What calls to models cost, where the price is known.'),
  toolCalls: seconds<'outcome'>('tool_call', 'Time of each tool call that ran.'),
  deliveries: seconds<'platform'>('delivery', 'Time from storing a message until the platform had all of it.'),
  sendFailures: counter<'platform' | 'kind'>('send_failures', 'Sends that a platform refused, limited or lost.'),
  links: counter('links_opened', 'Times that a worker linked to this gateway.'),
});

const tallies = new WeakMap<Context, ReturnType<typeof newTally>>();

export function tallyOf(context: Context) {
  const tally = tallies.get(context) ?? newTally();
  tallies.set(context, tally);
  return tally;
}
