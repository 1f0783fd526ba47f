// A webhook can reach any gateway, but what keeps a conversation in order, joins an album and counts a sender's rate
// is in the memory of the one that runs the bot. So that one stores every delivery, while it answers.
import type { Commit } from '../../adapters/adapter.ts';
import { SECOND_MS } from '../../base/clock.ts';
import { newId } from '../../protocol/ids.ts';
import type { Context } from '../context.ts';

/** Leaves time to store it here after all, within the three seconds that Slack allows. */
const PATIENCE_MS = 1.5 * SECOND_MS;

/** Returns a function that has `store` run on the gateway that holds the bot. It may run on both, like any repeat. */
export function atBotHolder({ peers, bots, log }: Context, platform: string, store: Commit): Commit {
  if (!peers) return store;
  const waiting = new Map<string, (stored: boolean) => void>();

  peers.on('message', async (body) => {
    if (body.type === 'delivered') waiting.get(body.id)?.(body.stored);
    if (body.type !== 'delivery' || body.platform !== platform || !bots.has(platform)) return;
    const stored = await store(body.payload).then(
      () => true,
      (err) => void log.warn({ err }, 'Could not store what another gateway passed on'),
    );
    await peers.send({ type: 'delivered', id: body.id, stored: stored ?? false });
  });

  return async (payload) => {
    if (!peers.any || bots.has(platform)) return store(payload);
    const id = newId('msg');
    let timer: NodeJS.Timeout | undefined;
    const stored = await new Promise<boolean>((resolve) => {
      waiting.set(id, resolve);
      timer = setTimeout(resolve, PATIENCE_MS, false);
      void peers.send({ type: 'delivery', id, platform, payload });
    });
    clearTimeout(timer);
    waiting.delete(id);
    if (!stored) await store(payload);
  };
}
