// Styles go as entities beside plain text, so there is no markup for a model's words to break or forge.
import type { InlineKeyboardMarkup, MessageEntity } from 'grammy/types';
import type { Live, Outgoing } from '../../protocol/chat.ts';
import type { StoredFile } from '../../protocol/files.ts';
import { COMMAND, inlineCode } from '../../protocol/markdown.ts';
import { newestMarkdown } from '../markdown/newest.ts';
import { parseMarkdown } from '../markdown/parse.ts';
import { joinParagraphs, type RichText, styled } from '../markdown/rich-text.ts';
import { split } from '../markdown/split.ts';
import { defuse, toEntity } from './entities.ts';
import { keyboardOf } from './keyboard.ts';
import { statusOf } from './status.ts';

export interface TelegramPart {
  text: string;
  entities: MessageEntity[];
  reply_markup?: InlineKeyboardMarkup;
  /** The text is then its caption. */
  file?: StoredFile;
  /** It must not take a preview's place by an edit, which rings no phone. */
  mustBeNew?: boolean;
}

/** Telegram silently drops entities past the hundredth. A few are kept back for defusing a word that a cut lays bare. */
const LIMITS = { chars: 4096, spans: 96 };
const NOTHING: TelegramPart = { text: '', entities: [] };
const CAPTION_CHARS = 1024;
const PREVIEW_CHARS = 3500;

/** What Telegram turns into a ping or a link by itself. */
const MENTION = /(?<!\w)@\w{3}[\w/-]*/;
const ADDRESS = /(?:https?:\/\/|www\.|(?<![\w.-])[\w.-]+\.\p{L}{2})\S*/u;
const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'), 'iu');
/**
 * Our own notices name commands for people to tap. Answers and cards hold a model's or a stranger's words, and do not
 * get to. A draft cannot turn link previews off.
 */
const DEFUSED = { notice: anyOf(MENTION), answer: anyOf(MENTION, COMMAND), draft: anyOf(ADDRESS, MENTION, COMMAND) };

/** Telegram refuses a whole message over one link to a host such as `localhost`. */
const isLinkable = ({ hostname }: URL) => /^[\w-]+(\.[\w-]+)+$/.test(hostname);

export function renderMessage({ kind, markdown, footer, file, notify, buttons = [] }: Outgoing): TelegramPart[] {
  const rich = [
    parseMarkdown(markdown, isLinkable),
    // Telegram refuses a file with nothing in it.
    parseMarkdown(file?.bytes === 0 ? `${inlineCode(file.name)} is empty.` : ''),
    quiet(footer ? `— ${footer}` : ''),
  ].reduce(joinParagraphs);
  const texts = toParts(rich, kind === 'answer' || kind === 'card' ? DEFUSED.answer : DEFUSED.notice);
  const parts = file?.bytes ? withFile(texts, file) : texts;
  const last = parts.pop() ?? { text: '…', entities: [] };
  parts.push(buttons.length > 0 ? { ...last, reply_markup: keyboardOf(buttons) } : last);
  return notify || kind === 'card' ? parts.map((part) => ({ ...part, mustBeNew: true })) : parts;
}

/** Words that are too many for a caption follow the file. */
function withFile(texts: TelegramPart[], file: StoredFile): TelegramPart[] {
  const [first, ...rest] = texts;
  return first && first.text.length <= CAPTION_CHARS ? [{ ...first, file }, ...rest] : [{ ...NOTHING, file }, ...texts];
}

const quiet = (text: string) => styled('italic', text.toWellFormed());

/** The newest part of the reply so far, and under it the status. */
export function renderPreview(live: Live): TelegramPart {
  const status = statusOf(live);
  const newest = newestMarkdown(live.text, PREVIEW_CHARS - status.length);
  const rich = joinParagraphs(parseMarkdown(newest, isLinkable), quiet(status));
  const unlinked = { ...rich, spans: rich.spans.filter(({ type }) => type !== 'link') };
  return toParts(unlinked, DEFUSED.draft).at(-1) ?? NOTHING;
}

const toParts = (rich: RichText, defused: RegExp): TelegramPart[] =>
  split(defuse(rich, defused), LIMITS)
    .map((part) => defuse(part, defused))
    .map(({ text, spans }) => ({ text, entities: spans.map(toEntity) }));
