// An API client is a chat platform like any other, except that it fetches its messages.
import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { findConversation, pointConversation } from '../../db/queries/conversations.ts';
import { lastMessageIdBefore } from '../../db/queries/outbox.ts';
import { ChatEvent, ChatRequest } from '../../protocol/api/chat.ts';
import type { Incoming } from '../../protocol/chat.ts';
import { conversationId, Id, newId } from '../../protocol/ids.ts';
import type { Context } from '../context.ts';
import { API_ADMIN, API_PLATFORM } from '../identity.ts';
import type { Inbox } from '../intake/inbox.ts';
import { knownRepos } from '../sessions/repos.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';
import { hashToken } from '../tokens.ts';
import { streamChat } from './chat-stream.ts';
import { errors, fail, jsonBody, newRouter } from './routing.ts';

const PLACE = { id: API_ADMIN.id, private: true };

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
  request: {
    headers: z.object({
      'idempotency-key': z.string().max(200).optional().describe('A repeat with the same key acts once.'),
    }),
    body: jsonBody(ChatRequest),
  },
  responses,
});

const follow = createRoute({
  method: 'get',
  path: '/chat/{sessionId}',
  summary: 'Follow a session again after a lost connection',
  request: {
    params: z.object({ sessionId: Id }),
    headers: z.object({ 'last-event-id': z.coerce.number().int().min(0).default(0) }),
  },
  responses,
});

const noSuchSession = (id: string) => fail(404, `There is no session ${id}. /status in a chat shows its id.`);

export const chatRoutes = (context: Context, inbox: Inbox) =>
  newRouter()
    .openapi(send, async (c) => {
      const request = c.req.valid('json');
      const digest = hashToken(c.req.valid('header')['idempotency-key'] ?? newId('msg'));
      // A new session's id comes from the key, so that a repeated request finds the session that it began.
      const sessionId = request.sessionId ?? `ses_${digest.slice(0, 16)}`;
      const arrival = {
        key: `${API_PLATFORM}:${sessionId}:${digest}`,
        conversationId: conversationId(API_PLATFORM, sessionId),
        sender: API_ADMIN,
      };
      const incoming: Incoming = request.action
        ? { ...arrival, type: 'click', action: request.action }
        : { ...arrival, type: 'message', text: request.text ?? '', addressed: true, place: PLACE };

      const afterId = await transact(context, async (work) => {
        await attach(work, arrival.conversationId, sessionId, request);
        const { outcome, privately } = await inbox.admit(work, incoming);
        if (outcome !== 'accepted' && privately) fail(409, privately);
        return lastMessageIdBefore(work.tx, arrival.conversationId, arrival.key);
      });
      return streamChat(c, context, sessionId, afterId);
    })
    .openapi(follow, async (c) => {
      const { sessionId } = c.req.valid('param');
      const id = conversationId(API_PLATFORM, sessionId);
      if (!(await context.db.query((tx) => findConversation(tx, id)))) {
        await transact(context, (work) => attach(work, id, sessionId, { sessionId }));
      }
      return streamChat(c, context, sessionId, c.req.valid('header')['last-event-id']);
    });

/** Points the client's conversation at the session, which is created unless the client named it. */
async function attach(work: Work, conversation: string, id: string, { sessionId, repo }: ChatRequest): Promise<void> {
  if ((await work.sessionOf(conversation))?.row.id === id) return;
  if (await work.session(id)) return pointConversation(work.tx, conversation, id);
  if (sessionId) noSuchSession(sessionId);
  if (repo) {
    const known = await knownRepos(work);
    if (!known.includes(repo))
      fail(400, `No worker has a repo named ${repo}. They have: ${known.join(', ') || 'none'}.`);
  }
  await work.newSession(conversation, API_ADMIN, PLACE, { id, repo: repo ?? null });
}
