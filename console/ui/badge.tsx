import type { ReactNode } from 'react';
import { classes } from './classes.ts';

export type Tone = 'neutral' | 'accent' | 'good' | 'warn' | 'bad';

const INKS = { neutral: 'text-faint', accent: 'text-accent', good: 'text-good', warn: 'text-warn', bad: 'text-bad' };

const WASHES = {
  neutral: 'bg-hover text-soft',
  accent: 'bg-accent-wash text-accent',
  good: 'bg-good-wash text-good',
  warn: 'bg-warn-wash text-warn',
  bad: 'bg-bad-wash text-bad',
};

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span
      className={classes(
        'inline-flex max-w-full items-center gap-1 rounded-md px-1.5 py-px text-xs font-medium wrap-anywhere',
        WASHES[tone],
      )}
    >
      {children}
    </span>
  );
}

/** A socket on the panel: empty when neutral, and otherwise plugged. */
export function Jack({ tone, pulses }: { tone: Tone; pulses?: boolean }) {
  return (
    <span
      className={classes(
        'inline-grid size-3 shrink-0 place-items-center rounded-full border-[1.5px] border-current bg-surface',
        INKS[tone],
      )}
    >
      {tone !== 'neutral' && <span className={classes('size-1 rounded-full bg-current', pulses && 'animate-ping')} />}
    </span>
  );
}

/** The state of something, in a word. */
export function Status({ children, ...jack }: { tone: Tone; pulses?: boolean; children: ReactNode }) {
  return (
    <span className="inline-flex items-center gap-1.5 align-top text-sm whitespace-nowrap text-soft">
      <Jack {...jack} />
      {children}
    </span>
  );
}

/** A sentence that stands out from the page. */
export function Callout({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }) {
  return (
    <div
      role={tone === 'bad' ? 'alert' : undefined}
      className={classes('rounded-lg px-3.5 py-2.5 wrap-anywhere', WASHES[tone])}
    >
      {children}
    </div>
  );
}
