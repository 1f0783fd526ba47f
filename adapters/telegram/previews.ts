// Shows a turn in progress: in a DM as a draft at first, and otherwise as one silent message that is edited.
import { SECOND_MS } from '../../base/clock.ts';
import type { Live } from '../../protocol/chat.ts';
import { type PreviewPace, type PreviewSlot, turnTag } from '../adapter.ts';
import { isGroup, messageIdIn, type Target, toMessageRef, toTarget } from './address.ts';
import { type Client, editText, NO_UNFURL } from './client.ts';
import { isRefusal, STYLES_REFUSED, toDeliveryError } from './errors.ts';
import { keyboardOf } from './keyboard.ts';
import { renderPreview } from './render.ts';
import { statusOf } from './status.ts';

/** How often each kind of preview may change, and how often it is shown again with the time that has passed. */
const TIMING = {
  draft: { intervalMs: 500, refreshMs: 5 * SECOND_MS },
  typing: { intervalMs: 0, refreshMs: 4.5 * SECOND_MS },
  message: { intervalMs: 1200, refreshMs: 15 * SECOND_MS },
  /** Hundreds of quick edits can silence a chat for minutes. */
  lateMessage: { intervalMs: 3 * SECOND_MS, refreshMs: 15 * SECOND_MS },
  /** A group takes 20 messages and edits a minute. */
  groupMessage: { intervalMs: 4 * SECOND_MS, refreshMs: 15 * SECOND_MS },
};
/** No wait is longer than this until the reply's first words are shown. */
const GLANCE_MS = 50;
const NO_ROOM_MS = 300;
const GIVEN_UP_MS = 3 * SECOND_MS;
/** Android sends nothing while a draft shows, so work that takes longer gives it up and can be steered. */
const DRAFT_WORK_MS = 20 * SECOND_MS;
const DRAFTS_REFUSED = /draft|^not found/i;

interface Showing {
  tag: number;
  /** The most that has been shown of this turn. */
  stage: 'nothing' | 'sign' | 'status' | 'words';
  nextAt: number;
  /** Something was said after the preview message, so the answer belongs below that. */
  buried: boolean;
  givenUp: boolean;
}

export class Previews {
  readonly #client: Client;
  readonly #showing = new Map<string, Showing>();
  readonly #chatsWithoutDrafts = new Set<number>();

  constructor(client: Client) {
    this.#client = client;
  }

