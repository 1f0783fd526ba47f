// Which of Slack's events are a person speaking to the bot.
import { z } from 'zod';
import type { Attachment } from '../../protocol/chat.ts';
import { addressInBlockId } from './blocks.ts';
import { SlackFile, toAttachment } from './downloads.ts';
import { mentionedIn, withoutMention } from './markup.ts';
import type { Origin } from './people.ts';
import { markupOfAttachment, SlackAttachment } from './quotes.ts';
import { addressFor, isDirect, readAddress, type Spot, type Thread } from './thread.ts';

const SlackId = z.string().regex(/^\w{1,40}$/);
const Ts = z.string().regex(/^\d{1,20}\.\d{1,20}$/);
const absent = z.null().optional();
const optional = z.string().optional().catch(undefined);

/** A new message from a person. Edits, deletions, joins and whatever a bot posts do not fit. */
export const PersonsMessage = z.object({
  subtype: z.enum(['file_share', 'thread_broadcast', 'me_message']).optional(),
  bot_id: absent,
  user: SlackId.refine((id) => id !== 'USLACKBOT'),
  ts: Ts,
  thread_ts: Ts.optional(),
  text: z.string().default(''),
});

const MessageEvent = PersonsMessage.extend({
  channel: SlackId,
  /** `app_mention` fires again for an edited message. */
  edited: absent,
  team: optional,
  user_team: optional,
  files: z.array(z.unknown()).catch([]),
  attachments: z.array(SlackAttachment).catch([]),
});

const Envelope = z.object({ is_ext_shared_channel: z.boolean().optional() }).catch({});
const StopEvent = z.object({ channel: SlackId, thread_ts: Ts, user: SlackId, event_ts: Ts });

const BlockActions = z.object({
  user: z.object({ id: SlackId, team_id: optional }),
  channel: z.object({ id: SlackId }),
  /** Absent for a message that one person alone sees. */
  message: z.object({ ts: Ts, thread_ts: Ts.optional() }).nullish(),
  response_url: optional,
  actions: z.tuple([z.object({ value: z.string().max(200), action_ts: Ts, block_id: optional })]),
});

const SlashCommand = z.object({
  channel_id: SlackId,
  user_id: SlackId,
  trigger_id: z.string().max(200),
  text: z.string().default(''),
  response_url: optional,
});

export interface Arrival {
  key: string;
  userId: string;
  origin: Origin;
}

export interface Said extends Arrival {
  thread: Thread;
  ts: string;
  /** Still in Slack's markup, without the mention that called the bot. */
  markup: string;
  mentioned: boolean;
  /** Forwarded messages, in markup too. */
  quoted?: string;
  attachments?: Attachment[];
  unreadable?: string;
}

export interface Clicked extends Arrival {
  /** Where the button is, and the conversation that it belongs to. They differ outside a thread. */
  spot: Spot;
  address: string;
  action: string;
  responseUrl?: string;
}

export interface Slashed extends Arrival {
  channel: string;
  markup: string;
  responseUrl?: string;
}

const SOMEONE = '<(?:@|!(?:subteam|here|channel|everyone))[^<>]*>';
/** “@ann look”, “thanks @ann” and “what do you think, @ann?”, but not “assign it to @ann”. */
const TO_SOMEONE_ELSE = new RegExp(
  String.raw`^(?:(?:hey|hi|hello|thanks|thank you|thx|cc|fyi)[\s,:!]{0,5})?${SOMEONE}|(?:[,?]|\bcc:?)\s{0,5}${SOMEONE}[\s?!.]{0,5}$`,
  'i',
);

function originOf(channel: string, envelope?: unknown, team?: string): Origin {
  return { team, shared: Envelope.parse(envelope).is_ext_shared_channel ?? (isDirect(channel) ? false : undefined) };
}

export function readMessage(event: unknown, botUserId: string, envelope?: unknown): Said | undefined {
  const message = MessageEvent.safeParse(event).data;
  if (!message || message.user === botUserId) return undefined;
  const { channel, ts, thread_ts = ts, text } = message;
  const mentioned = mentionedIn(text).includes(botUserId);
  if (!mentioned && !isDirect(channel) && (thread_ts === ts || TO_SOMEONE_ELSE.test(text.trim()))) return undefined;

  const forwarded = message.attachments.filter(({ is_share, is_msg_unfurl }) => is_share || is_msg_unfurl);
  const files = [...message.files, ...forwarded.flatMap((each) => each.files)];
  const hosted = files
    .flatMap((file) => SlackFile.safeParse(file).data ?? [])
    .filter(({ mode }) => mode !== 'external');
  const origin = originOf(channel, envelope);
  return {
    // A mention comes as two events with different ids, and this is the same for both.
    key: `slack:${channel}:${ts}`,
    thread: { channel, thread_ts },
    userId: message.user,
    // Where a channel may be shared, `team` is not always the sender's.
    origin: { ...origin, team: message.user_team ?? (origin.shared === false ? message.team : undefined) },
    ts,
    markup: withoutMention(text, botUserId),
    mentioned,
    quoted: forwarded.map(markupOfAttachment).join('\n\n') || undefined,
    attachments: hosted.length > 0 ? hosted.map(toAttachment) : undefined,
    unreadable: hosted.length < files.length ? 'file that is kept outside Slack' : undefined,
  };
}

/** Slack's own stop control, as if the person had typed the command. */
export function readStop(event: unknown, envelope: unknown): Said | undefined {
  const stop = StopEvent.safeParse(event).data;
  if (!stop) return undefined;
  const { channel, thread_ts, user, event_ts } = stop;
  const arrival = { key: `slack:${channel}:${user}:${event_ts}`, userId: user, origin: originOf(channel, envelope) };
  return { ...arrival, thread: { channel, thread_ts }, ts: event_ts, markup: '/stop', mentioned: true };
}

export function readClick(body: unknown): Clicked | undefined {
  const click = BlockActions.safeParse(body).data;
  if (!click) return undefined;
  const { user, channel, message, actions } = click;
  const [{ value, action_ts, block_id }] = actions;
  const named = addressInBlockId(block_id);
  const address = named ?? (message && addressFor({ channel: channel.id, thread_ts: message.thread_ts ?? message.ts }));
  if (!address) return undefined;
  return {
    key: `slack:${channel.id}:${user.id}:${action_ts}`,
    userId: user.id,
    origin: originOf(channel.id, undefined, user.team_id),
    spot: named ? { channel: channel.id } : readAddress(address),
    address,
    action: value,
    responseUrl: click.response_url,
  };
}

export function readSlashCommand(body: unknown): Slashed | undefined {
  const command = SlashCommand.safeParse(body).data;
  if (!command) return undefined;
  const { channel_id, user_id, trigger_id, text, response_url } = command;
  return {
    key: `slack:${trigger_id}`,
    userId: user_id,
    // It can be typed anywhere, in a DM with another organisation too.
    origin: {},
    channel: channel_id,
    markup: text.trim(),
    responseUrl: response_url,
  };
}
