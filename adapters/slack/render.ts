import type { Outgoing } from '../../protocol/chat.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { AdapterHost } from '../adapter.ts';
import { parseMarkdown } from '../markdown/parse.ts';
import { inOrder, plain, type RichText } from '../markdown/rich-text.ts';
import { type PartLimits, split } from '../markdown/split.ts';
import { type SlackPart, toBlocks } from './blocks.ts';
import { namesACommand } from './commands.ts';
import { escapeText } from './markup.ts';

const LIMITS = { chars: 3800, spans: 100 };
/** Slack refuses blocks at about 13,000 characters and does not say how it counts, so all of the JSON is counted. */
const BLOCKS_CHARS = 11_000;
const UPDATE_TEXT_BYTES = 4000;
const SLASH_HINT = 'In a Slack thread, mention me before a command, or put a space before the slash.';

/** Slack refuses an empty message. */
const NOTHING = plain('…');

const URL_START = /(?<=https?:)(?=\/\/)|(?<=\bwww)(?=\.)/gi;
export const WORD_JOINER = '\u2060';

export function renderMessage(message: Outgoing, commands: AdapterHost['commands']): SlackPart[] {
  const { kind, markdown, footer, buttons, file } = message;
  const hint = (kind === 'notice' || kind === 'error') && namesACommand(markdown, commands) ? SLASH_HINT : undefined;
  const ending = { footer, hint, buttons };
  const parts: SlackPart[] = splitToFit(parseMarkdown(markdown), LIMITS).map((body) => ({ body }));
  const last = { body: parts.pop()?.body ?? plain(file?.name ?? '…'), ...ending };
  if (fits(last)) parts.push(last);
  else parts.push({ body: last.body }, { body: NOTHING, ...ending });
  if (!file) return parts.map((part) => ({ ...part, notify: message.notify || kind === 'card' }));

  // Slack takes no empty file.
  if (file.bytes === 0) return [{ body: plain(`${file.name} is empty.`) }, ...parts];
  // An upload cannot be edited, or kept from unfurling, so only a simple caption goes with it.
  const isCaption = parts.length === 1 && !buttons?.length && !message.key && survivesUpdate(last);
  return isCaption ? [{ ...last, file }] : [{ body: plain(file.name), file }, ...parts];
}

const fits = (part: SlackPart) =>
  [part.body, unlinked(part.body)].every((body) => JSON.stringify(toBlocks({ ...part, body })).length <= BLOCKS_CHARS);

export const lastThatFits = (rich: RichText) => splitToFit(rich, LIMITS).at(-1) ?? NOTHING;

/** The arguments of `chat.postMessage`. `text` is what notifications and screen readers get. */
export const asPost = (part: SlackPart) =>
  ({
    text: escapeText(part.body.text),
    blocks: toBlocks(part),
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
  }) as const;

const updateText = ({ body }: SlackPart) => shortFallback(body.text.replace(URL_START, WORD_JOINER));

/** The arguments of `chat.update`, which cannot turn unfurling off, so nothing in it may be a link. */
export const asUpdate = (part: SlackPart) =>
  ({
    text: updateText(part),
    blocks: toBlocks({ ...part, body: unlinked(part.body) }),
    parse: 'none',
  }) as const;

/** Whether an update would show this part just as a post does. */
export const survivesUpdate = (part: SlackPart) =>
  !part.body.spans.some(({ type }) => type === 'link') && updateText(part) === escapeText(part.body.text);

/** Only the words and the code blocks, for when Slack refuses the rest. */
export function unstyled(part: SlackPart): SlackPart {
  const { text, spans } = part.body;
  const code = spans.filter(({ type }) => type === 'pre');
  return { ...part, body: { text, spans: code.map((span) => ({ ...span, language: undefined })) } };
}

/** Many styles or long addresses can overfill a part whose text fits. Such a part is split further. */
function splitToFit(rich: RichText, limits: PartLimits): RichText[] {
  return split(rich, limits).flatMap((body) => {
    if (fits({ body })) return [body];
    return splitToFit(body, { ...limits, chars: Math.ceil(body.text.length * 0.6) });
  });
}

/** Links become their labels, and addresses become code, which Slack leaves alone. */
function unlinked({ text, spans }: RichText): RichText {
  const addresses = Array.from(text.matchAll(/(?:https?:\/\/|\bwww\.)\S*/gi), ({ 0: address, index }) => {
    return { type: 'code', start: index, end: index + address.length } as const;
  });
  const kept = spans.filter(({ type }) => type !== 'link');
  return { text, spans: inOrder([...kept, ...addresses]) };
}

function shortFallback(text: string): string {
  const escaped = escapeText(text);
  const bytes = Buffer.byteLength(escaped);
  if (bytes <= UPDATE_TEXT_BYTES) return escaped;
  return shortFallback(shorten(text, Math.floor((text.length * UPDATE_TEXT_BYTES) / bytes) - 1));
}
