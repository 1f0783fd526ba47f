import { RateLimit } from '../adapters/rate-limit.ts';
import { MINUTE_MS } from '../base/clock.ts';
import { LIMITS } from '../protocol/limits.ts';

/** For wrong tokens, by address. Past it, right ones wait too, or guessing could go on unhindered. */
export const failureLimit = () => new RateLimit({ calls: LIMITS.failedRequestsPerMinute, perMs: MINUTE_MS });
