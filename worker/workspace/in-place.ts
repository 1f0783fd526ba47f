// A repo that is worked on in place has one set of files for all its sessions, so their turns take it in turn.
import type { Turn } from '../engine.ts';
import { Queues } from './queues.ts';

const checkouts = new Queues();

/** Runs `work` once no other attempt is in the checkout. */
export function alone({ workspace, live, signal }: Turn, work: () => Promise<void>): Promise<void> {
  if (!workspace.inPlace) return work();
  const { source } = workspace.mirror.repo;
  if (checkouts.isBusy(source)) live.doing('Waiting for another session to finish with the checkout');
  const begin = () => {
    live.doing('');
    return work();
  };
  return checkouts.run(source, begin, signal);
}
