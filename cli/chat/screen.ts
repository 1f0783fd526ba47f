// Answers go to stdout and all else to stderr, so that `patchbay chat -p … > file` holds just the answer.
import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { parseMarkdown } from '../../adapters/markdown/parse.ts';
import type { Span } from '../../adapters/markdown/rich-text.ts';
import type { ChatEvent } from '../../protocol/api/chat.ts';

type Format = Parameters<typeof styleText>[0];

const FORMATS: Record<Span['type'], Format> = {
  bold: 'bold',
  italic: 'italic',
  strike: 'strikethrough',
  code: 'cyan',
  pre: 'cyan',
  quote: 'dim',
  link: 'underline',
};
const PREVIEW_ROWS = 8;
const PREVIEW_CHARS = 2000;

/** A model's text must not move the cursor or retitle the window. */
export const harmless = (text: string) => text.replace(/(?![\n\t])\p{Cc}/gu, '');

function render(markdown: string, styled: boolean): string {
  const { text, spans } = parseMarkdown(harmless(markdown));
  const edges = [...new Set([0, ...spans.flatMap(({ start, end }) => [start, end]), text.length])].sort(
    (a, b) => a - b,
  );
  const pieces = edges.slice(1).map((end, index) => {
    const start = edges[index] ?? 0;
    const over = spans.filter((span) => span.start <= start && span.end >= end);
    const piece = over.reduce(
      (inner, { type }) => (styled ? styleText(FORMATS[type], inner) : inner),
      harmless(text.slice(start, end)),
    );
    const link = over.find((span) => span.type === 'link' && span.end === end);
    return link?.type === 'link' && link.url !== text.slice(link.start, end)
      ? `${piece} (${harmless(link.url)})`
      : piece;
  });
  return pieces.join('');
}

export class Screen {
  /** Present while the agent works. */
  #preview: { text: string; activity: string; typing: string[] } | undefined;
  #drawnRows = 0;

  show(event: ChatEvent): void {
    const text = this.#preview?.text ?? '';
    if (event.type === 'session') this.#update({ activity: '' });
    else if (event.type === 'text') this.#update({ text: text.slice(0, event.keep) + event.append, activity: '' });
    else if (event.type === 'tool') this.#update({ activity: event.activity });
    else if (event.type === 'answer') this.#answer(event.markdown);
    else if (event.type === 'notice') this.note(event.markdown);
    else if (event.type === 'error') this.note(event.markdown, 'red');
  }

  note(markdown: string, format?: Format): void {
    const { isTTY } = process.stderr;
    const text = render(markdown, isTTY && !format);
    this.#erase();
    process.stderr.write(isTTY ? `${format ? styleText(format, text) : text}\n\n` : `${text}\n`);
    this.#update({});
  }

  farewell(text: string): void {
    process.stderr.write(`${process.stderr.isTTY ? styleText('dim', text) : text}\n`);
  }

  showTyping(queued: string[], draft: string): void {
    const typing = [...queued.map((entry) => `› ${entry} (queued)`), ...(draft ? [`› ${draft}`] : [])];
    this.#update({ typing: typing.map((entry) => entry.replaceAll('\n', ' ')) });
  }

  beginPreview(): void {
    this.#preview = { text: '', activity: '', typing: [] };
    this.#update({});
  }

  endPreview(): void {
    this.#erase();
    this.#preview = undefined;
  }

  #answer(markdown: string): void {
    this.#erase();
    process.stdout.write(process.stdout.isTTY ? `${render(markdown, true)}\n\n` : `${harmless(markdown)}\n`);
    this.#update({ text: '', activity: '' });
  }

  /** The last few rows, redrawn in place until the whole answer replaces them. */
  #update(change: { text?: string; activity?: string; typing?: string[] }): void {
    if (!this.#preview) return;
    const { text, activity, typing } = Object.assign(this.#preview, change);
    // In a pipeline, the next program may be writing to this screen too.
    if (!process.stderr.isTTY || !process.stdout.isTTY) return;
    const status = `… ${activity.replace(/\s+/g, ' ') || 'Working'}`;
    const rows = harmless([text, status, ...typing].join('\n').slice(-PREVIEW_CHARS))
      .trim()
      .split('\n')
      .flatMap((line) => wrap(line.replaceAll('\t', '  '), (process.stderr.columns || 80) - 1))
      .slice(-PREVIEW_ROWS);
    this.#erase();
    process.stderr.write(`${styleText('dim', rows.join('\n'))}\n`);
    this.#drawnRows = rows.length;
  }

  #erase(): void {
    if (this.#drawnRows > 0) process.stderr.write(`\x1b[${this.#drawnRows}F\x1b[J`);
    this.#drawnRows = 0;
  }
}

function wrap(line: string, columns: number): string[] {
  // No character is wider than two columns, and the first measurement loads Unicode's tables.
  if (2 * line.length <= columns) return [line];
  const rows = [''];
  let width = 0;
  for (const char of line) {
    width += stringWidth(char);
    if (width > columns) {
      rows.push('');
      width = stringWidth(char);
    }
    rows[rows.length - 1] += char;
  }
  return rows;
}
