import { expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { startBareGateway } from '../../test/support/bare-gateway.ts';
import { transact } from '../sessions/transact.ts';
import { Inbox } from './inbox.ts';

test('a sender’s rate counts each stored message once, and no redelivery or failed commit', async () => {
  const sender = { id: 'telegram:7', name: 'Seven' };
  const { context, close } = await startBareGateway({ members: sender.id });
  onTestFinished(close);
  const inbox = new Inbox(context);
  const arrival = { sender, conversationId: sender.id, place: { id: sender.id, private: true } };
  const message = (key) => ({ ...arrival, type: 'message', key: `telegram:${key}`, text: '/verbose', addressed: true });
  const many = (keyOf) => Array.from({ length: LIMITS.arrivalsPerMinute }, (_, index) => message(keyOf(index)));

  const failing = transact(context, async (work) => {
    for (const each of many((index) => `lost${index}`)) await inbox.admit(work, each);
    throw new Error('on purpose');
  });
  await expect(failing).rejects.toThrow('on purpose');
  await inbox.receive(many(() => 'again'));

  const outcomes = (await inbox.receive(many((index) => index))).map(({ outcome }) => outcome);
  expect(outcomes).toEqual([...Array(LIMITS.arrivalsPerMinute - 1).fill('accepted'), 'refused']);
});
