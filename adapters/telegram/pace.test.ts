import { expect, onTestFinished, test, vi } from 'vitest';
import { Pace } from './pace.ts';

const GROUP = -1;

test('previews leave part of a group’s minute to finals, and a final past that is told how long to wait', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const pace = new Pace();
  const outcomes = [];
  for (let step = 0; step < 21; step++) {
    const isPreview = pace.spare(GROUP, 'later', { isMessage: true });
    outcomes.push(
      isPreview
        ? 'preview'
        : await pace.takeMessage(GROUP).then(
            () => 'final',
            ({ failure }) => failure,
          ),
    );
    vi.advanceTimersByTime(2000);
  }
  const limited = { kind: 'limited', retryAfterMs: 22_000 };
  expect(outcomes).toEqual([...Array(15).fill('preview'), ...Array(5).fill('final'), limited]);
});

test('a message that is waiting its turn is left for the next gateway once the bot is handed over', async () => {
  const tenure = new AbortController();
  const pace = Object.assign(new Pace(), { tenure: tenure.signal });
  const turns = Promise.allSettled(Array.from({ length: 4 }, () => pace.takeMessage(1)));
  tenure.abort();
  expect((await turns).map(({ reason }) => reason?.failure.kind)).toEqual([undefined, undefined, undefined, 'limited']);
});
