import type { ReactNode } from 'react';
import { Callout } from './badge.tsx';
import { Button } from './button.tsx';

export interface Loadable<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch(): unknown;
}

/** Shows a query's data, or else that it is on its way, or why it failed. */
export function Loaded<Data>({ query, children }: { query: Loadable<Data>; children(data: Data): ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  if (!query.error) {
    return (
      <div role="progressbar" aria-label="Loading" className="flex animate-pulse flex-col gap-3 py-2">
        <div className="h-4 w-1/3 rounded bg-hover" />
        <div className="h-4 w-2/3 rounded bg-hover" />
        <div className="h-4 w-1/2 rounded bg-hover" />
      </div>
    );
  }
  return (
    <Callout tone="bad">
      <div className="flex items-center justify-between gap-4">
        {query.error.message}
        <Button small className="text-ink" onClick={() => query.refetch()}>
          Try again
        </Button>
      </div>
    </Callout>
  );
}
