import { readBlobPart, writeBlobPart } from '../../db/queries/blobs.ts';
import { isCheckoutReplaced } from '../../db/queries/checkouts.ts';
import { readEventPage } from '../../db/queries/events.ts';
import { CALLS, type CallName, type CallParams, type CallResult } from '../../protocol/calls.ts';
import type { WorkerFrameOf } from '../../protocol/frames.ts';
import type { Context } from '../context.ts';
import { FORGE_HANDLERS } from '../forges/following.ts';
import { MEMORY_HANDLERS } from '../memory/calls.ts';
import { SCHEDULE_HANDLERS } from '../schedules/calls.ts';
import { feedErrands } from './errands.ts';
import type { WorkerLink } from './worker-link.ts';

export type CallHandlers<Names extends CallName> = {
  [Name in Names]: (context: Context, sessionId: string, params: CallParams<Name>) => Promise<CallResult<Name>>;
};

const HANDLERS: CallHandlers<CallName> = {
  readLog: ({ db }, sessionId, { afterSeq }) => db.query((tx) => readEventPage(tx, sessionId, afterSeq)),
  readBlob: async ({ db }, sessionId, part) =>
    (await db.query((tx) => readBlobPart(tx, part, sessionId)))?.toString('base64') ?? null,
  writeBlob: ({ db }, sessionId, { data, ...part }) =>
    db.query((tx) => writeBlobPart(tx, sessionId, part, Buffer.from(data, 'base64'))).then(() => null),
  isReplaced: ({ db }, sessionId, { checkoutId }) => db.query((tx) => isCheckoutReplaced(tx, sessionId, checkoutId)),
  ...FORGE_HANDLERS,
  ...MEMORY_HANDLERS,
  ...SCHEDULE_HANDLERS,
};

export async function answerCall(
  context: Context,
  link: WorkerLink,
  { id, sessionId, name, params }: WorkerFrameOf<'call'>,
): Promise<void> {
  const parsed = CALLS[name].params.safeParse(params);
  const mayAsk = () => name === 'isReplaced' || link.mayTouch(sessionId);
  // A worker resends its calls on welcome, which may be before this link has been sent the errands that they are for.
  if (!mayAsk()) await feedErrands(context, link);
  if (!mayAsk()) link.send({ type: 'reply', id, error: 'That session is not yours.' });
  else if (!parsed.success) link.send({ type: 'reply', id, error: parsed.error.message });
  else link.send({ type: 'reply', id, result: await HANDLERS[name](context, sessionId, parsed.data as never) });
}