  async show(address: string, live: Live, slot: PreviewSlot): Promise<PreviewPace> {
    const target = toTarget(address);
    const { chatId } = target;
    const showing = await this.#showingAt(address, turnTag(live), slot);
    if (showing.givenUp) return { shown: false, waitMs: GIVEN_UP_MS };

    const stage = live.text ? 'words' : statusOf(live) ? 'status' : 'sign';
    const kind = this.#kindFor(chatId, stage, live, slot);
    const isFirst = stage !== showing.stage && showing.stage !== 'words';
    const earlyMs = isFirst && (stage === 'words' || showing.stage === 'sign') ? 0 : showing.nextAt - performance.now();
    if (earlyMs > 0) return { shown: false, waitMs: showing.stage === 'words' ? earlyMs : GLANCE_MS };
    const isMessage = kind !== 'draft' && kind !== 'typing';
    if (!this.#client.pace.spare(chatId, isFirst ? 'first' : 'later', { isMessage })) {
      // Chats that were turned away together must not all come back together.
      return { shown: false, waitMs: NO_ROOM_MS * (0.5 + Math.random()) };
    }

    const shown = await this.#client.inChat(chatId, async () => {
      try {
        if (kind === 'draft') return await this.#draft(target, live);
        if (kind === 'typing') return await this.#typing(target);
        return await this.#message(target, live, slot, showing);
      } catch (error) {
        // Blocked, thrown out, moved, or the topic is gone.
        showing.givenUp ||= toDeliveryError(error).failure.kind === 'refused' && !isRefusal(error, STYLES_REFUSED);
        throw error;
      }
    });
    if (!shown) return { shown, waitMs: 0 };

    // After a draft the answer is a new message, which rings the phone, and so it is here.
    if (kind === 'lateMessage') showing.buried = true;
    const { intervalMs, refreshMs } = TIMING[kind];
    if (showing.stage !== 'words') showing.stage = stage;
    showing.nextAt = performance.now() + intervalMs;
    return { shown, waitMs: showing.stage === 'words' ? intervalMs : 0, fadesInMs: refreshMs };
  }

  /** The DM that has this draft. */
  chatShowing(draftId: number): number | undefined {
    return [...this.#showing]
      .filter(([, { tag }]) => tag === draftId)
      .map(([address]) => toTarget(address).chatId)
      .find((chatId) => !isGroup(chatId));
  }

  bury(address: string): void {
    const showing = this.#showing.get(address);
    if (showing) showing.buried = true;
  }

  isBuried(address: string): boolean {
    return this.#showing.get(address)?.buried ?? false;
  }

  end(address: string): void {
    this.#showing.delete(address);
  }

  async #showingAt(address: string, tag: number, slot: PreviewSlot): Promise<Showing> {
    const earlier = this.#showing.get(address);
    if (earlier?.tag === tag) return earlier;
    // The last turn's answer never arrived, and its preview is far up the screen.
    if (earlier && slot.note) await slot.save(null);
    const showing: Showing = { tag, stage: 'nothing', nextAt: 0, buried: false, givenUp: false };
    this.#showing.set(address, showing);
    return showing;
  }

  #kindFor(chatId: number, stage: Showing['stage'], live: Live, slot: PreviewSlot): keyof typeof TIMING {
    if (!isGroup(chatId) && !this.#chatsWithoutDrafts.has(chatId)) {
      const isLongWork = (live.activity || !live.text) && Date.now() - live.startedAtMs > DRAFT_WORK_MS;
      return slot.note || isLongWork ? 'lateMessage' : 'draft';
    }
    if (!slot.note && stage === 'sign') return 'typing';
    return isGroup(chatId) ? 'groupMessage' : 'message';
  }

  /** The draft's id comes back when someone stops it, and so names the turn. */
  async #draft({ chatId, topicId }: Target, live: Live): Promise<boolean> {
    const { text, entities } = renderPreview(live);
    const options = { entities, message_thread_id: topicId, can_stop: true };
    return this.#client.hastyApi.sendMessageDraft(chatId, turnTag(live), text, options).catch((error) => {
      if (!isRefusal(error, DRAFTS_REFUSED)) throw error;
      this.#chatsWithoutDrafts.add(chatId);
      return false;
    });
  }

  #typing({ chatId, topicId }: Target): Promise<boolean> {
    return this.#client.hastyApi.sendChatAction(chatId, 'typing', { message_thread_id: topicId });
  }

  async #message({ chatId, topicId }: Target, live: Live, slot: PreviewSlot, showing: Showing): Promise<boolean> {
    const { hastyApi } = this.#client;
    const { text, entities } = renderPreview(live);
    const reply_markup = keyboardOf([{ label: 'Stop', action: live.stopAction }]);
    const part = { text: text || '…', entities, reply_markup };
    const messageId = messageIdIn(chatId, slot.note);
    if (messageId) {
      const isThere = await editText(hastyApi, chatId, messageId, part);
      if (!isThere) await slot.save(null);
      return isThere;
    }

    const options = { entities, reply_markup, message_thread_id: topicId, disable_notification: true, ...NO_UNFURL };
    showing.buried = false;
    const sent = await hastyApi.sendMessage(chatId, part.text, options).catch((error) => {
      // It may be there, out of our reach, and each further try could leave another.
      showing.givenUp = toDeliveryError(error).failure.kind === 'unclear';
      throw error;
    });
    await slot.save(toMessageRef(chatId, sent.message_id)).catch(async (error) => {
      // With no note of it, no answer would ever replace it.
      await hastyApi.deleteMessage(chatId, sent.message_id);
      throw error;
    });
    return true;
  }
}
