// An API client is a chat platform like any other, except that it fetches its messages.
import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { findConversation, pointConversation } from '../../db/queries/conversations.ts';
import { lastMessageIdBefore } from '../../db/queries/outbox.ts';
import { hasArrived, lastMessageId } from '../../db/queries/posted.ts';
import { findBlob } from '../../db/queries/session-files.ts';
import { ChatEvent, ChatRequest } from '../../protocol/api/chat.ts';
import type { Incoming } from '../../protocol/chat.ts';
import { isActive } from '../../protocol/events.ts';
import type { StoredFile } from '../../protocol/files.ts';
import { Id, newId } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import { mayStop } from '../commands/ownership.ts';
import type { Context } from '../context.ts';
import { API_PLATFORM } from '../identity.ts';
import type { Inbox } from '../intake/inbox.ts';
import { lookUp } from '../sessions/look-up.ts';
import type { Session } from '../sessions/session.ts';
import { maySee } from '../sessions/visibility.ts';
import type { Work } from '../sessions/work.ts';
import { ChatReader, type Position } from './chat-reader.ts';
import { streamChat } from './chat-stream.ts';
import { asCaller, digestOf, errors, fail, IDEMPOTENT, jsonBody, newRouter, noContent, openTo } from './routing.ts';
import { conversationOf, noSuchSession, placeOf, readSession, startSession } from './session-access.ts';

const params = z.object({ sessionId: Id });
const responses = {
  200: {
    description: 'Events, until the session is idle or waits for an approval',
    content: { 'text/event-stream': { schema: ChatEvent } },
  },
  ...errors,
};

const send = createRoute({
  method: 'post',
  path: '/chat',
  summary: 'Send a message or press a button, and follow what happens',
  ...openTo('viewer'),
  request: { headers: IDEMPOTENT, body: jsonBody(ChatRequest) },
  responses,
});

const follow = createRoute({
  method: 'get',
  path: '/chat/{sessionId}',
  summary: 'Follow a session, wherever it runs, from now or from where a stream broke off',
  ...openTo('viewer'),
  request: {
    params,
    headers: z.object({
      'last-event-id': z
        .string()
        .regex(/^\d{1,15}(\.\d{1,9})?$/, 'expected the id of an event of this stream')
        .optional(),
    }),
  },
  responses,
});

const abort = createRoute({
  method: 'post',
  path: '/chat/{sessionId}/abort',
  summary: 'Stop the session’s turn, as /stop does',
  ...openTo('viewer'),
  request: { params },
  responses: noContent('Nothing is running now'),
});

/** The caller's message or click, as the inbox takes it. */
export function arrivalOf(sender: Person, sessionId: string, request: ChatRequest, key = newId('msg')): Incoming {
  const { action, text = '', files } = request;
  const arrival = {
    key: `${API_PLATFORM}:${sessionId}:${key}`,
    conversationId: conversationOf(sender, sessionId),
    sender,
  };
  return action
    ? { ...arrival, type: 'click', action }
    : {
        ...arrival,
        type: 'message',
        text,
        files: files?.length ? files : undefined,
        addressed: true,
        place: placeOf(sender),
      };
}

export const chatRoutes = (context: Context, inbox: Inbox) =>
  newRouter()
    .openapi(send, async (c) => {
      const request = c.req.valid('json');
      const { person } = c.var.caller;
      const digest = digestOf(c, request.text, request.action);
      // A new session's id comes from the key, so that a repeated request finds the session that it began.
      const sessionId = request.sessionId ?? `ses_${digest.slice(0, 16)}`;
      const incoming = arrivalOf(person, sessionId, request, digest);

      const { afterId, refusal } = await asCaller(context, c, async (work) => {
        if (!(await attach(work, person, sessionId, incoming.key))) {
          if (request.sessionId) noSuchSession(sessionId);
          await startSession(work, person, sessionId, request.repo);
        }
        await checkUploads(work, sessionId, request.files ?? []);
        const { outcome, privately } = await inbox.admit(work, incoming);
        const afterId = await lastMessageIdBefore(work.tx, incoming.conversationId, incoming.key);
        return { afterId, refusal: outcome !== 'accepted' && privately };
      });
      // Only now, so that the audit log keeps the attempt.
      if (refusal) fail(409, refusal);
      return streamChat(c, context, new ChatReader(incoming.conversationId, sessionId, { afterId }));
    })
    .openapi(follow, async (c) => {
      const { sessionId } = c.req.valid('param');
      const { person } = c.var.caller;
      const conversation = conversationOf(person, sessionId);
      const [afterId, afterSeq] = c.req.valid('header')['last-event-id']?.split('.').map(Number) ?? [];
      const from = await lookUp(context, async (work): Promise<Position> => {
        const { lastSeq } = await readSession(work, person, sessionId);
        if (afterId === undefined) return { afterId: await lastMessageId(work.tx, conversation), afterSeq: lastSeq };
        const current = afterSeq === undefined && (await findConversation(work.tx, conversation));
        if (current && current.sessionId !== sessionId) await readSession(work, person, current.sessionId);
        return current ? { afterId } : { afterId, afterSeq: afterSeq ?? lastSeq };
      });
      return streamChat(c, context, new ChatReader(conversation, sessionId, from));
    })
    .openapi(abort, async (c) => {
      const { sessionId } = c.req.valid('param');
      await asCaller(context, c, async (work, { person }) => {
        const session = (await attach(work, person, sessionId)) ?? noSuchSession(sessionId);
        if (!isActive(session.row.status)) return;
        if (!(await mayStop(session, person))) fail(403, 'You can stop only your own requests here.');
        await inbox.admit(work, arrivalOf(person, sessionId, { text: '/stop' }));
      });
      return c.body(null, 204);
    });

/** Points the caller's conversation at the session, if there is one. */
async function attach(work: Work, person: Person, id: string, arrivalKey?: string): Promise<Session | undefined> {
  const conversation = conversationOf(person, id);
  const current = await work.sessionOf(conversation);
  const session = current?.row.id === id ? current : await work.session(id);
  if (!session) return undefined;
  if (!(await maySee(work, person, session.row))) noSuchSession(id);
  if (session === current) return session;
  // A repeat of `/new`, `/fork` or `/resume` must not undo it.
  const isRepeat = current && arrivalKey && (await hasArrived(work.tx, arrivalKey));
  if (!isRepeat || !(await maySee(work, person, current.row))) await pointConversation(work.tx, conversation, id);
  return session;
}

async function checkUploads({ tx }: Work, sessionId: string, files: StoredFile[]): Promise<void> {
  for (const { id, bytes } of files) {
    const stored = await findBlob(tx, id);
    if (stored?.sessionId !== sessionId || stored.bytes !== bytes)
      fail(400, `files: ${id} is not an upload to this session. Pass what POST sessions/{id}/files returned.`);
  }
}
