import { expect, test } from 'vitest';
import { tallyOf } from './tally.ts';

test('endless model names make a bounded number of series, and nothing is lost', () => {
  const { cost } = tallyOf({});
  for (let index = 0; index < 1000; index++) cost.add({ model: `model-${index}` }, 2);
  cost.add({ model: 'model-0' }, -5);
  const { values } = cost.family;
  expect(values).toHaveLength(201);
  expect([values[0], values.at(-1)]).toEqual([
    { labels: { model: 'model-0' }, value: 2 },
    { labels: { model: 'other' }, value: 1600 },
  ]);
});

test('a histogram’s buckets are cumulative, and include their bounds', () => {
  const { queueWait } = tallyOf({});
  for (const seconds of [0.25, 2, 9000]) queueWait.add({}, seconds);
  const values = queueWait.family.values.map(({ metricName, labels, value }) => [labels.le ?? metricName, value]);
  expect(Object.fromEntries(values)).toMatchObject({
    0.1: 0,
    0.25: 1,
    2.5: 2,
    1800: 2,
    '+Inf': 3,
    patchbay_queue_wait_seconds_sum: 9002.25,
    patchbay_queue_wait_seconds_count: 3,
  });
});
