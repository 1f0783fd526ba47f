import { SECOND_MS } from '../../base/clock.ts';
import { silenceAfter } from '../../protocol/frames.ts';
import { fromEnv, wholeNumber } from '../../protocol/settings.ts';

export const LINK_SETTINGS = {
  leaseSeconds: fromEnv('PATCHBAY_LEASE_SECONDS', wholeNumber(3, 3600).default(60)),
  moveAfterSeconds: fromEnv('PATCHBAY_MOVE_AFTER_SECONDS', wholeNumber(0, 86_400).default(120)),
};

/** Every interval of the worker link is a share of the lease, so that no setting can put them at odds. */
export function timingsOf({ leaseSeconds }: { leaseSeconds: number }) {
  const leaseMs = leaseSeconds * SECOND_MS;
  const heartbeatMs = leaseMs / 4;
  return {
    leaseMs,
    heartbeatMs,
    silenceMs: silenceAfter(heartbeatMs),
    sweepMs: Math.min(5 * SECOND_MS, leaseMs / 12),
    /** Long enough for workers to find a restarted gateway, or the other way round. */
    quietWaitMs: Math.min(10 * SECOND_MS, leaseMs / 6),
  };
}
