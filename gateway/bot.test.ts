import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { findConversation } from '../db/queries/conversations.ts';
import { holdLease } from '../db/queries/leases.ts';
import { liveOf } from '../test/contract/stub-host.ts';
import { startBareGateway } from '../test/support/bare-gateway.ts';
import { createPostgresDatabase, hasPostgres } from '../test/support/postgres.ts';
import { until } from '../test/support/until.ts';
import { runBot } from './bot.ts';
import { previewSlot } from './outbox/preview-slot.ts';
import { transact } from './sessions/transact.ts';

test.runIf(hasPostgres)('a gateway that wakes after its bot’s lease ran out shows nothing more', async () => {
  const gateway = await startBareGateway({ databaseUrl: await createPostgresDatabase() });
  const { live, bots } = gateway.context;
  const shown = [];
  const running = runBot(gateway.context, {
    platform: 'chat',
    listen: (signal) => once(signal, 'abort'),
    preview: async (_address, { text }) => ({ shown: shown.push(text) > 0, waitMs: 0 }),
  });
  await until(() => {
    live.set('chat:1', liveOf({ text: 'before' }));
    return shown.length > 0;
  });
  await setImmediate();

  // As after a freeze: the time has passed, and no timer has run yet.
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 10_000);
  live.set('chat:1', liveOf({ text: 'after' }));
  await until(() => shown.includes('after') || !bots.has('chat'));
  const seen = { shown: shown.at(-1), runsBot: bots.has('chat') };
  clock.mockRestore();
  await Promise.all([gateway.close(), running]);
  expect(seen).toEqual({ shown: 'before', runsBot: false });
});

test.runIf(hasPostgres)('a note of a preview is not saved once the bot has passed on', async ({ onTestFinished }) => {
  const { context, close } = await startBareGateway({ databaseUrl: await createPostgresDatabase() });
  onTestFinished(close);
  const place = { id: 'chat:1', private: true };
  await transact(context, (work) => work.newSession(place.id, { id: 'chat:ann', name: 'Ann' }, place));
  const slot = previewSlot(context, place.id, null);
  await slot.save('in time');
  await context.db.query((tx) => holdLease(tx, 'bot:chat', 'gw_other', 60_000));
  await expect(slot.save('too late')).rejects.toThrow('no longer shows previews');
  expect(await context.db.query((tx) => findConversation(tx, place.id))).toMatchObject({ preview: 'in time' });
});
