// What passes between the gateway and any chat surface, with nothing of a particular platform in it.
import { z } from 'zod';
import { StoredFile } from './files.ts';
import { Person } from './policy.ts';

const Arrival = z.object({
  /** The same for every copy of one message or click, and for nothing else. */
  key: z.string().max(300),
  conversationId: z.string().max(300),
  sender: Person,
  /** How the platform itself ranks the sender, where it does. An outsider is refused even if listed. */
  standing: z.enum(['member', 'guest', 'outsider']).optional(),
});

/** A file that is still on the platform. It is fetched after the message is stored. */
export const Attachment = StoredFile.omit({ id: true }).partial({ bytes: true }).extend({ ref: z.string() });
export type Attachment = z.infer<typeof Attachment>;

/** The channel, group or DM that a conversation is in. */
export const Place = z.object({
  /** Begins with the platform and a colon. */
  id: z.string().max(300),
  /** Only the sender and the bot can read it. */
  private: z.boolean(),
});
export type Place = z.infer<typeof Place>;

export const Incoming = z.discriminatedUnion('type', [
  Arrival.extend({
    type: z.literal('message'),
    place: Place,
    text: z.string(),
    /** False for a thread reply that names nobody: it counts only where the bot already takes part. */
    addressed: z.boolean(),
    attachments: z.array(Attachment).optional(),
    /** Files that are in the blob store already. */
    files: z.array(StoredFile).optional(),
    /** What came with the text and cannot be passed on, such as `sticker`. */
    unreadable: z.string().optional(),
    /** Other people's words that the message forwards or replies to. */
    quoted: z.string().optional(),
    /** Passed to the adapter's `history`, if this message is the session's first. */
    historyRef: z.string().optional(),
    /** Joins the sender's last message if that has the same key and is still open, and stays open for `waitMs`. */
    gather: z
      .object({
        key: z.string(),
        waitMs: z.number(),
        /** It was not meant for the bot, unless it turns out to be the rest of something that was. */
        onlyJoins: z.boolean().optional(),
        /** The platform cut it in the middle of a line, so the next part follows with no break. */
        midLine: z.boolean().optional(),
      })
      .optional(),
    /** It counts only while the turn with this `turnTag` is active, so that a late stop spares the next turn. */
    turnTag: z.number().optional(),
    /** A command from outside any thread. It can be answered, but has no session to act on. */
    threadless: z.boolean().optional(),
  }),
  Arrival.extend({ type: z.literal('click'), action: z.string().max(200) }),
]);
export type Incoming = z.infer<typeof Incoming>;
export type IncomingMessage = Extract<Incoming, { type: 'message' }>;
export type IncomingClick = Extract<Incoming, { type: 'click' }>;

/** The gateway's word on one arrival, once it is stored. */
export interface Receipt {
  outcome: 'accepted' | 'duplicate' | 'ignored' | 'refused';
  /** Plain text for the sender's eyes only. */
  privately?: string;
}

export const Button = z.object({
  label: z.string(),
  /** Comes back in a click. At most 64 bytes, which is Telegram's limit. */
  action: z.string().max(64),
  style: z.enum(['primary', 'danger']).optional(),
  /** For a picker: the command that a tap runs, as if the person had typed it. */
  command: z.string().optional(),
  threadless: z.boolean().optional(),
});
export type Button = z.infer<typeof Button>;

export const Outgoing = z.object({
  kind: z.enum(['answer', 'notice', 'error', 'card']),
  markdown: z.string(),
  /** One quiet line of plain text under the message, such as `2 files changed · 41 s · $0.12`. */
  footer: z.string().optional(),
  /** Sent as a file or picture, with `markdown` as its caption. */
  file: StoredFile.optional(),
  buttons: z.array(Button).optional(),
  /** It must arrive as a new message, since an edit rings no phone. Cards always do. */
  notify: z.boolean().optional(),
  /** Names a message that will change. A later message with `revises` set to this takes its place. */
  key: z.string().optional(),
  revises: z.string().optional(),
  /** It is the first message of a thread that has yet to be opened, in the same place as the conversation `beside`. */
  opens: z.object({ title: z.string(), beside: z.string(), takesOver: z.boolean() }).optional(),
  /** The live preview has served its purpose once this is shown. */
  endsPreview: z.boolean().optional(),
});
export type Outgoing = z.infer<typeof Outgoing>;

export const Todo = z.object({ text: z.string().max(200), status: z.enum(['pending', 'doing', 'done']) });
export type Todo = z.infer<typeof Todo>;

/** A turn in progress. Never stored: the latest wins. With no text and no activity, the agent is thinking. */
export interface Live {
  /** The action of a Stop button. It differs for each turn. */
  stopAction: string;
  principalId: string;
  /** As `Date.now()`. */
  startedAtMs: number;
  todos: Todo[];
  /** The latest finished activities, oldest first. Empty unless the session is verbose. */
  steps: string[];
  /** The reply so far, as unfinished Markdown. */
  text: string;
  /** The model's reasoning so far, where it shows any. Only the API passes it on. */
  thinking?: string;
  /** What the agent is doing, as plain text. Empty while it only writes. */
  activity: string;
}
