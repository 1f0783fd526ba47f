import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DeliveryError } from '../../adapters/adapter.ts';
import { enqueue, oldestPending, saveProgress } from '../../db/queries/outbox.ts';
import { startBareGateway } from '../../test/support/bare-gateway.ts';
import { deliver } from './deliver.ts';

describe('a stored message', { tags: ['slow'] }, () => {
  let gateway;
  beforeAll(async () => {
    gateway = await startBareGateway();
  });
  afterAll(() => gateway.close());

  const pendingIn = (conversationId) => gateway.context.db.query((tx) => oldestPending(tx, conversationId));

  /** Delivers it in one part for each word, and returns what is pending afterwards. */
  async function post(conversationId, message, { send, partsSent = 0 }) {
    const { context } = gateway;
    await context.db.query((tx) => enqueue(tx, conversationId, message, 'pending'));
    const [{ id }] = await pendingIn(conversationId);
    await context.db.query((tx) => saveProgress(tx, { id, state: 'pending', partsSent, messageRef: null }));
    const adapter = { platform: 'telegram', render: ({ markdown }) => markdown.split(' '), send };
    await deliver(context, adapter, (await pendingIn(conversationId))[0], new AbortController().signal);
    return (await pendingIn(conversationId)).map((row) => row.message.markdown);
  }

  test('that now has fewer parts than were sent still ends, and lets the next one through', async () => {
    const sent = [];
    const send = async (_address, part) => String(sent.push(part));
    expect(await post('telegram:1', { kind: 'answer', markdown: 'one two' }, { send, partsSent: 3 })).toEqual([]);
    expect(sent).toEqual(['two']);
  });

  test.each([
    ['card', 'It asked for an approval'],
    ['notice', 'An admin can send it again'],
  ])('that is a %s with buttons, and is refused, says: %s', async (kind, advice) => {
    const message = { kind, markdown: 'Which?', buttons: [{ label: 'This', action: 'run:pick_1:0' }] };
    const send = () => Promise.reject(new DeliveryError('no', { kind: 'refused' }));
    expect(await post(`telegram:${kind}`, message, { send })).toEqual([expect.stringContaining(advice)]);
  });
});
