import { formatMoment, formatRelative } from '../format.ts';
import { createStore } from '../store.ts';

const TICK_MS = 30_000;
const ticks = createStore(0);
setInterval(() => ticks.set(ticks.get() + 1), TICK_MS);

/** `5m ago`, kept current, with the exact time on hover. */
export function Time({ at }: { at: string }) {
  ticks.useValue();
  return (
    <time dateTime={at} title={formatMoment(at)} className="whitespace-nowrap">
      {formatRelative(at, Date.now())}
    </time>
  );
}
