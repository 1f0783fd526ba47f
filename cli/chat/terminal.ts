// One person's side of a chat: prompts, approvals and Ctrl-C.
import type { ChatEvent, ChatRequest } from '../../protocol/api/chat.ts';
import type { Button } from '../../protocol/chat.ts';
import type { StoredFile } from '../../protocol/files.ts';
import { inlineCode, literal } from '../../protocol/markdown.ts';
import { Refusal } from '../api-client.ts';
import { INTERRUPTED } from '../exit-codes.ts';
import type { ChatClient, ChatResult } from './client.ts';
import { saveFile } from './downloads.ts';
import { Keyboard } from './keyboard.ts';
import { harmless, Screen } from './screen.ts';

/** Under npm, one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const SAME_INTERRUPT_MS = 200;

/** A turn being followed. A stop must wait until the gateway has the message, or it could overtake it. */
interface Following {
  admitted: boolean;
  stopAskedAt?: number;
}

const menuOf = (buttons: Button[]) => buttons.map(({ label }, index) => `[${index + 1}] ${harmless(label)}`).join('  ');

export class Terminal {
  readonly screen = new Screen();
  readonly #client: ChatClient;
  readonly #keyboard: Keyboard | undefined;
  #following: Following | undefined;
  /** The last picker's buttons. Until something else is sent, a number picks one. */
  #offered: Button[] = [];

  constructor(client: ChatClient, { interactive }: { interactive: boolean }) {
    this.#client = client;
    const onInterrupt = () => this.#interrupt();
    this.#keyboard = interactive ? new Keyboard({ onInterrupt, onTypeAhead: () => this.#onTypeAhead() }) : undefined;
    process.on('SIGINT', onInterrupt);
  }

  async converse(): Promise<ChatResult | undefined> {
    this.screen.note('Ask for a change. /help lists commands, Ctrl-C stops the agent, Ctrl-D leaves.', 'dim');
    let result = this.#client.sessionId ? await this.send(undefined) : undefined;
    // An approval is left open only by someone who is leaving.
    while (!result?.approval) {
      const text = await this.#keyboard?.read('› ');
      if (text === undefined) break;
      try {
        const action = /^\d+$/.test(text) ? this.#offered[Number(text) - 1]?.action : undefined;
        if (text) result = await this.send(action ? { action } : { text });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.screen.note(error.message, 'red');
      }
    }
    return result;
  }

  /** Follows a request through its approvals to its end, or to an approval that nobody is here to give. */
  async send(request: ChatRequest | undefined): Promise<ChatResult> {
    for (;;) {
      const result = await this.#follow(request);
      if (!result.approval) return result;
      this.screen.note(result.approval.markdown);
      request = await this.#choose(result.approval.buttons);
      if (!request) return result;
    }
  }

  close(): void {
    this.#keyboard?.close();
  }

  async #follow(request: ChatRequest | undefined): Promise<ChatResult> {
    const following: Following = { admitted: false };
    const files: StoredFile[] = [];
    this.#following = following;
    this.#offered = [];
    this.screen.beginPreview();
    this.#onTypeAhead();
    try {
      const result = await this.#client.exchange(request, (event: ChatEvent) => {
        // A command's notice is the answer that was asked for.
        const answersCommand = event.type === 'notice' && /^\/\w+(\s|$)/.test(request?.text ?? '');
        this.screen.show(answersCommand ? { ...event, type: 'answer' } : event);
        if ('footer' in event && event.footer) this.screen.note(literal(event.footer), 'dim');
        if ('file' in event && event.file) files.push(event.file);
        if (event.type !== 'approval' && 'buttons' in event && event.buttons) this.#offer(event.buttons);
        if (event.type !== 'session' || following.admitted) return;
        following.admitted = true;
        if (following.stopAskedAt) this.#client.stop();
      });
      for (const file of files) this.screen.note(`Saved ${inlineCode(await saveFile(this.#client, file))}`);
      return result;
    } finally {
      this.#following = undefined;
      this.screen.endPreview();
    }
  }

  #offer(buttons: Button[]): void {
    this.#offered = buttons;
    if (this.#keyboard) this.screen.note(literal(`Type a number to pick: ${menuOf(buttons)}`), 'dim');
  }

  async #choose(buttons: Button[]): Promise<ChatRequest | undefined> {
    const words = new Map(
      buttons.flatMap((button, index): [string, Button | undefined][] => [
        [`${index + 1}`, button],
        [button.label.toLowerCase(), button],
      ]),
    );
    // A question's options have no styles, so there “yes” is an answer in words.
    const styled = (style: Button['style']) => buttons.find((button) => button.style === style);
    for (const word of ['y', 'yes']) words.set(word, words.get(word) ?? styled('primary'));
    for (const word of ['n', 'no']) words.set(word, words.get(word) ?? styled('danger'));
    const isQuestion = !styled('primary');
    const prompt =
      buttons.length === 0
        ? 'Your answer: '
        : `${menuOf(buttons)}  or ${isQuestion ? 'answer in words' : 'say what to do instead'}: `;
    for (;;) {
      const text = (await this.#keyboard?.ask(prompt))?.trim();
      if (text === undefined) return undefined;
      const button = words.get(text.toLowerCase());
      if (button) return { action: button.action };
      // A single character is a slip, not an instruction.
      if (text.length > (isQuestion ? 0 : 1)) return { text };
    }
  }

  #onTypeAhead(): void {
    if (!this.#keyboard || !this.#following) return;
    const { queued, draft } = this.#keyboard;
    if (queued.at(-1)?.trim().toLowerCase() === '/stop') this.#stop(this.#following);
    this.screen.showTyping(queued, draft);
  }

  /** The first Ctrl-C stops the agent. At a prompt, or pressed again, it leaves. */
  #interrupt(): void {
    const following = this.#following;
    if (!following) this.close();
    else if (!following.stopAskedAt) this.#stop(following);
    else if (Date.now() - following.stopAskedAt > SAME_INTERRUPT_MS) process.exit(INTERRUPTED);
  }

  #stop(following: Following): void {
    following.stopAskedAt = Date.now();
    this.#keyboard?.queued.splice(0);
    this.screen.show({ type: 'tool', activity: 'Stopping. Ctrl-C again leaves without waiting' });
    if (following.admitted) this.#client.stop();
  }
}
