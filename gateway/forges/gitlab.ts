import { z } from 'zod';
import { WebUrl } from '../../protocol/forges.ts';
import { sameToken } from '../tokens.ts';
import { type Hook, type News, paragraphs, placeIn } from './news.ts';

const Text = z.string().nullish();
const Link = WebUrl.optional().catch(undefined);
const Event = z.object({
  project: z.object({ web_url: z.string() }),
  merge_request: z.object({ iid: z.int() }).nullish(),
});

const Pipeline = Event.extend({
  object_attributes: z.object({
    id: z.number(),
    ref: z.string(),
    sha: z.string(),
    status: z.string(),
    finished_at: Text,
    url: Link,
  }),
  builds: z
    .array(
      z.object({
        id: z.number(),
        name: z.string(),
        status: z.string(),
        failure_reason: Text,
        allow_failure: z.boolean().nullish(),
      }),
    )
    .nullish(),
});
const Note = Event.extend({
  user: z.object({ username: z.string() }),
  object_attributes: z.object({
    id: z.number(),
    note: z.string(),
    system: z.boolean().nullish(),
    action: Text,
    url: Link,
    position: z.object({ new_path: Text, new_line: z.number().nullish() }).nullish(),
  }),
});
const MergeRequest = Event.extend({ object_attributes: z.object({ iid: z.int(), action: Text, updated_at: Text }) });

function readPipeline(payload: unknown): News | undefined {
  const { project, merge_request, builds, object_attributes: pipeline } = Pipeline.parse(payload);
  if (pipeline.status !== 'failed') return undefined;
  const jobs = (builds ?? [])
    .filter(({ status, allow_failure }) => status === 'failed' && !allow_failure)
    .map(({ id, name, failure_reason }) => `${name}: ${failure_reason ?? 'failed'}\n${project.web_url}/-/jobs/${id}`);
  return {
    kind: 'failure',
    id: `${pipeline.id} ${pipeline.finished_at}`,
    projectUrl: project.web_url,
    about: [merge_request?.iid ?? pipeline.ref],
    commit: pipeline.sha,
    text: paragraphs(`Pipeline ${pipeline.id} failed.`, ...jobs),
    url: pipeline.url,
  };
}

function readNote(payload: unknown): News | undefined {
  const { project, merge_request, user, object_attributes } = Note.parse(payload);
  const { id, note, system, action, url, position } = object_attributes;
  if (!merge_request || system || action === 'update') return undefined;
  return {
    kind: 'comment',
    id: String(id),
    projectUrl: project.web_url,
    about: [merge_request.iid],
    author: user.username,
    text: paragraphs(position?.new_path && placeIn(position.new_path, position.new_line), note),
    url,
  };
}

function readMergeRequest(payload: unknown): News | undefined {
  const { project, object_attributes } = MergeRequest.parse(payload);
  const { iid, action, updated_at } = object_attributes;
  if (action !== 'merge' && action !== 'close') return undefined;
  const kind = action === 'merge' ? 'merged' : 'closed';
  return { kind, id: String(updated_at), projectUrl: project.web_url, about: [iid] };
}

const READERS = new Map([
  ['Pipeline Hook', readPipeline],
  ['Note Hook', readNote],
  ['Merge Request Hook', readMergeRequest],
]);

export const gitlabHook: Hook = {
  isAuthentic: (headers, _body, secret) => sameToken(headers.get('x-gitlab-token') ?? '', secret),
  read: (headers, payload) => READERS.get(headers.get('x-gitlab-event') ?? '')?.(payload),
};
