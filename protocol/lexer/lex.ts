// marked takes seconds, or overflows the stack, on some inputs of a few kilobytes. This bounds its work by counting
// and not by the clock, so that a message always renders the same.
import { Lexer, type Token, Tokenizer, type Tokens } from 'marked';
import { listLength } from './list-length.ts';

const MAX_DEPTH = 12;
/** Each level of quote or list reads its text again, and each block or table cell has a cost of its own. */
const BLOCK_WORK = { free: 100_000, perChar: 12, perBlock: 12 };
/** Each of these marks may start a search to the end of its paragraph. */
const INLINE_WORK = { free: 3_000_000, perChar: 20 };
const SEARCHING_MARK = /\\.|([*~[<]|`+|(?<![a-z\d])_)/gis;

const BOLD = /^\*\*(?![\s*])[^*\n]+(?<!\s)\*\*(?!\*)/;
/** The characters of scripts that put no space beside punctuation, and that punctuation. */
const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\u3000-\u303f\u30fc\uff00-\uffef]/u;

/** Other schemes can mention people (`tg://user`) or open other apps. */
export const SAFE_URL = /^(https?:\/\/[^\s/]|mailto:)\S*$/i;

export type Emphasis = Tokens.Strong | Tokens.Em | Tokens.Del;

/** Markdown sees emphasis in `__init__`, `2*3*4`, `src/*.ts, lib/*.js` and `3~5 or 7~9`, and would eat the marks. */
export function isAccidental({ type, raw, text }: Emphasis, before: string): boolean {
  if (type === 'del') return !raw.startsWith('~~');
  if (raw.startsWith('_')) return /^__\w+__$/.test(raw);
  return (before === '/' && text.endsWith('/')) || (type === 'em' && /[a-z\d)]/i.test(before));
}

export class TooTangled extends Error {}

/** Paragraphs that would cost too much come back as plain text. Throws `TooTangled` if the blocks would. */
export const lex = (markdown: string): Token[] => new BoundedLexer(markdown.length).lex(markdown);

class ChatTokenizer extends Tokenizer {
  /** Markdown hides a line such as `[error]: timeout` as a link's definition. Here it stays text. */
  override def = () => undefined;

  /** marked would look for a heading's underline afresh from every line of an item. Models write `#` in any case. */
  override lheading = () => undefined;

  /** Markdown wants a space outside bold that ends in punctuation, and `**重要：**这是` has none. */
  override emStrong(source: string, masked: string, before = ''): Tokens.Em | Tokens.Strong | undefined {
    const length = source.startsWith('**') && masked.slice(-source.length).match(BOLD)?.[0].length;
    if (!length || !CJK.test(before + source.slice(2, 3) + source.slice(length - 3, length + 1)))
      return super.emStrong(source, masked, before);
    const text = source.slice(2, length - 2);
    return { type: 'strong', raw: source.slice(0, length), text, tokens: this.lexer.inlineTokens(text) };
  }

  /** marked reads an item again for each of its lines that is not indented, so it is given none. */
  override list(source: string) {
    const length = listLength(source);
    if (length === 0) return undefined;
    (this.lexer as BoundedLexer).spendOnBlock(length);
    return super.list(source.slice(0, length));
  }

  /** For the same reason, a quote ends at the first line that has no `>`. */
  override blockquote(source: string) {
    const [quoted] = source.match(/^(?: {0,3}>[^\n]*(?:\n|$))+/) ?? [];
    return quoted ? super.blockquote(quoted) : undefined;
  }
}

class BoundedLexer extends Lexer {
  #depth = 0;
  #blockWorkLeft: number;
  #inlineWorkLeft: number;

  constructor(chars: number) {
    super({ gfm: true, tokenizer: new ChatTokenizer() });
    this.#blockWorkLeft = BLOCK_WORK.free + BLOCK_WORK.perChar * chars;
    this.#inlineWorkLeft = INLINE_WORK.free + INLINE_WORK.perChar * chars;
  }

  override blockTokens<List extends Token[]>(source: string, tokens?: List, clipped?: boolean): List {
    this.spendOnBlock(source.length);
    return this.#deeper(() => super.blockTokens(source, tokens, clipped) as List);
  }

  override inline(source: string, tokens?: Token[]): Token[] {
    this.spendOnBlock(0);
    return super.inline(source, tokens);
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    let work = 0;
    for (const [, mark] of source.matchAll(SEARCHING_MARK)) if (mark) work += source.length;
    if (work > this.#inlineWorkLeft || this.#depth === MAX_DEPTH) {
      tokens.push({ type: 'escape', raw: source, text: source });
      return tokens;
    }
    this.#inlineWorkLeft -= work;
    return this.#deeper(() => super.inlineTokens(source, tokens));
  }

  spendOnBlock(chars: number): void {
    this.#blockWorkLeft -= BLOCK_WORK.perBlock + chars;
    if (this.#blockWorkLeft < 0 || this.#depth === MAX_DEPTH) throw new TooTangled();
  }

  #deeper<T>(read: () => T): T {
    this.#depth++;
    const result = read();
    this.#depth--;
    return result;
  }
}
