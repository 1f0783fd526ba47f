import { z } from 'zod';
import { deadline, MINUTE_MS } from '../../base/clock.ts';
import { WebUrl } from '../../protocol/forges.ts';
import type { Forge, FoundPull, Project, Wording } from './forge.ts';

const MergeRequest = z.object({
  iid: z.int(),
  web_url: WebUrl,
  state: z.string(),
  source_branch: z.string(),
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
  sha: z.string().nullable(),
  author: z.object({ username: z.string() }),
});

const toPull = ({ iid, web_url, state, source_branch, sha, author }: z.infer<typeof MergeRequest>): FoundPull => ({
  forge: 'gitlab',
  number: iid,
  url: web_url,
  branch: source_branch,
  author: author.username,
  state: state === 'merged' || state === 'closed' ? state : 'open',
  head: sha,
});

/** GitLab obeys a line of a description that begins with a slash, such as `/merge`. */
const fieldsOf = ({ title, body }: Partial<Wording>) => ({ title, description: body?.replace(/^\//gm, '\\/') });

export function gitlab({ site, path, token }: Project, signal: AbortSignal): Forge {
  async function ask(method: string, rest: string, fields?: object): Promise<Response> {
    const response = await fetch(`${site}/api/v4/projects/${encodeURIComponent(path)}/${rest}`, {
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: fields && JSON.stringify(fields),
      signal: deadline(MINUTE_MS, signal),
    });
    if (response.ok) return response;
    throw Object.assign(new Error(`${response.status} ${await response.text()}`), { status: response.status });
  }
  const send = async (method: string, rest: string, fields?: object) =>
    (await ask(method, `merge_requests${rest}`, fields)).json();
  return {
    list: async (source_branch) =>
      z
        .array(MergeRequest)
        .parse(await send('GET', `?${new URLSearchParams({ source_branch, state: 'all' })}`))
        // A fork may have a branch of the same name.
        .filter((each) => each.source_project_id === each.target_project_id)
        .map(toPull),
    create: async (source_branch, target_branch, wording) =>
      toPull(MergeRequest.parse(await send('POST', '', { source_branch, target_branch, ...fieldsOf(wording) }))),
    update: (number, wording) => send('PUT', `/${number}`, fieldsOf(wording)),
    jobLog: async (id) => (await ask('GET', `jobs/${id}/trace`)).body ?? new Blob([]).stream(),
  };
}
