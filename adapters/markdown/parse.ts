// Markdown to rich text, for platforms that have no headings, lists or tables of their own.
import { decodeHTMLStrict } from 'entities';
import type { MarkedToken, Token, Tokens } from 'marked';
import { type Emphasis, isAccidental, lex, SAFE_URL, TooTangled } from '../../protocol/lexer/lex.ts';
import { plain, type RichText, type Span, type Style } from './rich-text.ts';
import { hasStrayCells, layOutTable } from './table.ts';

const INLINE_STYLES = { strong: 'bold', em: 'italic', del: 'strike' } as const;
/** A table's headings are repeated in each of its records, which must not multiply a message. */
const GROWTH = { freeChars: 20_000, times: 5 };
const MAX_URL_CHARS = 2000;

type LinkTest = (url: URL) => boolean;

/** A link cannot be split, so it must fit in any message, also as JSON, where a control character takes six. */
const isSound = (url: string) =>
  url.length <= MAX_URL_CHARS && SAFE_URL.test(url) && !/\p{Cc}/u.test(url) && URL.canParse(url);

/**
 * Takes time in step with the text's length: what is too tangled for that is shown as it was written. A link that is
 * unsafe, or fails `isLinkable`, has its address written out.
 */
export function parseMarkdown(markdown: string, isLinkable: LinkTest = () => true): RichText {
  const source = markdown.toWellFormed().replace(/^\ufeff/, '');
  const writer = new Writer(isLinkable, GROWTH.freeChars + GROWTH.times * source.length);
  try {
    writer.blocks(lex(source), '\n\n');
    const rich = writer.finish();
    if (rich.text.trim()) return rich;
  } catch (error) {
    if (!(error instanceof TooTangled)) throw error;
  }
  return plain(source.trim());
}

class Writer {
  readonly #isLinkable: LinkTest;
  readonly #maxChars: number;
  #text = '';
  readonly #spans: Span[] = [];
  readonly #open = new Set<Style['type']>();
  #indent = '';
  #inTable = false;

  constructor(isLinkable: LinkTest, maxChars: number) {
    this.#isLinkable = isLinkable;
    this.#maxChars = maxChars;
  }

  finish(): RichText {
    return { text: this.#text, spans: this.#spans.filter((span) => span.end > span.start) };
  }

  blocks(tokens: Token[], gap: string): void {
    const shown = (tokens as MarkedToken[]).filter(({ type }) => type !== 'space' && type !== 'checkbox');
    for (const [index, token] of shown.entries()) {
      if (index > 0) this.#text += token.type === 'code' || token.type === 'table' ? gap : gap + this.#indent;
      this.#block(token);
    }
  }

  #block(token: MarkedToken): void {
    if (token.type === 'heading') this.#styled({ type: 'bold' }, () => this.#inline(token.tokens));
    else if (token.type === 'paragraph') this.#inline(token.tokens);
    else if (token.type === 'code') this.#code(token);
    else if (token.type === 'blockquote') this.#styled({ type: 'quote' }, () => this.blocks(token.tokens, '\n\n'));
    else if (token.type === 'list') this.#list(token);
    else if (token.type === 'table') this.#table(token);
    else if (token.type === 'hr') this.#text += '———';
    else if (token.type === 'html') this.#text += token.raw.trimEnd();
    else this.#inline([token]);
  }

