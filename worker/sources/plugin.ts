// Plugins are mirrored on first use. Only the first turn to need one waits for it, and not for long.
import { MINUTE_MS, SECOND_MS, unlessAborted } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import type { Plugin } from '../../protocol/plugins.ts';
import type { Visit } from '../engine.ts';
import { filesAt } from '../workspace/commit-files.ts';
import type { Mirror } from '../workspace/mirror.ts';
import { copyOf } from './copies.ts';
import type { Reading } from './read.ts';
import type { Source } from './source.ts';

const FIRST_WAIT_MS = 15 * SECOND_MS;
const RETRY_MS = MINUTE_MS;

interface Fetch {
  /** Resolves when the first try has ended or has taken too long. */
  firstTry: Promise<unknown>;
  fetched: boolean;
  failure?: string;
  /** Unset while a try is under way. */
  retryAtMs?: number;
}

const fetches = new Map<string, Fetch>();

export const pluginMirror = (visit: Visit, source: string) => visit.mirrorOf({ name: '+plugin', source });

export const sourceAt = (mirror: Mirror, name: string, commit: string): Source => ({
  kind: 'plugin',
  name,
  trusted: true,
  files: filesAt(mirror.git, commit),
  folder: () => copyOf(mirror, commit),
});

export async function pluginSource(visit: Visit, { name, source, commit }: Plugin): Promise<Reading<Source>> {
  const mirror = pluginMirror(visit, source);
  const fetch = fetchOf(mirror, commit);
  await unlessAborted(fetch.firstTry, visit.signal);
  if (fetch.fetched) return { value: sourceAt(mirror, name, commit) };
  return {
    problem: fetch.failure
      ? `I cannot fetch the plugin ${inlineCode(name)}, so I am going on without it. An admin can check the worker’s git access, or use /plugin to update or remove it. ${inlineCode(shorten(fetch.failure, 200))}`
      : `I am still fetching the plugin ${inlineCode(name)}, and am going on without it for now.`,
  };
}

function fetchOf(mirror: Mirror, commit: string): Fetch {
  const key = `${mirror.path} ${commit}`;
  const known = fetches.get(key);
  const fetch = known ?? { firstTry: Promise.resolve(), fetched: false };
  fetches.set(key, fetch);
  if (!known)
    fetch.firstTry = unlessAborted(tryFetch(fetch, mirror, commit), AbortSignal.timeout(FIRST_WAIT_MS)).catch(() => {});
  else if (fetch.retryAtMs && Date.now() >= fetch.retryAtMs) void tryFetch(fetch, mirror, commit);
  return fetch;
}

async function tryFetch(fetch: Fetch, mirror: Mirror, commit: string): Promise<void> {
  fetch.retryAtMs = undefined;
  try {
    if (!(await mirror.commitOf(commit))) await mirror.refresh();
    if (!(await mirror.commitOf(commit))) throw new Error(`It no longer has the commit ${commit.slice(0, 8)}`);
    fetch.fetched = true;
  } catch (error) {
    // The first cause is kept, so that a session is warned once.
    fetch.failure ??= messageOf(error);
    fetch.retryAtMs = Date.now() + RETRY_MS;
  }
}
