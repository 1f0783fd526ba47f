// Sends one stored message, part by part, and decides what a failure means for it.
import { type Adapter, failureOf } from '../../adapters/adapter.ts';
import { backoffMs } from '../../base/backoff.ts';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import { type DueMessage, findByKey, markDead, postpone, saveProgress } from '../../db/queries/outbox.ts';
import { findSessionOf } from '../../db/queries/sessions.ts';
import type { Outgoing } from '../../protocol/chat.ts';
import { addressOf, platformOf } from '../../protocol/ids.ts';
import { inlineCode, literal } from '../../protocol/markdown.ts';
import type { Context } from '../context.ts';
import { tallyOf } from '../metrics/tally.ts';
import { isOpening, threadOpened } from '../sessions/threads.ts';
import { transact } from '../sessions/transact.ts';
import { previewSlot, saveNote } from './preview-slot.ts';

/** A send that surely failed is harmless to repeat, so it is tried often, for a day. */
const UNAVAILABLE = { firstMs: SECOND_MS / 2, maxMs: 20 * SECOND_MS, giveUpAfterMs: DAY_MS };
/** Each repeat of an unclear send may show twice, so they are few and ever further apart. */
const UNCLEAR = { firstMs: SECOND_MS, maxMs: HOUR_MS, maxFailures: 15 };

const UNDELIVERED = 'I could not deliver a message here';

/** Leaves the row sent, postponed or dead, and returns true only if it is sent. Throws only if the database does. */
export async function deliver(
  context: Context,
  adapter: Adapter,
  row: DueMessage,
  signal: AbortSignal,
): Promise<boolean> {
  const { db } = context;
  const { id, conversationId, message } = row;
  if (message.opens && isOpening(conversationId)) return open(context, adapter, row, message.opens).then(() => false);
  const address = addressOf(conversationId);
  const { revises } = message;
  const revised = revises ? await db.query((tx) => findByKey(tx, revises)) : undefined;
  const revisedRef = revised?.state === 'sent' && revised.messageRef;
  let parts: unknown[];
  try {
    parts = adapter.render(message);
  } catch (error) {
    await bury(context, row, `It could not be rendered: ${messageOf(error)}`);
    return false;
  }
  // An upgrade may have left it fewer parts than were sent. Its end then goes again, or it would stay pending for ever.
  while (parts.length <= row.partsSent) parts.push(parts.at(-1));

  const storedAt = performance.now() - (row.now.getTime() - row.createdAt.getTime());
  let { unsure, failures } = row;
  for (let index = row.partsSent; index < parts.length && !signal.aborted; index++) {
    const preview = message.endsPreview && index === 0 ? previewSlot(context, conversationId, row.preview) : undefined;
    let messageRef: string;
    try {
      if (revisedRef && index === 0) {
        await adapter.edit(address, revisedRef, parts[index]);
        messageRef = revisedRef;
      } else {
        messageRef = await adapter.send(address, parts[index], { id: deliveryIdOf(row, index), unsure, preview });
      }
    } catch (error) {
      await handleFailure(context, { ...row, unsure, failures }, error);
      return false;
    }
    const progress = {
      id,
      state: index + 1 < parts.length ? 'pending' : 'sent',
      partsSent: index + 1,
      messageRef,
    } as const;
    const [isFirst] = preview?.note
      ? await db.transaction((tx) =>
          Promise.all([saveProgress(tx, progress), saveNote(context, tx, conversationId, null)]),
        )
      : [await db.query((tx) => saveProgress(tx, progress))];
    if (!isFirst) {
      // One of two gateways froze in the middle of this send, and the other has sent it too.
      await adapter.retractCopy?.(address, messageRef, deliveryIdOf(row, index));
      return false;
    }
    if (progress.state === 'sent') {
      tallyOf(context).deliveries.add({ platform: adapter.platform }, (performance.now() - storedAt) / SECOND_MS);
      context.log.debug({ conversationId, messageId: id }, 'Message sent');
    }
    unsure = false;
    failures = 0;
  }
  return !signal.aborted;
}

const deliveryIdOf = ({ id, createdAt }: DueMessage, part: number) => `${id}.${part}.${createdAt.getTime()}`;

/** Where no thread can be opened, the title stays pending, and goes out as an ordinary message. */
async function open(
  context: Context,
  adapter: Adapter,
  row: DueMessage,
  opens: NonNullable<Outgoing['opens']>,
): Promise<void> {
  let address: string | undefined;
  const session = await context.db.query((tx) => findSessionOf(tx, row.conversationId));
  const opening = { title: opens.title, ownerId: session?.ownerId };
  const delivery = { id: deliveryIdOf(row, 0), unsure: row.unsure };
  try {
    address = await adapter.openThread?.(addressOf(opens.beside), opening, delivery);
  } catch (error) {
    if (failureOf(error).kind !== 'refused' && row.failures < UNCLEAR.maxFailures - 1)
      return handleFailure(context, row, error);
  }
  await transact(context, async (work) => {
    await threadOpened(work, row.conversationId, opens, address);
    if (address) await saveProgress(work.tx, { id: row.id, state: 'sent', partsSent: 1, messageRef: null });
  });
}

async function handleFailure(context: Context, row: DueMessage, thrown: unknown): Promise<void> {
  const failure = failureOf(thrown);
  tallyOf(context).sendFailures.add({ platform: platformOf(row.conversationId), kind: failure.kind });
  const error = context.redactor.text(messageOf(thrown)).replaceAll('\0', '');
  // Tries are counted and not timed, so that a gateway that was off for a day still makes them.
  const failures = failure.kind === 'limited' ? row.failures : row.failures + 1;
  const hopeless = {
    refused: true,
    limited: row.error === error && row.now.getTime() - row.createdAt.getTime() > 7 * DAY_MS,
    unavailable: failures > UNAVAILABLE.giveUpAfterMs / UNAVAILABLE.maxMs,
    unclear: row.unsure && failures >= UNCLEAR.maxFailures,
  }[failure.kind];
  if (hopeless) return bury(context, row, error);

  const waitMs =
    failure.kind === 'limited'
      ? failure.retryAfterMs
      : backoffMs(failures, failure.kind === 'unclear' ? UNCLEAR : UNAVAILABLE);
  context.log.warn({ conversationId: row.conversationId, waitMs }, `A message will be sent again: ${error}`);
  await context.db.query((tx) =>
    postpone(tx, row.id, waitMs, { failures, error, unsure: row.unsure || failure.kind === 'unclear' }),
  );
}

/** A dead row lets the next one through. Admins see it in /status and the API, and the chat is told if it can be. */
async function bury(context: Context, { id, conversationId, message }: DueMessage, error: string): Promise<void> {
  context.log.error({ conversationId, messageId: id }, `A message cannot be delivered: ${error}`);
  await transact(context, async (work) => {
    await markDead(work.tx, id, error);
    if (message.revises || message.markdown.startsWith(UNDELIVERED)) return;
    const advice =
      message.kind === 'card'
        ? 'It asked for an approval: write to me to go on without it, or /stop.'
        : `${message.file ? `It was the file ${inlineCode(message.file.name)}. ` : ''}An admin can send it again.`;
    work.post(conversationId, {
      kind: 'error',
      markdown: `${UNDELIVERED} (${literal(error)}). ${advice}`,
      endsPreview: message.endsPreview,
    });
  });
}
