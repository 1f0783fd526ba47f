// How a turn in progress looks: as a message that is edited, or as the chunks of a stream.
import type { AnyChunk, TaskUpdateChunk } from '@slack/types';
import { formatDuration } from '../../base/clock.ts';
import type { Live } from '../../protocol/chat.ts';
import { shorten } from '../../protocol/markdown.ts';
import { newestMarkdown } from '../markdown/newest.ts';
import { parseMarkdown } from '../markdown/parse.ts';
import { joinParagraphs } from '../markdown/rich-text.ts';
import { statusLine, todosInHand } from '../progress.ts';
import { buttonRow, type SlackPart, tagBlockId } from './blocks.ts';
import { lastThatFits, WORD_JOINER } from './render.ts';

export const PREVIEW_TAG = 'preview';

const CHARS = { message: 3500, line: 100, activity: 200 };
const SHOWN = { todos: 10, finishedTodos: 2, steps: 5 };
/** Slack ends a stream at about 11 KB, cards included. */
const STREAM_BYTES = { whole: 9000, openingText: 3500 };
const MARKS = { pending: '○', doing: '▸', done: '✓' };
const TASK_STATUS = { pending: 'pending', doing: 'in_progress', done: 'complete' } as const;

const line = (text: string, maxChars = CHARS.line) => statusLine(text, maxChars) || '…';
const elapsed = ({ startedAtMs }: Live) => `Working · ${formatDuration(Date.now() - startedAtMs)}`;
const stopButton = ({ stopAction }: Live) => [{ label: 'Stop', action: stopAction }];
const doing = ({ text, activity }: Live) => (activity || !text ? line(activity || 'Thinking', CHARS.activity) : '');
const shownTodos = ({ todos }: Live) => todosInHand(todos, SHOWN.todos, SHOWN.finishedTodos).shown;

/** The newest part of the reply so far, and under it what the agent is doing. */
export function renderPreview(live: Live): SlackPart {
  const now = doing(live);
  const todos = shownTodos(live).map(({ text, status }) => `${MARKS[status]} ${line(text)}`);
  const steps = live.steps.slice(-SHOWN.steps).map((step) => `· ${line(step)}`);
  const text = [...todos, ...steps, now].filter(Boolean).join('\n');
  const spans = now ? [{ type: 'italic', start: text.length - now.length, end: text.length } as const] : [];
  const reply = parseMarkdown(newestMarkdown(live.text, CHARS.message - text.length));
  return {
    body: lastThatFits(joinParagraphs(reply, { text, spans })),
    footer: elapsed(live),
    buttons: stopButton(live),
  };
}

/**
 * Slack reads a stream as Markdown and offers no way to turn mentions or unfurling off, so whatever could begin one is
 * broken by an invisible character. Each break depends on one character after it, so it holds however the text is cut.
 */
export const defuse = (text: string) =>
  text.replace(/(?<=[<&@])(?=\S)|(?<=:)(?=[/\\])|(?<=\S\.)(?=\p{L})|(?<=\])(?=[(:[])/gu, WORD_JOINER);

const bytesOf = (chunk: AnyChunk) => Buffer.byteLength(JSON.stringify(chunk));
const task = (id: string, title: string, status: TaskUpdateChunk['status']) =>
  [id, { type: 'task_update', id, title: shorten(defuse(title), 256), status }] as const;

/** What one stream shows. Text can only be added to it, and cards changed. */
export class StreamContent {
  /** The live text that has been sent, and all the Markdown that it has become. */
  #text = '';
  #markdown = '';
  #textBytes = 0;
  readonly #cards = new Map<string, AnyChunk>();
  readonly #stepIds = new Map<string, string>();

  /** The button comes first, since whatever is added later goes below it. */
  open(live: Live): AnyChunk[] {
    let chars = STREAM_BYTES.openingText;
    while (Buffer.byteLength(defuse(newestMarkdown(live.text, chars))) > STREAM_BYTES.openingText) chars >>= 1;
    const stop = { ...buttonRow(stopButton(live)), block_id: tagBlockId(PREVIEW_TAG) };
    const text = this.#add(newestMarkdown(live.text, chars), live);
    return [{ type: 'blocks', blocks: [stop] }, ...this.#changeCards(live), ...text];
  }

  /** The chunks that bring it up to date, or nothing if that takes a new stream. */
  advance(live: Live): AnyChunk[] | undefined {
    if (this.#cards.has(`todo-${shownTodos(live).length}`)) return undefined;
    const goesOn = live.text.startsWith(this.#text);
    // The text of a new step is a new paragraph, but would be swallowed by code that the last one left open.
    const isNewStep = live.text && this.#markdown && (!goesOn || !this.#text);
    if (isNewStep && this.#markdown.split('```').length % 2 === 0) return undefined;
    const added = isNewStep ? `\n\n${live.text}` : live.text.slice(this.#text.length);
    const chunks = [...this.#changeCards(live), ...this.#add(added, live)];
    const bytes = [...this.#cards.values()].reduce((sum, card) => sum + bytesOf(card), this.#textBytes);
    return bytes > STREAM_BYTES.whole ? undefined : chunks;
  }

  #add(markdown: string, live: Live): AnyChunk[] {
    // Half of an emoji waits for its other half.
    const held = /[\ud800-\udbff]$/.test(markdown) ? -1 : undefined;
    const sentChars = defuse(this.#markdown).length;
    this.#text = live.text.slice(0, held);
    this.#markdown += markdown.slice(0, held);
    const text = defuse(this.#markdown).slice(sentChars);
    this.#textBytes += Buffer.byteLength(text);
    return text ? [{ type: 'markdown_text', text }] : [];
  }

  #changeCards(live: Live): AnyChunk[] {
    const now = doing(live);
    const cards: (readonly [string, AnyChunk])[] = [
      ...shownTodos(live).map(({ text, status }, index) => task(`todo-${index}`, line(text), TASK_STATUS[status])),
      ...live.steps.slice(-SHOWN.steps).map((step) => task(this.#idOf(step), line(step), 'complete')),
      ...(now || this.#cards.has('now') ? [task('now', now || 'Writing', 'in_progress')] : []),
    ];
    // A reply that is only words needs no card.
    if (cards.length > 0) cards.unshift(['plan', { type: 'plan_update', title: elapsed(live) }]);
    const changed = cards.filter(([id, card]) => JSON.stringify(this.#cards.get(id)) !== JSON.stringify(card));
    for (const [id, card] of changed) this.#cards.set(id, card);
    return changed.map(([, card]) => card);
  }

  #idOf(step: string): string {
    const id = this.#stepIds.get(step) ?? `step-${this.#stepIds.size}`;
    this.#stepIds.set(step, id);
    return id;
  }
}
