// Messages that one person alone sees. Slack keeps no copy of them, so they cannot be looked for or updated. A command
// or click brings a response URL, which can replace one, and works where the bot is not a member.
import type { WebClient } from '@slack/web-api';
import { MINUTE_MS } from '../../base/clock.ts';
import type { SlackPart } from './blocks.ts';
import { isSlackUrl, type Timing } from './client.ts';
import { unlessRefused } from './errors.ts';
import { asPost } from './render.ts';
import { type Aside, asideAddress } from './thread.ts';

const RESPONSE_URL = { uses: 5, lastsMs: 29 * MINUTE_MS };

export class Asides {
  readonly #client: WebClient;
  readonly #timing: Timing;
  readonly #urls = new Map<string, { url: string; usesLeft: number; expiresAt: number }>();

  constructor(client: WebClient, timing: Timing) {
    this.#client = client;
    this.#timing = timing;
  }

  respondAt(aside: Aside, url: string | undefined): void {
    const now = Date.now();
    for (const [address, { expiresAt }] of this.#urls) if (expiresAt < now) this.#urls.delete(address);
    if (!url || !isSlackUrl(url, this.#client.slackApiUrl)) return;
    this.#urls.set(asideAddress(aside), { url, usesLeft: RESPONSE_URL.uses, expiresAt: now + RESPONSE_URL.lastsMs });
  }

  /** Returns whether Slack would show it there. `replacing` takes the place of the message that was last clicked. */
  async show(aside: Aside, part: SlackPart, { replacing = false } = {}): Promise<boolean> {
    const post = asPost(part);
    if (await this.#respond(aside, { ...post, response_type: 'ephemeral', replace_original: replacing })) return true;
    const { text, blocks, parse } = post;
    return Boolean(await this.#client.chat.postEphemeral({ ...aside, text, blocks, parse }).catch(unlessRefused));
  }

  async #respond(aside: Aside, message: object): Promise<boolean> {
    const known = this.#urls.get(asideAddress(aside));
    if (!known || known.expiresAt < Date.now() || known.usesLeft-- <= 0) return false;
    const response = await fetch(known.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(message),
      redirect: 'error',
      signal: AbortSignal.timeout(this.#timing.callMs),
    });
    await response.body?.cancel();
    return response.ok;
  }
}
