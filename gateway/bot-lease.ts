import type { Claim } from '../db/queries/leases.ts';
import type { Context } from './context.ts';

/** The home's lock proves that its last process is gone, so a restart need not wait for its own lease. */
export const claimOnBot = ({ peers, id }: Context, platform: string): Claim => ({
  name: `bot:${platform}`,
  holder: peers?.leaseHolder ?? id,
});
