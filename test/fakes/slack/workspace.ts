// What the fake Slack knows: its one app, its people, and the messages in each thread.
import type { Fault, ShownMessage } from '../chat.ts';

export const TEAM = 'T0FAKE';
export const BOT = { user: 'U0PATCHBAY', id: 'B0PATCHBAY', app: 'A0PATCHBAY' };
export const SECRETS = {
  botToken: 'xoxb-0000-fake-bot-token',
  appToken: 'xapp-1-fake-app-token',
  signingSecret: 'fake0signing0secret',
};

// biome-ignore lint/suspicious/noExplicitAny: payloads as they are on the wire
export type Json = Record<string, any>;

/** An `{ok: false}` answer. */
export class Refusal extends Error {
  readonly code: string;

  constructor(code: string, detail = '') {
    super(`${code} ${detail}`.trim());
    this.code = code;
  }
}

interface SlackShown extends ShownMessage {
  footer?: string;
  file?: { name: string; content: Buffer };
  /** The small print under the footer. */
  hint?: string;
  links: string[];
  /** What a notification shows. */
  fallback: string;
  edited: boolean;
  streaming?: boolean;
  /** The id of the block that holds each button, by its action. */
  blockIds: Record<string, string>;
}

export interface Message {
  /** As the API and events give it. */
  wire: Json;
  /** For the bot's own. */
  shown?: SlackShown;
  stream?: Json;
}

export class Thread {
  readonly channel: string;
  /** The root comes first. */
  readonly messages: Message[] = [];
  readonly history: string[] = [];
  readonly calls: { at: number; method: string; ok: boolean }[] = [];
  readonly faults = new Set<Fault>();
  strikes = 0;
  /** Where a deleted message was is still known, so that a call about it is counted here. */
  readonly everyTs = new Set<string>();
  ts: string | undefined;
  /** The agent's status. */
  status: string | undefined;

  constructor(channel: string) {
    this.channel = channel;
  }

  add(message: Message) {
    this.ts ??= message.wire.ts;
    this.messages.push(message);
    this.everyTs.add(message.wire.ts);
  }
}

export class Workspace {
  readonly channels = new Map<string, Thread[]>();
  /** Display names by user id. */
  readonly people = new Map([[BOT.user, 'Patchbay']]);
  readonly ephemerals: ({ channel: string; threadTs?: string; user: string } & SlackShown)[] = [];
  /** What `users.info` says of people who are not plain members. */
  readonly profiles = new Map<string, Json>();
  readonly sharedChannels = new Set<string>();
  readonly responseUrls = new Map<string, Json>();
  readonly features = { streams: true, agentStatus: true };
  /** How far Slack's clock has been moved on, for the limits that it enforces. */
  aheadMs = 0;
  readonly files = new Map<string, { wire: Json; content?: Buffer; shared?: boolean }>();
  /** Where the fake listens. */
  url = '';
  readonly violations: string[] = [];
  #lastMicros = 0;

  now = () => Date.now() + this.aheadMs;

  nextTs() {
    this.#lastMicros = Math.max(this.#lastMicros + 1, Date.now() * 1000);
    return String(this.#lastMicros).replace(/\d{6}$/, '.$&');
  }

  newThread(channel: string) {
    const thread = new Thread(channel);
    this.channels.set(channel, [...(this.channels.get(channel) ?? []), thread]);
    return thread;
  }

  threadWith(channel: string, ts: string) {
    return this.channels.get(channel)?.find((thread) => thread.everyTs.has(ts));
  }
}

export const messageEvent = ({ channel }: Thread, fields: Json) => ({
  type: 'message',
  channel,
  channel_type: channel.startsWith('D') ? 'im' : 'channel',
  event_ts: fields.ts,
  ...fields,
});
