import type { WebClient } from '@slack/web-api';
import { z } from 'zod';
import { HOUR_MS, MINUTE_MS, SECOND_MS, unlessAborted } from '../../base/clock.ts';
import type { Incoming } from '../../protocol/chat.ts';
import { RateLimit } from '../rate-limit.ts';
import type { Identity } from './identity.ts';

const LOOK_UP_RATE = { calls: 100, perMs: MINUTE_MS };
const MAX_PEOPLE = 5000;
const KEEP_MS = { found: HOUR_MS, failed: 5 * SECOND_MS };

const name = z.string().optional();
const flag = z.boolean().optional();
const Profile = z.object({
  name,
  real_name: name,
  profile: z.object({ display_name: name }).optional(),
  team_id: z.string().nullish(),
  enterprise_user: z.object({ enterprise_id: z.string().optional() }).optional(),
  is_stranger: flag,
  is_restricted: flag,
  is_ultra_restricted: flag,
});
type Profile = z.infer<typeof Profile>;

/** What a payload tells of its sender's workspace, and of whether its channel is shared with another organisation. */
export interface Origin {
  team?: string;
  shared?: boolean;
}

interface Entry {
  profile?: Profile;
  lookedUp: Promise<void>;
  expiresAt: number;
}

const nameOf = (user?: Profile) => user?.profile?.display_name || user?.real_name || user?.name;

/** Who people are. Nothing fails or waits long for a look-up, and one that takes longer still serves the next message. */
export class People {
  readonly #client: WebClient;
  readonly #identity: Identity;
  readonly #waitMs: number;
  readonly #rate = new RateLimit(LOOK_UP_RATE);
  /** Oldest first. */
  readonly #entries = new Map<string, Entry>();

  constructor(client: WebClient, identity: Identity, waitMs: number) {
    this.#client = client;
    this.#identity = identity;
    this.#waitMs = waitMs;
  }

  async namesOf(userIds: string[]): Promise<Map<string, string>> {
    const names = await Promise.all(userIds.map(async (id) => [id, nameOf(await this.#profile(id))] as const));
    return new Map(names.flatMap(([id, found]) => (found ? [[id, found]] : [])));
  }

  /** Whoever could be an outsider counts as one. Others whom Slack cannot describe just now get no standing. */
  async identify(userId: string, origin: Origin): Promise<{ name: string; standing: Incoming['standing'] }> {
    const [home, user] = await Promise.all([this.#identity.self(), this.#profile(userId)]);
    const teams = [user?.team_id, origin.team].filter(Boolean);
    const sameOrganisation = home.enterprise_id && user?.enterprise_user?.enterprise_id === home.enterprise_id;
    const mayBeShared = origin.shared ?? !user;
    const isOurs = sameOrganisation || (teams.length > 0 ? teams.every((team) => team === home.team_id) : !mayBeShared);
    const name = nameOf(user) ?? userId;
    if (!isOurs || user?.is_stranger) return { name, standing: 'outsider' };
    return { name, standing: user && (user.is_restricted || user.is_ultra_restricted ? 'guest' : 'member') };
  }

  async #profile(userId: string): Promise<Profile | undefined> {
    const entry = this.#entry(userId);
    if (entry && !entry.profile) await unlessAborted(entry.lookedUp, AbortSignal.timeout(this.#waitMs)).catch(() => {});
    return entry?.profile;
  }

  #entry(userId: string): Entry | undefined {
    const known = this.#entries.get(userId);
    const now = performance.now();
    if ((known && known.expiresAt > now) || !this.#rate.admits()) return known;
    const entry: Entry = {
      profile: known?.profile,
      expiresAt: now + KEEP_MS.failed,
      lookedUp: this.#lookUp(userId).then(
        (profile) => void Object.assign(entry, { profile, expiresAt: now + KEEP_MS.found }),
        () => {},
      ),
    };
    this.#entries.delete(userId);
    this.#entries.set(userId, entry);
    const [oldest = userId] = this.#entries.keys();
    if (this.#entries.size > MAX_PEOPLE) this.#entries.delete(oldest);
    return entry;
  }

  async #lookUp(userId: string): Promise<Profile> {
    return Profile.parse((await this.#client.users.info({ user: userId })).user);
  }
}
