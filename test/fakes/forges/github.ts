// GitHub Enterprise Server, with the one repo acme/app.
import { createHmac, randomUUID } from 'node:crypto';
import { git } from '../../support/scratch.ts';
import { BOT, deliver, need, Pulls, serveForge, WEBHOOK_SECRET } from './forge.ts';

export const GITHUB_TOKEN = '6a1f0c52-made-up-for-the-hub';

export async function startFakeGitHub(remote: string) {
  const pulls = new Pulls(remote);
  const repoUrl = () => `${server.url}/acme/app`;
  const show = (pull) => ({
    number: pull.number,
    html_url: `${repoUrl()}/pull/${pull.number}`,
    state: pull.state === 'open' ? 'open' : 'closed',
    merged_at: pull.state === 'merged' ? '2026-01-01T00:00:00Z' : null,
    user: { login: BOT },
    head: { ref: pull.branch, sha: pulls.headOf(pull) },
  });

  /** By job. One that has none is answered as for a token that may not read Actions. */
  const logs = new Map<string, string>();
  const storage = await serveForge(({ headers }, { pathname }) => {
    need(!headers.authorization, 403, 'A signed address takes no Authorization header');
    return [200, logs.get(pathname.slice(1))];
  });

  const server = await serveForge(({ method, headers }, { pathname, searchParams }, fields) => {
    need(headers['user-agent'], 403, 'A User-Agent header is required');
    need(headers.authorization?.replace(/^(token|bearer) /i, '') === GITHUB_TOKEN, 401, 'Bad credentials');
    const job = pathname.match(/^\/api\/v3\/repos\/acme\/app\/actions\/jobs\/(\d+)\/logs$/)?.[1];
    if (job && logs.has(job)) return [302, '', { location: `${storage.url}/${job}` }];
    if (job) return [403, { message: 'Resource not accessible by personal access token' }];
    const [found, number] = pathname.match(/^\/api\/v3\/repos\/acme\/app\/pulls(?:\/(\d+))?$/) ?? [];
    need(found && (method === 'PATCH') === Boolean(number), 404, 'Not Found');
    if (number) return [200, show(pulls.edit(number, fields))];
    if (method === 'GET') {
      // Without the owner, the filter is ignored.
      const branch = searchParams.get('head')?.match(/^acme:(.+)$/)?.[1];
      const listed = (branch ? pulls.from(branch) : pulls.all).map(show);
      const wanted = searchParams.get('state') ?? 'open';
      return [200, listed.filter(({ state }) => wanted === 'all' || state === wanted)];
    }
    need(git(remote, 'rev-list', `${fields.base}..${fields.head}`), 422, 'No commits between the branches');
    return [201, show(pulls.open({ ...fields, branch: fields.head }, { invalid: 422, twice: 422 }))];
  });

  function send(gatewayUrl: string, event: string, payload: object, secret = WEBHOOK_SECRET) {
    const body = JSON.stringify({ ...payload, repository: { full_name: 'acme/app', html_url: repoUrl() } });
    const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    const headers = { 'x-github-event': event, 'x-github-delivery': randomUUID(), 'x-hub-signature-256': signature };
    return deliver(`${gatewayUrl}/github/webhook`, headers, body);
  }

  return {
    ...server,
    close: () => Promise.all([server.close(), storage.close()]),
    pulls,
    send,
    env: { PATCHBAY_GITHUB_URL: server.url, PATCHBAY_GITHUB_TOKEN: GITHUB_TOKEN },
    failCheck: (gatewayUrl: string, pull, { id, text, log = '', secret = WEBHOOK_SECRET }) => {
      const lines = [log, '##[error]Process completed with exit code 1.', 'Post job cleanup.'];
      if (log) logs.set(String(id), `\ufeff${lines.map((line) => `2026-01-01T00:00:00.1234567Z ${line}\n`).join('')}`);
      const check_run = {
        id,
        name: 'test',
        head_sha: pulls.headOf(pull),
        conclusion: 'failure',
        completed_at: '2026-01-01T00:00:00Z',
        html_url: `${repoUrl()}/actions/runs/900/job/${id}`,
        output: { title: null, summary: text, text: null },
        check_suite: { head_branch: pull.branch },
      };
      return send(gatewayUrl, 'check_run', { action: 'completed', check_run }, secret);
    },
    comment: (gatewayUrl: string, pull, { id, text, by }) =>
      send(gatewayUrl, 'pull_request_review_comment', {
        action: 'created',
        pull_request: show(pull),
        comment: { id, body: text, path: 'a.txt', line: 1, user: { login: by } },
      }),
    end(gatewayUrl: string, pull, state: 'merged' | 'closed') {
      pulls.end(pull, state);
      const pull_request = { ...show(pull), merged: state === 'merged', closed_at: '2026-01-01T00:00:00Z' };
      return send(gatewayUrl, 'pull_request', { action: 'closed', pull_request });
    },
  };
}
