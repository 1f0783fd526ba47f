import { Octokit } from '@octokit/core';
import { z } from 'zod';
import { deadline, MINUTE_MS } from '../../base/clock.ts';
import { WebUrl } from '../../protocol/forges.ts';
import type { Forge, FoundPull, Project } from './forge.ts';

const Pull = z
  .object({
    number: z.int(),
    html_url: WebUrl,
    state: z.enum(['open', 'closed']),
    merged_at: z.string().nullish(),
    user: z.object({ login: z.string() }).nullable(),
    head: z.object({ ref: z.string(), sha: z.string() }),
  })
  .transform(
    ({ number, html_url, state, merged_at, user, head }): FoundPull => ({
      forge: 'github',
      number,
      url: html_url,
      branch: head.ref,
      author: user?.login ?? '',
      state: merged_at ? 'merged' : state,
      head: head.sha,
    }),
  );

/** GitHub's own hosting has the API on a host of its own, and Enterprise Server under a path. */
function apiOf(site: string): string {
  const { hostname } = new URL(site);
  return hostname === 'github.com' || hostname.endsWith('.ghe.com') ? `https://api.${hostname}` : `${site}/api/v3`;
}

export function github({ site, path, token }: Project, signal: AbortSignal): Forge {
  const [owner, repo] = path.split('/');
  const octokit = new Octokit({ auth: token, baseUrl: apiOf(site), userAgent: 'patchbay' });
  async function send(route: string, fields: object, options = {}) {
    const request = { ...options, signal: deadline(MINUTE_MS, signal) };
    return (await octokit.request(route, { owner, repo, ...fields, request })).data;
  }
  return {
    list: async (branch) =>
      z.array(Pull).parse(await send('GET /repos/{owner}/{repo}/pulls', { head: `${owner}:${branch}`, state: 'all' })),
    create: async (head, base, wording) =>
      Pull.parse(await send('POST /repos/{owner}/{repo}/pulls', { head, base, ...wording })),
    update: (number, wording) => send('PATCH /repos/{owner}/{repo}/pulls/{number}', { number, ...wording }),
    // It redirects to storage on another host, and `fetch` leaves the token behind.
    jobLog: (id) =>
      send('GET /repos/{owner}/{repo}/actions/jobs/{id}/logs', { id }, { parseSuccessResponseBody: false }),
  };
}
