// What an update means to the gateway.
import { z } from 'zod';
import type { Attachment, Incoming, IncomingMessage } from '../../protocol/chat.ts';
import { conversationId } from '../../protocol/ids.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Person } from '../../protocol/policy.ts';
import { isGroup, toAddress } from './address.ts';
import { type Bot, callOf, withoutMention } from './mention.ts';
import { Chat, contentOf, Located, Message, nameOf, repliedTo, User } from './message.ts';

/** Telegram remembers this list from whoever used the token last, so it is always stated. */
export const ALLOWED_UPDATES = ['message', 'callback_query', 'stopped_message_generation'] as const;

export const AnyUpdate = z.looseObject({ update_id: z.number() });

export const Update = AnyUpdate.extend({
  message: Message.optional(),
  callback_query: z.object({ id: z.string(), from: User, message: Located, data: z.string() }).optional(),
  // `draft_id` is documented as a number, and arrives as a string.
  stopped_message_generation: z
    .object({ chat: Chat, message_thread_id: z.number().optional(), draft_id: z.coerce.number() })
    .optional(),
});
type Update = z.infer<typeof Update>;

/** Nothing marks the last part of any of these, so each part waits this long for another. */
const WAIT_MS = { album: 1000, forward: 1000, paste: 1500 };
/** Apps cut a paste at a break in the second half of a full message, or else where it is full. */
const PASTE_CHARS = { from: 2048, full: 4096 };
/** The model has the whole of what it said, and needs only to know which message is meant. */
const OWN_QUOTE_CHARS = 300;

export interface Arrival {
  incoming: Incoming;
  /** A click spins until this is answered. */
  callbackId?: string;
  /** For what a person wrote. */
  sent?: { date: number; isForward: boolean; album: string | undefined; wasOverheard: boolean };
}

const personOf = ({ id, first_name = '' }: { id: number; first_name?: string }): Person => ({
  id: `telegram:${id}`,
  name: first_name,
});

const idOf = (chatId: number, topicId?: number) => conversationId('telegram', toAddress({ chatId, topicId }));
const placeOf = (chatId: number) => ({ id: idOf(chatId), private: !isGroup(chatId) });

/** A chain of replies in a plain group has a thread id too, and is no topic. */
const conversationOf = ({ chat, message_thread_id, is_topic_message }: z.infer<typeof Located>) =>
  idOf(chat.id, is_topic_message ? message_thread_id : undefined);

export const isFromGroup = ({ message }: Update) => message !== undefined && isGroup(message.chat.id);

/** Both the old chat and the new one tell of a group that has become a supergroup. */
export function readMove({ message }: Update): { from: string; to: string } | undefined {
  if (!message) return undefined;
  const { migrate_from_chat_id: from = message.chat.id, migrate_to_chat_id: to = message.chat.id } = message;
  return from === to ? undefined : { from: String(from), to: String(to) };
}

/** Nothing, for an update that is not a person's message, click or stop. */
export function readUpdate(update: Update, bot: Bot): Arrival | undefined {
  const { message, callback_query: click, stopped_message_generation: stop } = update;
  const key = `telegram:${bot.id}:${update.update_id}`;
  if (click) {
    const from = { key, conversationId: conversationOf(click.message), sender: personOf(click.from) };
    return { incoming: { type: 'click', ...from, action: click.data }, callbackId: click.id };
  }
  if (stop) {
    const { chat, message_thread_id, draft_id } = stop;
    const from = { key, conversationId: idOf(chat.id, message_thread_id), sender: personOf(chat) };
    const command = { text: '/stop', addressed: true, turnTag: draft_id };
    return { incoming: { type: 'message', ...from, place: placeOf(chat.id), ...command } };
  }
  return message && readMessage(key, message, bot);
}

function readMessage(key: string, message: Message, bot: Bot): Arrival | undefined {
  const { from, chat, date, forward_origin: origin, media_group_id: album } = message;
  if (!from || from.is_bot || message.sender_chat) return undefined;
  const own = contentOf(message);
  const call = isGroup(chat.id) ? callOf(message, bot) : 'addressed';
  if (call === 'elsewhere' || (!own.text && own.attachments.length === 0 && !own.unreadable)) return undefined;

  const context = origin ? forwardOf(nameOf(origin), own) : replyOf(message, bot);
  const attachments = [...(origin ? [] : own.attachments), ...(context?.attachments.map(fromOthers) ?? [])];
  const gather = gatherOf(message, own.attachments.length > 0);
  if (call === 'overheard' && !gather) return undefined;
  const incoming: IncomingMessage = {
    type: 'message',
    key,
    conversationId: conversationOf(message),
    place: placeOf(chat.id),
    sender: personOf(from),
    text: origin ? '' : withoutMention(own.text, bot),
    addressed: call === 'addressed',
    attachments: attachments.length > 0 ? attachments : undefined,
    unreadable: own.unreadable,
    quoted: context?.quoted,
    gather: gather && { ...gather, onlyJoins: call === 'overheard' },
  };
  return { incoming, sent: { date, isForward: origin !== undefined, album, wasOverheard: !incoming.addressed } };
}

/** A voice note stands for its sender's own words, and one that they only pass on must not. */
const fromOthers = ({ voice: _, ...file }: Attachment): Attachment => file;

function forwardOf(author: string, { text, attachments, unreadable }: ReturnType<typeof contentOf>) {
  return { quoted: `Forwarded from ${author}:\n${text || `(a ${unreadable ?? 'file'})`}`, attachments };
}

function replyOf(message: Message, bot: Bot) {
  const replied = repliedTo(message) ?? message.external_reply;
  if (!replied) return undefined;
  const { text, attachments, unreadable = 'file' } = contentOf(replied);
  const picked = message.quote?.text;
  if (replied.from?.id === bot.id)
    return {
      quoted: `In reply to your message:\n${picked ?? shorten(text || '(a file)', OWN_QUOTE_CHARS)}`,
      attachments: [],
    };

  const { from: sender_user, sender_chat, forward_origin = message.external_reply?.origin } = replied;
  const author = nameOf(forward_origin ?? { sender_user, sender_chat });
  return { quoted: `In reply to ${author}:\n${picked ?? (text || `(a ${unreadable})`)}`, attachments };
}

/** An ordinary message waits for nothing. It only ends a paste, or follows a forward, if one is open. */
function gatherOf(
  { text = '', media_group_id, forward_origin }: Message,
  hasFiles: boolean,
): IncomingMessage['gather'] {
  if (forward_origin) return { key: 'words', waitMs: WAIT_MS.forward };
  if (media_group_id) return { key: `album:${media_group_id}`, waitMs: WAIT_MS.album };
  if (hasFiles) return undefined;
  const waitMs = text.length >= PASTE_CHARS.from ? WAIT_MS.paste : 0;
  return { key: 'words', waitMs, midLine: text.length >= PASTE_CHARS.full };
}
