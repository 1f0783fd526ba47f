// Everything final: answers, cards, notices and files.
import type { AdapterHost, Delivery } from '../adapter.ts';
import type { AgentStatus } from './agent-status.ts';
import type { SlackPart } from './blocks.ts';
import { unlessRefused } from './errors.ts';
import type { Messages, Rates } from './messages.ts';
import { noteIn } from './preview-note.ts';
import type { Previews } from './previews.ts';
import { survivesUpdate } from './render.ts';
import { isThread, type Spot } from './thread.ts';

interface Parts {
  host: AdapterHost;
  messages: Messages;
  previews: Previews;
  status: AgentStatus;
  rates: Rates;
}

export class Sender {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async send(spot: Spot, part: SlackPart, delivery: Delivery): Promise<string> {
    const ref = await this.#deliver(spot, part, delivery);
    if (isThread(spot) && noteIn(delivery.preview).signed) await this.#parts.status.end(spot);
    return ref;
  }

  /** Slack's rate is a floor, and what follows a decided card should not wait on a guess. A 429 says how long. */
  edit(spot: Spot, ts: string, part: SlackPart): Promise<void> {
    this.#parts.rates.updates.book();
    return this.#parts.messages.update(spot, ts, part);
  }

  async retractCopy(spot: Spot, ts: string, id: string): Promise<void> {
    const { messages } = this.#parts;
    if ((await messages.tagged(spot)).some((other) => other.tag === id && other.ts !== ts))
      await messages.remove(spot, ts);
  }

  async #deliver(spot: Spot, part: SlackPart, { id, unsure, preview }: Delivery): Promise<string> {
    const { host, messages, previews, rates } = this.#parts;
    const previewIsLast = previews.passed(spot);
    const ours = unsure ? await messages.tagged(spot) : undefined;
    const arrived = ours?.find(({ tag }) => tag === id);
    if (arrived) return arrived.ts;

    const previewTs = await previews.settle(spot, preview, ours);
    if (previewTs && previewIsLast && (await this.#replace(spot, previewTs, part, id))) return previewTs;
    await rates.posts.take(spot.channel);
    // Deleting comes first, so that a final which has arrived never has a preview left beside it.
    if (previewTs) await messages.remove(spot, previewTs);
    if (!part.file) return messages.post(spot, part, id);
    await rates.uploads.take();
    return messages.upload(spot, part, await host.readFile(part.file), id);
  }

  /** Turns the preview into the final, if that loses nothing. An update notifies nobody. */
  async #replace(spot: Spot, ts: string, part: SlackPart, tag: string): Promise<boolean | undefined> {
    const { messages, rates } = this.#parts;
    const mustBeNew = part.notify || part.file || part.buttons?.length || !survivesUpdate(part);
    if (mustBeNew || !rates.updates.admits()) return false;
    return messages.update(spot, ts, part, tag).then(() => true, unlessRefused);
  }
}
