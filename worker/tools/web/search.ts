import { z } from 'zod';
import { deadline, SECOND_MS } from '../../../base/clock.ts';
import { UserError } from '../../../base/log.ts';
import type { Parts } from '../../extension.ts';
import { spill } from '../spill.ts';
import { cutLine, defineTool, ToolError } from '../tool.ts';
import { bodyOf, whyFetchFailed } from './http.ts';

const SEARCH_MS = 20 * SECOND_MS;
const MAX_RESULTS = 8;

const Results = z.object({
  results: z.array(z.object({ url: z.string().nullish(), title: z.string().nullish(), content: z.string().nullish() })),
});

export const webSearch = ({ config: { searxngUrl }, models, redactor }: Parts) =>
  defineTool({
    name: 'web_search',
    description: 'Search the web.',
    input: z.object({ query: z.string().trim().min(1).max(500) }),
    parallel: true,
    async prepare({ query }, turn) {
      // Any wait for a budget must come before the call counts as started.
      if (!searxngUrl) await turn.clearToSpend();

      async function run() {
        const search = searxngUrl ? askSearxng(searxngUrl, query, turn.signal) : models.webSearch(turn, query);
        const findings = await search.catch((error) => {
          // The turn can go on without it.
          throw error instanceof UserError ? new ToolError(error.message) : error;
        });
        return (await spill(turn, findings, redactor)) || 'Nothing was found.';
      }
      const url = `search:${encodeURIComponent(query.toWellFormed())}`;
      return { access: { kind: 'fetch', url, query }, activity: `Searching the web for ${query}`, run };
    },
  });

async function askSearxng(base: string, query: string, stop: AbortSignal): Promise<string> {
  const url = `${base.replace(/(\/search)?\/*$/, '')}/search?${new URLSearchParams({ q: query, format: 'json' })}`;
  try {
    const response = await fetch(url, { signal: deadline(SEARCH_MS, stop) });
    const body = await bodyOf(response);
    if (response.status === 403) throw new Error('it refuses JSON. Add json to search.formats in its settings.yml');
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    return Results.parse(JSON.parse(body.toString()))
      .results.slice(0, MAX_RESULTS)
      .map(({ title, url, content }) => [title, url, cutLine(content ?? '', 500)].filter(Boolean).join('\n'))
      .join('\n\n');
  } catch (error) {
    throw new ToolError(`The search on SearXNG failed: ${cutLine(whyFetchFailed(error), 300)}.`);
  }
}
