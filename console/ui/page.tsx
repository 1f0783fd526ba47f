import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { classes } from './classes.ts';

interface Headed {
  title: string;
  /** One sentence on what this is. */
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Patchbay`;
  }, [title]);
}

export function Page({ title, about, actions, children }: Headed) {
  useTitle(title);
  return (
    <div className="mx-auto flex w-full max-w-6xl flex-col gap-6 px-4 pt-5 pb-10 md:gap-8 md:px-10 md:pt-9">
      <header className="grid grid-cols-[1fr_auto] items-center gap-x-4 gap-y-1">
        <h1 className="text-xl font-semibold">{title}</h1>
        <div className={classes('flex flex-wrap justify-end gap-2', Boolean(about) && 'md:row-span-2')}>{actions}</div>
        {about && <p className="max-w-2xl text-soft max-md:col-span-2">{about}</p>}
      </header>
      {children}
    </div>
  );
}

export function Section({ title, about, actions, children }: Headed) {
  return (
    <section className="flex min-w-0 flex-col gap-3">
      <header className="flex items-end justify-between gap-4">
        <div>
          <h2 className="text-lg font-semibold tracking-tight">{title}</h2>
          {about && <p className="max-w-2xl text-sm text-soft">{about}</p>}
        </div>
        <div className="flex shrink-0 gap-2">{actions}</div>
      </header>
      {children}
    </section>
  );
}

/** With `flush`, its content runs to the edges. */
export function Card({ flush, className, children }: { flush?: boolean; className?: string; children: ReactNode }) {
  return (
    <div
      className={classes(
        'min-w-0 rounded-xl border bg-surface shadow-card',
        flush ? 'overflow-clip' : 'p-4 md:p-5',
        className,
      )}
    >
      {children}
    </div>
  );
}

export function Stats({ children }: { children: ReactNode }) {
  return (
    <dl className="grid grid-cols-2 gap-px overflow-clip rounded-xl border bg-line shadow-card max-lg:*:odd:last:col-span-2 lg:auto-cols-fr lg:grid-flow-col lg:grid-cols-none">
      {children}
    </dl>
  );
}

export function Stat({ label, value, note }: { label: string; value: ReactNode; note?: ReactNode }) {
  return (
    <div className="bg-surface p-4 md:px-5">
      <dt className="eyebrow">{label}</dt>
      <dd className="mt-2 text-2xl font-semibold">{value}</dd>
      {note && <dd className="mt-0.5 text-sm text-soft">{note}</dd>}
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** Says what would be here, and how to get the first one. */
  children: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <div className="flex flex-col items-center rounded-xl border border-dashed border-edge px-6 py-10 text-center">
      <span className="grid size-11 place-items-center rounded-full bg-accent-wash text-accent">
        <Icon className="size-5" />
      </span>
      <p className="mt-4 text-lg font-semibold tracking-tight">{title}</p>
      <div className="mt-1 max-w-md text-pretty text-soft">{children}</div>
      {action && <div className="mt-5">{action}</div>}
    </div>
  );
}
