// GitLab, with the one project acme/web/app.
import { BOT, deliver, need, Pulls, serveForge, WEBHOOK_SECRET } from './forge.ts';

const GITLAB_TOKEN = '91be77d3-made-up-for-the-lab';

export async function startFakeGitLab(remote: string) {
  const pulls = new Pulls(remote);
  const projectUrl = () => `${server.url}/acme/web/app`;
  const show = (pull) => ({
    iid: pull.number,
    web_url: `${projectUrl()}/-/merge_requests/${pull.number}`,
    state: pull.state === 'open' ? 'opened' : pull.state,
    source_branch: pull.branch,
    source_project_id: 7,
    target_project_id: 7,
    sha: pulls.headOf(pull),
    author: { username: BOT },
  });

  const traces = new Map<string, string>();

  const server = await serveForge(({ method, headers }, { pathname, searchParams }, fields) => {
    need(headers.authorization === `Bearer ${GITLAB_TOKEN}`, 401, '401 Unauthorized');
    const job = pathname.match(/^\/api\/v4\/projects\/acme%2Fweb%2Fapp\/jobs\/(\d+)\/trace$/)?.[1];
    if (traces.has(job)) return [200, traces.get(job)];
    const [found, iid] = pathname.match(/^\/api\/v4\/projects\/acme%2Fweb%2Fapp\/merge_requests(?:\/(\d+))?$/) ?? [];
    need(found && (method === 'PUT') === Boolean(iid), 404, '404 Not Found');
    if (method === 'GET') return [200, pulls.from(searchParams.get('source_branch')).map(show)];
    need(headers['content-type'] === 'application/json', 415, 'The content type is not supported');
    const { title, description: body, source_branch: branch, target_branch: base } = fields;
    need(!/^\/\w/m.test(body ?? ''), 400, 'The description would run a quick action');
    if (iid) return [200, show(pulls.edit(iid, { title, body }))];
    return [201, show(pulls.open({ title, body, branch, base }, { invalid: 400, twice: 409 }))];
  });

  const send = (gatewayUrl: string, event: string, payload: object, secret = WEBHOOK_SECRET) =>
    deliver(
      `${gatewayUrl}/gitlab/webhook`,
      { 'x-gitlab-event': event, 'x-gitlab-token': secret },
      JSON.stringify({ ...payload, project: { id: 7, web_url: projectUrl() } }),
    );

  return {
    ...server,
    pulls,
    env: { PATCHBAY_GITLAB_URL: server.url, PATCHBAY_GITLAB_TOKEN: GITLAB_TOKEN },
    failCheck: (gatewayUrl: string, pull, { id, text, log = '', secret = WEBHOOK_SECRET }) => {
      const section = (edge) => `section_${edge}:1767225600:step_script\r\x1b[0K`;
      const job = id + 1000;
      traces.set(String(job), `${section('start')}${log}\n${section('end')}\x1b[31;1mERROR: Job failed\x1b[0;m\n`);
      const object_attributes = { id, ref: pull.branch, sha: pulls.headOf(pull), status: 'failed' };
      const build = { id: job, name: text, status: 'failed', failure_reason: 'script_failure', allow_failure: false };
      const builds = text ? [build] : null;
      return send(gatewayUrl, 'Pipeline Hook', { object_attributes, merge_request: null, builds }, secret);
    },
    comment: (gatewayUrl: string, pull, { id, text, by }) =>
      send(gatewayUrl, 'Note Hook', {
        user: { username: by },
        merge_request: show(pull),
        object_attributes: { id, note: text, system: false, position: { new_path: 'a.txt', new_line: 1 } },
      }),
    end(gatewayUrl: string, pull, state: 'merged' | 'closed') {
      pulls.end(pull, state);
      const action = state === 'merged' ? 'merge' : 'close';
      const object_attributes = { iid: pull.number, action, updated_at: '2026-01-01 00:00:00 UTC' };
      return send(gatewayUrl, 'Merge Request Hook', { object_attributes });
    },
  };
}
