// What every fake chat platform offers a test: people who write and tap, and a view of what they would see.

export interface ChatFake {
  platform: 'slack' | 'telegram';
  /** The variables that point Patchbay at this fake. */
  env: Record<string, string>;
  /** For platforms that call the gateway: where it listens. */
  deliverTo(gatewayUrl: string): void;
  /** The same person for the same number, from 1 to 9999. Their name is `User<number>`. */
  person(number: number): FakePerson;
  /** Where this person would start work: a new thread in a channel on Slack, their DM on Telegram. */
  open(person: FakePerson): FakeConversation;
  /** Calls that were refused as the real service would refuse them. Injected faults are not among them. */
  violations: string[];
  close(): Promise<void>;
}

export interface FakePerson {
  /** As in `PATCHBAY_MEMBERS`. */
  id: string;
  name: string;
}

export interface FakeConversation {
  /** Patchbay's id for it. On Slack, known once the first message is said. */
  readonly id: string;
  /** On Slack, the first message mentions the bot and the rest are plain thread replies. */
  say(text: string, options?: { as?: FakePerson; files?: FakeFile[] }): FakeArrival;
  /** Presses a button as it stood in `message`, even if the message has changed since. */
  click(message: ShownMessage, label: string, options?: { as?: FakePerson }): FakeClick;
  /** A snapshot of the bot's messages here, oldest first. Drafts are not among them; previews that are messages are. */
  messages(): ShownMessage[];
  /** The text of every draft, stream state, post and edit that was ever shown here, in order. */
  history(): string[];
  /** Every call that the bot made for this conversation, refused ones included. */
  calls(): { at: number; method: string; ok: boolean }[];
  /** Makes calls that would show or change something here fail. Returns a function that ends the fault. */
  fail(fault: Fault): () => void;
  /** How many calls have met such a fault. */
  strikes(): number;
}

/** On Telegram, several files make an album, and `audio/ogg` is a voice note. */
export interface FakeFile {
  name: string;
  mediaType: string;
  content: Buffer;
}

export interface ShownMessage {
  id: string;
  /** As a person reads it: no markup, no escapes. */
  text: string;
  /** The quiet line under it, which is no part of `text`. */
  footer?: string;
  file?: { name: string; content: Buffer };
  /** The contents of its code blocks. */
  codeBlocks: string[];
  buttons: { label: string; action: string }[];
}

/** Like the real platform, the fake delivers an arrival again until it is acknowledged, across restarts too. */
export interface FakeArrival {
  readonly acknowledged: boolean;
  /** Delivers it once more, acknowledged or not. */
  redeliver(): void;
}

export interface FakeClick extends FakeArrival {
  /** What only the person who tapped was told. */
  readonly privately: string | undefined;
}

export interface Fault {
  /**
   * `limited`: 429. `unavailable`: 503, with no effect. `refused`: a permanent error.
   * `unanswered`: the call takes effect, and the connection is cut before the response.
   * `hung`: the call takes effect, and the response never comes.
   */
  kind: 'limited' | 'unavailable' | 'refused' | 'unanswered' | 'hung';
  retryAfterSeconds?: number;
  /** Only calls whose text holds this. */
  containing?: string;
  /** How many calls fail. Default: all, until the fault is ended. */
  times?: number;
}
