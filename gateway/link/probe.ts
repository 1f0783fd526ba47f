// A second process with a worker's token is either that worker restarted, or a mistake. Only the first's socket can tell.
import { once } from 'node:events';
import { pause, SECOND_MS } from '../../base/clock.ts';
import type { WorkerRow } from '../../db/queries/workers.ts';
import type { Context } from '../context.ts';
import type { WorkerLink } from './worker-link.ts';

const PONG_MS = 2 * SECOND_MS;
/** For the question and its answer to pass through the database. */
const RELAY_MS = SECOND_MS;

export const isHeldElsewhere = ({ id }: Context, worker: WorkerRow, process: string) =>
  worker.online && worker.gatewayId !== id && worker.process !== process;

/** Whether some other process than this one is linked as the worker, to any gateway, and still answers. */
export async function hasLiveRival(context: Context, worker: WorkerRow, process: string): Promise<boolean> {
  if (isHeldElsewhere(context, worker, process)) return answersElsewhere(context, worker.id);
  const link = context.links.get(worker.id);
  return !!link && link.worker.process !== process && answersPing(link);
}

export async function answerProbe({ db, signals, log }: Context, link: WorkerLink): Promise<void> {
  if (!(await answersPing(link))) return;
  await db
    .urgently((tx) => signals.broadcast(tx, { type: 'alive', workerId: link.workerId }))
    .catch((err) => log.error({ err }, 'Could not vouch for a worker'));
}

async function answersElsewhere({ db, signals }: Context, workerId: string): Promise<boolean> {
  const heard = new AbortController();
  signals.on('alive', heard.signal, (signal) => signal.workerId === workerId && heard.abort());
  try {
    await db.urgently((tx) => signals.broadcast(tx, { type: 'probe', workerId }));
    await pause(PONG_MS + RELAY_MS, heard.signal);
    return heard.signal.aborted;
  } finally {
    heard.abort();
  }
}

function answersPing({ socket }: WorkerLink): Promise<boolean> {
  socket.ping();
  return once(socket, 'pong', { signal: AbortSignal.timeout(PONG_MS) }).then(
    () => true,
    () => false,
  );
}
