// What both fake forges share: pull requests over a real bare repo, and faults.
import { sendJson, serveOnLoopback } from '../../support/loopback.ts';
import { git } from '../../support/scratch.ts';

export const BOT = 'patchbay-bot';
export const WEBHOOK_SECRET = 'made-up-webhook-secret';

export class Refusal extends Error {
  status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function need(condition: unknown, status: number, message: string) {
  if (!condition) throw new Refusal(status, message);
}

export class Pulls {
  all = [];
  #remote: string;

  constructor(remote: string) {
    this.#remote = remote;
  }

  tipOf(branch: string) {
    return git(this.#remote, 'for-each-ref', '--format=%(objectname)', `refs/heads/${branch}`);
  }

  /** Newest first. */
  from(branch: string) {
    return this.all.filter((pull) => pull.branch === branch).reverse();
  }

  headOf(pull) {
    return pull.lastHead ?? this.tipOf(pull.branch);
  }

  /** The statuses are those with which the forge refuses a bad field and a second open request. */
  open({ branch, base, title, body }, statuses: { invalid: number; twice: number }) {
    need(title && title.length <= 255, statuses.invalid, 'title is missing or too long');
    need(this.tipOf(branch) && this.tipOf(base) && branch !== base, statuses.invalid, 'a branch is invalid');
    need(!this.from(branch).some(({ state }) => state === 'open'), statuses.twice, 'one exists for this branch');
    this.all.push({ number: this.all.length + 1, branch, base, title, body, state: 'open' });
    return this.all.at(-1);
  }

  edit(number: string, { title, body }) {
    const pull = this.all[Number(number) - 1];
    need(pull, 404, 'Not Found');
    need(title ?? body, 400, 'there is nothing to change');
    return Object.assign(pull, { title: title ?? pull.title, body: body ?? pull.body });
  }

  end(pull, state: 'merged' | 'closed') {
    Object.assign(pull, { state, lastHead: this.tipOf(pull.branch) });
  }
}

/** `route` returns a status and a body, or throws a `Refusal`. A body that is a string goes as plain text. */
export async function serveForge(route) {
  const violations: string[] = [];
  const unanswered = new Set<string>();
  const server = await serveOnLoopback((request, raw, response) => {
    try {
      const fields = raw.length > 0 ? JSON.parse(raw.toString()) : {};
      const [status, body, headers] = route(request, new URL(request.url, server.url), fields);
      if (unanswered.delete(fields.title)) response.destroy();
      else if (typeof body === 'string')
        response.writeHead(status, { 'content-type': 'text/plain', ...headers }).end(body);
      else sendJson(response, status, body);
    } catch (error) {
      violations.push(`${request.method} ${request.url}: ${error.message}`);
      sendJson(response, error.status ?? 500, { message: error.message });
    }
  });
  return {
    url: server.url,
    close: server.close,
    violations,
    /** The next request with this title takes effect, and its connection is cut before the response. */
    cutOff: (title: string) => void unanswered.add(title),
  };
}

export async function deliver(url: string, headers: Record<string, string>, body: string) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body,
  });
  return response.ok ? (await response.json()).outcome : response.status;
}
