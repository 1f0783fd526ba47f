import { createHmac } from 'node:crypto';
import { z } from 'zod';
import { WebUrl } from '../../protocol/forges.ts';
import { sameToken } from '../tokens.ts';
import { type Hook, type News, paragraphs, placeIn } from './news.ts';

const Text = z.string().nullish();
const Link = WebUrl.optional().catch(undefined);
const Numbered = z.object({ number: z.int() });
/** Null for a deleted account. */
const User = z.object({ login: z.string() }).nullable();
const Comment = z.object({ id: z.number(), body: Text, html_url: Link, user: User });
const Event = z.object({ action: Text, repository: z.object({ html_url: z.string() }) });

const CheckRun = Event.extend({
  check_run: z.object({
    id: z.number(),
    name: z.string(),
    head_sha: z.string(),
    conclusion: Text,
    completed_at: Text,
    html_url: Link,
    output: z.object({ title: Text, summary: Text, text: Text }),
    check_suite: z.object({ head_branch: Text }),
  }),
});
const Status = Event.extend({
  id: z.number(),
  sha: z.string(),
  state: z.string(),
  context: z.string(),
  description: Text,
  target_url: Link,
  branches: z.array(z.object({ name: z.string(), commit: z.object({ sha: Text }) })),
});
const Review = Event.extend({ pull_request: Numbered, review: Comment.extend({ state: z.string() }) });
const LineComment = Event.extend({
  pull_request: Numbered,
  comment: Comment.extend({ path: z.string(), line: z.number().nullish() }),
});
const IssueComment = Event.extend({ issue: Numbered, comment: Comment });
const Pull = Event.extend({ pull_request: Numbered.extend({ merged: z.boolean().nullish(), closed_at: Text }) });

const FAILED = ['failure', 'timed_out', 'startup_failure'];

const commentOn = (
  { repository }: z.infer<typeof Event>,
  { number }: z.infer<typeof Numbered>,
  { id, body, html_url, user }: z.infer<typeof Comment>,
  lead?: string,
): News => ({
  kind: 'comment',
  id: String(id),
  projectUrl: repository.html_url,
  about: [number],
  author: user?.login ?? 'ghost',
  text: paragraphs(lead, body),
  url: html_url,
});

const READERS: Record<string, (payload: unknown) => News | undefined> = {
  check_run(payload) {
    const { action, repository, check_run: run } = CheckRun.parse(payload);
    if (action !== 'completed' || !FAILED.includes(run.conclusion ?? '')) return undefined;
    return {
      kind: 'failure',
      id: `${run.id} ${run.completed_at}`,
      projectUrl: repository.html_url,
      about: [run.check_suite.head_branch ?? ''],
      commit: run.head_sha,
      text: paragraphs(`${run.name}: ${run.conclusion}`, run.output.title, run.output.summary, run.output.text),
      url: run.html_url,
    };
  },
  status(payload) {
    const status = Status.parse(payload);
    if (status.state !== 'failure' && status.state !== 'error') return undefined;
    return {
      kind: 'failure',
      id: String(status.id),
      projectUrl: status.repository.html_url,
      // It lists every branch that holds the commit.
      about: status.branches.filter(({ commit }) => commit.sha === status.sha).map(({ name }) => name),
      commit: status.sha,
      text: paragraphs(`${status.context}: ${status.state}`, status.description),
      url: status.target_url,
    };
  },
  pull_request_review(payload) {
    const event = Review.parse(payload);
    const { state, body } = event.review;
    const wantsChanges = state === 'changes_requested';
    return event.action === 'submitted' && (wantsChanges || (state === 'commented' && body))
      ? commentOn(event, event.pull_request, event.review, wantsChanges ? 'Changes requested.' : undefined)
      : undefined;
  },
  pull_request_review_comment(payload) {
    const event = LineComment.parse(payload);
    const { comment } = event;
    return event.action === 'created'
      ? commentOn(event, event.pull_request, comment, placeIn(comment.path, comment.line))
      : undefined;
  },
  issue_comment(payload) {
    const event = IssueComment.parse(payload);
    return event.action === 'created' ? commentOn(event, event.issue, event.comment) : undefined;
  },
  pull_request(payload) {
    const { action, repository, pull_request: pull } = Pull.parse(payload);
    if (action !== 'closed') return undefined;
    const kind = pull.merged ? 'merged' : 'closed';
    return { kind, id: String(pull.closed_at), projectUrl: repository.html_url, about: [pull.number] };
  },
};

export const githubHook: Hook = {
  isAuthentic: (headers, body, secret) =>
    sameToken(
      headers.get('x-hub-signature-256') ?? '',
      `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    ),
  read(headers, payload) {
    const event = headers.get('x-github-event') ?? '';
    const news = Object.hasOwn(READERS, event) ? READERS[event]?.(payload) : undefined;
    return news && { ...news, id: `${event} ${news.id}` };
  },
};
