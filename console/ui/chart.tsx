import { useState } from 'react';
import { classes } from './classes.ts';

interface ChartProps {
  /** What it shows, for those who cannot see it. */
  label: string;
  bars: { label: string; value: number }[];
  format(value: number): string;
}

/** The least round number that is no lower than `value`, and whose half is round too. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

const SMALLEST_SCALE = 0.02;

/** Pointing at a bar, or touching it, shows its figure. */
export function BarChart({ label, bars, format }: ChartProps) {
  const [pointed, setPointed] = useState<number>();
  const top = roundUp(Math.max(SMALLEST_SCALE, ...bars.map(({ value }) => value)));
  const chosen = bars.at(pointed ?? -1);
  return (
    <figure aria-label={label} className="grid grid-cols-[auto_1fr] gap-x-3 text-xs text-faint tabular-nums">
      <figcaption className="col-span-2 mb-6 text-right text-sm">
        {chosen?.label} <span className="ml-1 font-medium text-ink">{chosen && format(chosen.value)}</span>
      </figcaption>
      <div aria-hidden className="-my-2 flex flex-col justify-between text-right">
        <span>{format(top)}</span>
        <span>{format(top / 2)}</span>
        <span>{format(0)}</span>
      </div>
      <div className="relative h-40 border-y border-b-edge">
        <div className="absolute inset-x-0 top-1/2 border-t" />
        <ul className="relative flex h-full" onPointerLeave={() => setPointed(undefined)}>
          {bars.map((bar, index) => (
            <li
              key={bar.label}
              aria-label={`${bar.label}: ${format(bar.value)}`}
              className="flex flex-1 items-end justify-center hover:bg-hover"
              onPointerEnter={() => setPointed(index)}
            >
              <div
                className={classes(
                  'w-2/3 max-w-10 rounded-t-sm',
                  bar === chosen ? 'bg-accent' : 'bg-accent/45',
                  bar.value > 0 && 'min-h-0.5',
                )}
                style={{ height: `${(100 * bar.value) / top}%` }}
              />
            </li>
          ))}
        </ul>
      </div>
      <div aria-hidden className="col-start-2 mt-2 flex justify-between">
        <span>{bars[0]?.label}</span>
        <span>{bars.at(-1)?.label}</span>
      </div>
    </figure>
  );
}

/** How much of a limit is used. */
export function Meter({ label, value, max }: { label: string; value: number; max: number }) {
  const share = max > 0 ? Math.min(1, value / max) : 0;
  return (
    <div
      role="img"
      aria-label={`${label}: ${Math.round(100 * share)}%`}
      className="h-1.5 w-full min-w-16 overflow-clip rounded-full bg-line"
    >
      <div
        className={classes('h-full rounded-full', share >= 0.9 ? 'bg-warn' : 'bg-accent')}
        style={{ width: `${100 * share}%` }}
      />
    </div>
  );
}
