import type { Redactor } from '../../base/redact.ts';
import type { Todo } from '../../protocol/chat.ts';
import type { AttemptRef } from '../../protocol/frames.ts';
import { growthOf } from '../../protocol/growth.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Link } from './link.ts';

/** A reply that is complete within the first wait needs no preview at all. */
const FIRST_MS = 100;
const INTERVAL_MS = 200;
const STEPS_SHOWN = 6;

/** Shows the chat what an attempt is writing and doing. Nothing here is stored, and any of it may be skipped. */
export class LiveFeed {
  readonly #ref: AttemptRef;
  readonly #link: Pick<Link, 'send' | 'congested'>;
  readonly #redactor: Redactor;
  #afterSeq = 0;
  #text = '';
  #thinking = '';
  #activity = '';
  #steps: string[] = [];
  #todos: Todo[] = [];
  #sentText = '';
  #sentThinking = '';
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(ref: AttemptRef, link: Pick<Link, 'send' | 'congested'>, redactor: Redactor) {
    this.#ref = ref;
    this.#link = link;
    this.#redactor = redactor;
  }

  /** Begins the text of the event that will follow `afterSeq`. What is on show stays until there is something new. */
  beginText(afterSeq: number): void {
    this.#afterSeq = afterSeq;
    this.#text = this.#thinking = '';
    this.#sentText = this.#sentThinking = '';
  }

  write(delta: string, kind: 'text' | 'thinking' = 'text'): void {
    if (kind === 'text' && this.#text.length < LIMITS.liveChars) this.#text += delta;
    if (kind === 'thinking' && this.#thinking.length < LIMITS.liveChars) this.#thinking += delta;
    this.doing('');
    this.#schedule();
  }

  /** An empty activity means that the last one has finished. */
  doing(activity: string): void {
    const line = activity && shorten(this.#redactor.text(activity).replace(/\s+/g, ' '), 120);
    if (line === this.#activity) return;
    if (this.#activity) this.#steps = [...this.#steps, this.#activity].slice(-STEPS_SHOWN);
    this.#activity = line;
    this.#schedule();
  }

  showTodos(todos: Todo[]): void {
    this.#todos = todos.slice(0, 50).map((todo) => ({ ...todo, text: shorten(this.#redactor.text(todo.text), 200) }));
    this.#schedule();
  }

  /** After a reconnect, the gateway has none of it. */
  resend(): void {
    this.#sentText = this.#sentThinking = '';
    if (this.#text || this.#thinking || this.#activity) this.#schedule();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    if (!this.#closed) this.#timer ??= setTimeout(() => this.#send(), this.#sentText ? INTERVAL_MS : FIRST_MS);
  }

  #send(): void {
    this.#timer = undefined;
    if (this.#link.congested) {
      this.#schedule();
      return;
    }
    const text = this.#redactor.unfinished(this.#text).slice(0, LIMITS.liveChars);
    const thinking = this.#thinking && this.#redactor.unfinished(this.#thinking).slice(0, LIMITS.liveChars);
    this.#link.send({
      type: 'live',
      ref: this.#ref,
      afterSeq: this.#afterSeq,
      ...growthOf(this.#sentText, text),
      thinking: thinking ? growthOf(this.#sentThinking, thinking) : undefined,
      activity: this.#activity,
      steps: this.#steps,
      todos: this.#todos,
    });
    this.#sentText = text;
    this.#sentThinking = thinking;
  }
}
