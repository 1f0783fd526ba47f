// A request that only a worker can answer. The report goes to a conversation of its own, so any gateway can take it in.
import { MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import { findConversation } from '../../db/queries/conversations.ts';
import { hasErrands } from '../../db/queries/errands.ts';
import { forgetConversation } from '../../db/queries/housekeeping.ts';
import { messagesAfter } from '../../db/queries/outbox.ts';
import type { Outgoing } from '../../protocol/chat.ts';
import { conversationId, newId } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import type { Context } from '../context.ts';
import { API_PLATFORM } from '../identity.ts';
import { sendErrand } from '../link/errands.ts';
import type { Session } from '../sessions/session.ts';
import { fail } from './errors.ts';
import { Bell } from './event-stream.ts';
import { plainText } from './refusals.ts';

const WAIT_MS = 2 * MINUTE_MS;
const LOOK_AGAIN_MS = 5 * SECOND_MS;

/** Returns the conversation to pass to `reportIn` after the commit. Nothing, if no worker can take it. */
export async function startErrand(
  session: Session,
  sender: Person,
  name: string,
  argument = '',
): Promise<string | undefined> {
  const { work } = session;
  const conversation = conversationId(API_PLATFORM, newId('chat'));
  await sendErrand({ work, session, conversationId: conversation, sender, reply() {} }, name, argument);
  return (await hasErrands(work.tx, conversation)) ? conversation : undefined;
}

export const workerOffline = () =>
  fail(503, 'That needs this session’s worker, which is offline. Try again when it is back.');

/** Waits until the conversation has no errand left. */
export async function untilAnswered({ db, signals, closing }: Context, conversation: string): Promise<void> {
  const done = new AbortController();
  const bell = new Bell();
  const giveUpAt = performance.now() + WAIT_MS;
  const timer = setInterval(bell.ring, LOOK_AGAIN_MS).unref();
  signals.onPosted(conversation, done.signal, bell.ring);
  try {
    while (await db.query((tx) => hasErrands(tx, conversation))) {
      await bell.wait();
      if (performance.now() > giveUpAt || closing.aborted)
        fail(504, 'The worker did not answer in time. It may still finish, so look before you try again.');
    }
  } finally {
    clearInterval(timer);
    done.abort();
  }
}

/** The worker's messages. `sessionId` is that of a session which the errand opened. */
export async function reportIn(context: Context, conversation: string) {
  await untilAnswered(context, conversation);
  const report = await context.db.query(async (tx) => {
    const messages = (await messagesAfter(tx, conversation, 0)).messages.map(({ message }) => message);
    const sessionId = (await findConversation(tx, conversation))?.sessionId;
    await forgetConversation(tx, conversation);
    return { messages, sessionId };
  });
  failOnError(report.messages);
  return report;
}

export function failOnError(messages: Outgoing[]): void {
  const error = messages.find(({ kind }) => kind === 'error');
  if (error) fail(409, plainText(error.markdown));
}
