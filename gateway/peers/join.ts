import type { Context } from '../context.ts';
import { Peers } from './peers.ts';
import { PreviewRelay } from './previews.ts';

/** Makes this gateway one of however many share its database. */
export async function joinPeers(context: Context): Promise<Peers> {
  context.signals.on('missed', context.closing, () => catchUp(context));
  const peers = new Peers(context, `${await context.signals.listenToOtherGateways()}_peers`);
  new PreviewRelay(context, peers);
  await peers.join();
  return peers;
}

/** Acts as if everything had been signalled. A worker's next heartbeat shows whether it was released or relinked. */
function catchUp({ signals, links }: Context): void {
  for (const type of ['sweep', 'queued', 'scheduled', 'handover'] as const) signals.emit({ type });
  signals.emit({ type: 'settings', kind: 'repo' });
  for (const { workerId, attempts } of links.values()) {
    for (const type of ['errand', 'worker'] as const) signals.emit({ type, workerId });
    for (const ref of attempts) signals.emit({ type: 'steered', workerId, ref });
  }
}
