// One topic of a chat, or the chat outside its topics, as a person would see it.
import type { Fault, ShownMessage } from '../chat.ts';

const DRAFT_LASTS_MS = 30_000;

export const contentOf = ({ text, entities = [], reply_markup, file }) => ({ text, entities, reply_markup, file });
type Content = ReturnType<typeof contentOf>;

/** A footer is a last line in italics, after a dash. */
function withFooterApart(text: string, entities) {
  const { 1: body = '', 2: footer } = text.match(/^(?:(.*)\n\n)?— ([^\n]*)$/s) ?? {};
  const isQuiet = ({ type, offset }) => type === 'italic' && offset === text.length - footer.length - 2;
  return footer && entities.some(isQuiet) ? { text: body, footer } : { text };
}

export class Topic {
  deleted = false;
  sent = new Map<number, { content: Content; silent: boolean }>();
  history: string[] = [];
  calls: { at: number; method: string; ok: boolean }[] = [];
  faults = new Set<Fault>();
  strikes = 0;
  #draft: (Content & { id: number; canStop: boolean; at: number }) | undefined;

  get draft() {
    return this.#draft && Date.now() - this.#draft.at < DRAFT_LASTS_MS ? this.#draft : undefined;
  }

  showDraft({ draft_id, can_stop = false, ...parameters }) {
    this.#draft = { ...contentOf(parameters), id: draft_id, canStop: can_stop, at: Date.now() };
    this.history.push(parameters.text);
  }

  /** A new message takes the draft's place. */
  show(id: number, parameters) {
    const before = this.sent.get(id);
    if (!before) this.#draft = undefined;
    this.sent.set(id, { content: contentOf(parameters), silent: before?.silent ?? !!parameters.disable_notification });
    this.history.push(parameters.text);
  }

  /** The fault that strikes a call with this text, if any. */
  takeFault(text: string): Fault | undefined {
    const fault = [...this.faults].find(({ containing = '', times }) => times !== 0 && text.includes(containing));
    if (fault) this.strikes++;
    if (fault?.times) fault.times--;
    return fault;
  }

  /** A silent message rang no phone. */
  shown(): (ShownMessage & { silent: boolean })[] {
    return [...this.sent].map(([id, { content, silent }]) => {
      const { text, entities, reply_markup, file } = content;
      const keys = reply_markup?.inline_keyboard.flat() ?? [];
      return {
        id: String(id),
        ...withFooterApart(text, entities),
        ...(file && { file }),
        silent,
        codeBlocks: entities
          .filter(({ type }) => type === 'pre')
          .map(({ offset, length }) => text.slice(offset, offset + length)),
        buttons: keys.map((key) => ({ label: key.text, action: key.callback_data })),
      };
    });
  }
}
