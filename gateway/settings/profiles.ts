// Model profiles, for chat and the API alike.
import { type Profile, vendorOf } from '../../protocol/profiles.ts';
import { workersInService } from '../link/presence.ts';
import type { Work } from '../sessions/work.ts';

/** `/profile` takes the other two words as verbs. */
export const PROFILE_NAME = /^(?!(list|remove)$)[a-z0-9][\w.-]{0,39}$/;

export const reachableVendors = async ({ tx }: Work) =>
  (await workersInService(tx)).flatMap(({ info }) => info?.vendors ?? []);

export const unreachableIn = ({ model, smallModel, fallbacks = [] }: Profile, vendors: string[]) =>
  [model, smallModel, ...fallbacks].flatMap((each) => (each && !vendors.includes(vendorOf(each)) ? each : []));
