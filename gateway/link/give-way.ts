import { codeOf } from '../../base/log.ts';
import { limitLockWaits } from '../../db/queries/workers.ts';
import type { Context } from '../context.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';

/** Well under the second after which PostgreSQL ends a deadlock, by failing one of the two. */
const LOCK_WAIT_MS = 200;
const IMPATIENT_TRIES = 3;
const LOCK_NOT_AVAILABLE = '55P03';

/**
 * For locking a worker and then all its sessions, which others lock in whatever order their messages came. It lets go
 * and begins again when it is kept waiting, so `body` must be safe to repeat.
 */
export async function transactGivingWay<T>(context: Context, body: (work: Work) => Promise<T>): Promise<T> {
  for (let tries = 0; context.db.shared && tries < IMPATIENT_TRIES; tries++) {
    try {
      return await transact(context, (work) => limitLockWaits(work.tx, LOCK_WAIT_MS).then(() => body(work)));
    } catch (error) {
      if (codeOf(error) !== LOCK_NOT_AVAILABLE) throw error;
    }
  }
  // Only a long wait evicts a frozen gateway that holds the lock.
  return transact(context, body);
}
