import type { Context as HonoContext } from 'hono';
import { streamSSE } from 'hono/streaming';
import { SECOND_MS } from '../../base/clock.ts';
import type { Tx } from '../../db/database.ts';
import { findOpenApproval } from '../../db/queries/approvals.ts';
import { hasErrands } from '../../db/queries/errands.ts';
import { messagesAfter } from '../../db/queries/outbox.ts';
import { findSessionOf } from '../../db/queries/sessions.ts';
import type { ChatEvent } from '../../protocol/api/chat.ts';
import type { Live, Outgoing } from '../../protocol/chat.ts';
import { conversationId } from '../../protocol/ids.ts';
import { cardFor, openCard } from '../approvals/cards.ts';
import type { Context } from '../context.ts';
import { API_PLATFORM } from '../identity.ts';

/** Keeps proxies from closing a quiet stream, and covers a turn that reports to another conversation. */
const KEEP_ALIVE_MS = 10 * SECOND_MS;
const NOTHING_LIVE: Pick<Live, 'text' | 'activity'> = { text: '', activity: '' };

/** Streams the conversation's messages after `afterId`, with previews between them, until the session rests. */
export function streamChat(c: HonoContext, context: Context, sessionId: string, afterId: number): Response {
  const conversation = conversationId(API_PLATFORM, sessionId);
  return streamSSE(c, async (stream) => {
    const send = (event: ChatEvent, id?: number) =>
      stream.writeSSE({ event: event.type, data: JSON.stringify(event), id: id?.toString() });
    const ended = new AbortController();
    let wake = () => {};
    let mustRead = true;
    let shown = NOTHING_LIVE;
    const readAgain = () => {
      mustRead = true;
      wake();
    };
    const keepAlive = setInterval(() => void stream.write(':\n\n').then(readAgain), KEEP_ALIVE_MS);
    context.signals.on('posted', ended.signal, (signal) => signal.conversationId === conversation && readAgain());
    context.live.watch(ended.signal, (id) => id === conversation && wake());
    stream.onAbort(readAgain);

    try {
      await send({ type: 'session', sessionId }, afterId);
      while (!stream.aborted) {
        const live = context.live.get(conversation) ?? NOTHING_LIVE;
        if (mustRead) {
          mustRead = false;
          const { result, messages, more } = await context.db.query((tx) => readState(tx, conversation, afterId));
          for (const { id, message } of messages) await send(eventOf(message), id);
          afterId = messages.at(-1)?.id ?? afterId;
          if (more) mustRead = true;
          else if (result) return await send(result);
        } else if (live !== shown) {
          const keep = live.text.startsWith(shown.text) ? shown.text.length : 0;
          if (live.text !== shown.text) await send({ type: 'text', keep, append: live.text.slice(keep) });
          if (live.activity && live.activity !== shown.activity) await send({ type: 'tool', activity: live.activity });
          shown = live;
        } else await new Promise<void>((resolve) => (wake = resolve));
      }
    } catch (err) {
      if (!context.closing.aborted) context.log.error({ err, sessionId }, 'A chat stream failed');
    } finally {
      clearInterval(keepAlive);
      ended.abort();
    }
  });
}

async function readState(tx: Tx, conversation: string, afterId: number) {
  // The status first: by the time it shows rest, every message before that is committed.
  const session = await findSessionOf(tx, conversation);
  if (!session) throw new Error('The session is gone');
  const { id: sessionId, status } = session;
  const open = status === 'waiting' ? await findOpenApproval(tx, sessionId) : undefined;
  const approval = open && { id: open.id, ...openCard(open.id, cardFor(open.ask, { whole: true })) };
  const busy =
    (await hasErrands(tx, conversation)) ||
    status === 'queued' ||
    status === 'running' ||
    (status === 'waiting' && !open);
  const result: ChatEvent | undefined = busy ? undefined : { type: 'result', sessionId, status, approval };
  return { result, ...(await messagesAfter(tx, conversation, afterId)) };
}

function eventOf({ kind, markdown, key = '', revises, buttons, footer, file }: Outgoing): ChatEvent {
  if (kind !== 'card') return { type: kind, markdown, footer, file, buttons };
  return revises
    ? { type: 'decided', id: revises, markdown }
    : { type: 'approval', id: key, markdown, buttons: buttons ?? [] };
}
