// Follows the gateway's hints of change, and fetches again whatever on the page they touch.
import type { Query } from '@tanstack/react-query';
import { useEffect, useState, useSyncExternalStore } from 'react';
import { Change } from '../../protocol/api/overview.ts';
import { hasStatus, request } from './client.ts';
import { eventsOf, pauseAfter } from './events.ts';
import { queryClient, refreshAll } from './hooks.ts';

/** What else changes along with a topic. */
const ALSO: Record<string, string[]> = {
  sessions: ['approvals', 'overview', 'usage', 'budgets', 'workers', 'schedules'],
  workers: ['overview', 'repos', 'me'],
};
/** The least time between two fetches of one thing. The open session may go faster. */
const GAP_MS = { session: 100, other: 1000 };

function touches({ topic, sessionId }: Change, path: string): boolean {
  const [first = '', id] = path.split('?', 1)[0]?.split('/') ?? [];
  if (topic === 'all') return true;
  if (topic === 'settings') return !path.startsWith('sessions/');
  // A diff costs a worker's time, so its own page decides when to fetch it again.
  if (first === 'sessions' && id) return topic === first && (sessionId ?? id) === id && !path.endsWith('/diff');
  return topic === first || (first === 'audit' && topic !== 'sessions') || (ALSO[topic] ?? []).includes(first);
}

/** Queries being fetched again, and whether another hint has come since that began. */
const refreshing = new Map<Query, boolean>();

/** A stream of hints never cancels a fetch, and never piles fetches up. */
async function refresh(query: Query) {
  if (refreshing.has(query)) return void refreshing.set(query, true);
  const gapMs = String(query.queryKey[0]).startsWith('sessions/') ? GAP_MS.session : GAP_MS.other;
  do {
    // A fetch that is under way may have been answered before the change.
    refreshing.set(query, query.state.fetchStatus === 'fetching');
    await queryClient.invalidateQueries({ queryKey: query.queryKey, exact: true }, { cancelRefetch: false });
    await new Promise((resolve) => setTimeout(resolve, gapMs));
  } while (refreshing.get(query));
  refreshing.delete(query);
}

function refreshFor(change: Change) {
  for (const query of queryClient.getQueryCache().getAll()) {
    if (touches(change, String(query.queryKey[0]))) void refresh(query);
  }
}

async function follow(signal: AbortSignal, report: (connected: boolean) => void) {
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      for await (const { event } of eventsOf(await request('changes', { signal }), Change)) {
        failures = 0;
        report(true);
        refreshFor(event);
      }
    } catch (error) {
      if (hasStatus(error, 401)) void refreshAll();
      if (!signal.aborted) report(false);
    }
    await pauseAfter(failures);
  }
}

function watchVisibility(listener: () => void) {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/** A browser opens only six connections to a host, so a hidden tab must hold no stream. */
export const useIsVisible = () => useSyncExternalStore(watchVisibility, () => !document.hidden);

/** Whether the gateway is in reach. */
export function useLiveUpdates(): boolean {
  const [connected, setConnected] = useState(true);
  const visible = useIsVisible();
  useEffect(() => {
    if (!visible) return;
    const leaving = new AbortController();
    void follow(leaving.signal, setConnected);
    return () => leaving.abort();
  }, [visible]);
  return connected;
}