  #code({ lang, text }: Tokens.Code): void {
    // marked leaves the last line's end on only if that line is blank.
    this.#verbatim({ type: 'pre', language: lang?.match(/^[\w+#-]{1,30}/)?.[0] }, text.replace(/\n$/, ''));
  }

  #list({ items, ordered, start }: Tokens.List): void {
    const outer = this.#indent;
    this.#indent += '    ';
    for (const [index, item] of items.entries()) {
      const bullet = item.task ? (item.checked ? '☑' : '☐') : outer ? '◦' : '•';
      this.#text += `${index > 0 ? `\n${outer}` : ''}${ordered && !item.task ? `${Number(start) + index}.` : bullet} `;
      this.blocks(item.tokens, '\n');
    }
    this.#indent = outer;
  }

  #table({ raw, header, rows, align }: Tokens.Table): void {
    const written = ({ tokens }: Tokens.TableCell) => {
      const cell = new Writer(this.#isLinkable, this.#maxChars);
      cell.#cell(tokens);
      return cell.finish();
    };
    const cells = [header, ...rows].map((row) => row.map(written));
    const monospaced = hasStrayCells(raw, header.length) ? raw : layOutTable(cells, align);
    if (monospaced === undefined) this.#records(header, rows);
    else this.#verbatim({ type: 'pre' }, monospaced);
  }

  /** For a table that is too wide for a phone, or holds links: each row becomes a short record. */
  #records(header: Tokens.TableCell[], rows: Tokens.TableCell[][]): void {
    for (const [rowIndex, row] of (rows.length > 0 ? rows : [[]]).entries()) {
      for (const [column, { tokens: label }] of header.entries()) {
        if (this.#text.length > this.#maxChars) throw new TooTangled();
        this.#text += column > 0 ? '\n' : rowIndex > 0 ? '\n\n' : '';
        this.#styled({ type: 'bold' }, () => this.#cell(label));
        if (label.length > 0) this.#text += ': ';
        this.#cell(row[column]?.tokens ?? []);
      }
    }
  }

  #cell(tokens: Token[]): void {
    this.#inTable = true;
    this.#inline(tokens);
    this.#inTable = false;
  }

  #inline(tokens: Token[]): void {
    for (const [index, token] of (tokens as MarkedToken[]).entries()) {
      if (token.type === 'strong' || token.type === 'em' || token.type === 'del') {
        this.#emphasis(token, tokens[index - 1]?.raw.at(-1) ?? '');
      } else if (token.type === 'codespan') this.#verbatim({ type: 'code' }, token.text);
      else if (token.type === 'link' || token.type === 'image') this.#link(token);
      else if (token.type === 'br') this.#text += `\n${this.#indent}`;
      else if (token.type === 'html' && this.#inTable && /^<br ?\/?>$/i.test(token.raw)) this.#text += '\n';
      else if (token.type === 'escape') this.#text += token.text;
      else if (token.type === 'text' && token.tokens) this.#inline(token.tokens);
      else if (token.type === 'text') this.#text += decodeHTMLStrict(token.raw);
      else if (token.type !== 'checkbox') this.#text += token.raw;
    }
  }

  #emphasis(token: Emphasis, before: string): void {
    if (isAccidental(token, before)) {
      const marks = token.raw.slice(0, (token.raw.length - token.text.length) / 2);
      this.#text += marks;
      this.#inline(token.tokens);
      this.#text += marks;
    } else this.#styled({ type: INLINE_STYLES[token.type] }, () => this.#inline(token.tokens));
  }

  #link({ raw, href, text, tokens }: Tokens.Link | Tokens.Image): void {
    const isBare = !/^!?\[/.test(raw);
    const url = isBare ? href : decodeHTMLStrict(href);
    const label = () => {
      if (isBare || !text.trim()) this.#text += text.trim() || url;
      else this.#inline(tokens);
    };
    if (isSound(url) && this.#isLinkable(new URL(url))) {
      this.#styled({ type: 'link', url }, label);
    } else {
      label();
      if (!isBare && text.trim() && url && url !== text) this.#text += ` (${url})`;
    }
  }

  #verbatim(style: Style, text: string): void {
    this.#styled(style, () => (this.#text += text));
  }

  /** A style inside itself adds nothing, and platforms refuse nested quotes and links. */
  #styled(style: Style, write: () => void): void {
    if (this.#open.has(style.type)) return void write();
    const span = { ...style, start: this.#text.length, end: 0 };
    this.#spans.push(span);
    this.#open.add(style.type);
    write();
    this.#open.delete(style.type);
    span.end = this.#text.length;
  }
}
