// Every query's key begins with its path, which is how a live update finds it.
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useQuery,
} from '@tanstack/react-query';
import { z } from 'zod';
import { toast } from '../ui/toast.tsx';
import { hasStatus, mayPass, read, request, withFilters } from './client.ts';

/** A sign-in that has expired or was revoked first shows as some other request's refusal. */
function noticeSignOut(error: Error) {
  if (hasStatus(error, 401) && queryClient.getQueryData(['me'])) void queryClient.resetQueries({ queryKey: ['me'] });
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    // A gateway on this same machine is there even when the browser is offline.
    queries: {
      networkMode: 'always',
      // A part of a page that appears a moment after another shares its fetch.
      staleTime: 2000,
      // Such as `me`, after signing in from another tab.
      refetchOnWindowFocus: ({ state }) => state.status === 'error',
      retry: (failures, error) => failures < 2 && mayPass(error),
    },
    mutations: { networkMode: 'always' },
  },
});

export const refreshAll = () => queryClient.invalidateQueries();

interface Options {
  enabled?: boolean;
  /** Goes on showing the last path's data while a new path loads: for filters and searches. */
  keepsLast?: boolean;
  /** For what live updates do not announce. */
  refetchMs?: number;
  headers?: Record<string, string>;
  /** For a list whose each next page comes before the last. */
  backwards?: boolean;
}

const keyOf = (path: string, { headers }: Options) => (headers ? [path, headers] : [path]);

const settingsOf = ({ enabled, keepsLast, refetchMs }: Options) => ({
  enabled,
  refetchInterval: refetchMs,
  placeholderData: keepsLast ? keepPreviousData : undefined,
});

export function useApi<Schema extends z.ZodType>(path: string, schema: Schema, options: Options = {}) {
  return useQuery({
    queryKey: keyOf(path, options),
    queryFn: async ({ signal }): Promise<z.output<Schema>> =>
      read(await request(path, { signal, headers: options.headers }), schema),
    ...(settingsOf(options) as object),
  });
}

/** The items of a route that answers `{items, nextCursor?}`, over all the pages fetched so far. */
export function useList<Item extends z.ZodType>(path: string, item: Item, options: Options = {}) {
  return useInfiniteQuery({
    queryKey: [...keyOf(path, options), 'pages'],
    queryFn: async ({ signal, pageParam: cursor }) =>
      read(
        await request(withFilters(path, { cursor }), { signal, headers: options.headers }),
        z.object({ items: z.array(item), nextCursor: z.string().nullish() }),
      ),
    initialPageParam: '',
    getNextPageParam: ({ nextCursor }) => nextCursor,
    select: ({ pages }): z.output<Item>[] =>
      (options.backwards ? pages.toReversed() : pages).flatMap(({ items }) => items),
    ...(settingsOf(options) as object),
  });
}

/** For a button or a menu item: makes the change, says how it went, and fetches what is on the page again. */
export async function act(change: () => Promise<unknown>, done?: string): Promise<void> {
  try {
    await change();
    if (done) toast(done);
  } catch (error) {
    toast((error as Error).message, 'bad');
  }
  await refreshAll();
}
