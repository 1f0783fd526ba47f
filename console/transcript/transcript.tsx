import { Fragment, type ReactNode } from 'react';
import { TranscriptItem } from '../../protocol/api/transcript.ts';
import type { SessionStatus } from '../../protocol/events.ts';
import { useList } from '../api/hooks.ts';
import { Loaded } from '../ui/loaded.tsx';
import { ShowMore } from '../ui/table.tsx';
import { AskCard } from './ask.tsx';
import { Item } from './item.tsx';

/** Only the newest page is fetched at first, so a session of any length opens as fast as a short one. */
export const PAGE_EVENTS = 200;

export const useTranscript = (path: string, options?: Parameters<typeof useList>[2]) =>
  useList(`${path}/transcript?limit=${PAGE_EVENTS}`, TranscriptItem, { ...options, backwards: true });

interface TranscriptProps {
  query: ReturnType<typeof useTranscript>;
  status: SessionStatus;
  /** What goes after an item, or without one, before them all. */
  after?(item?: TranscriptItem): ReactNode;
  /** Takes the place of the open request, for a reader who may settle it. */
  approval?: ReactNode;
  children?: ReactNode;
}

export function Transcript({ query, status, after, approval, children }: TranscriptProps) {
  const waits = status === 'waiting';
  const lastAsked = query.data?.findLast((item) => item.type === 'approval');
  const open = waits && !lastAsked?.decision && lastAsked?.turn === query.data?.at(-1)?.turn ? lastAsked : undefined;
  return (
    <div role="log" aria-label="Transcript" className="mx-auto flex w-full max-w-3xl flex-col px-4 pt-2 pb-6 md:px-6">
      <div className="my-2 self-center empty:hidden">
        <ShowMore query={query} label="Show earlier" />
      </div>
      {!query.hasNextPage && after?.()}
      <Loaded query={query}>
        {(items) =>
          items.map((item) => (
            <Fragment key={item.id}>
              {item !== open && <Item item={item} waits={waits} />}
              {after?.(item)}
            </Fragment>
          ))
        }
      </Loaded>
      {children}
      <div className="mt-3 empty:hidden">
        {approval ||
          (open && (
            <AskCard ask={open.ask}>
              <p className="text-xs text-faint">Waiting for someone who may decide this.</p>
            </AskCard>
          ))}
      </div>
    </div>
  );
}
