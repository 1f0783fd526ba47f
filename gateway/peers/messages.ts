// What gateways say to each other beside signals, and how it is cut to fit into notifications.
import { z } from 'zod';
import { MAX_PAYLOAD_BYTES } from '../../db/queries/notify.ts';
import { Todo } from '../../protocol/chat.ts';

/** All of a preview but its texts. */
const Status = z.looseObject({
  stopAction: z.string(),
  principalId: z.string(),
  startedAtMs: z.number(),
  todos: z.array(Todo),
  steps: z.array(z.string()),
  activity: z.string(),
});

const Growth = z.object({ keep: z.number(), append: z.string() });

/** `status` is left out while it is the same. */
const Change = z.object({ text: Growth, thinking: Growth.optional(), status: Status.optional() });
export type Change = z.infer<typeof Change>;

export const Body = z.discriminatedUnion('type', [
  z.object({ type: z.literal('beat') }),
  /** The sender may have missed things. It will tell everything again, and wants to be told everything. */
  z.object({ type: z.literal('hello') }),
  z.object({ type: z.literal('goodbye') }),
  z.object({
    type: z.literal('previews'),
    /** Topics that the sender has begun or ceased to follow. */
    topics: z.array(z.tuple([z.string(), z.boolean()])),
    /** Conversations whose previews it wants whole again. */
    again: z.array(z.string()),
    /** By conversation. Null takes a preview down. */
    changes: z.array(z.tuple([z.string(), Change.nullable()])),
  }),
  z.object({ type: z.literal('delivery'), id: z.string(), platform: z.string(), payload: z.looseObject({}) }),
  z.object({ type: z.literal('delivered'), id: z.string(), stored: z.boolean() }),
]);
export type Body = z.infer<typeof Body>;

export const Message = z.object({
  gatewayId: z.string(),
  /** Counts up from 1, so that a lost message shows. */
  seq: z.number(),
  /** The last `seq` that the sender had heard from each of the others. */
  heard: z.record(z.string(), z.number()),
  /** A newer gateway may say things that this one passes over. */
  body: Body.catch({ type: 'beat' }),
});
export type Message = z.infer<typeof Message>;

const HEADER_BYTES = 50;
const PART_BYTES = MAX_PAYLOAD_BYTES - HEADER_BYTES;

/** Base64, because a cut could fall inside a character, and the database's encoding need not be UTF-8. */
export function toParts(from: string, text: string): string[] {
  const data = Buffer.from(text).toString('base64');
  const count = Math.max(1, Math.ceil(data.length / PART_BYTES));
  const part = (index: number) => data.slice(index * PART_BYTES, (index + 1) * PART_BYTES);
  return Array.from({ length: count }, (_, index) => `${from} ${index} ${count} ${part(index)}`);
}

/** Returns a function that takes parts, and returns the whole on its last. Parts of two wholes never mix. */
export function partJoiner(ownId: string) {
  let parts: string[] = [];
  return (part: string): { from: string; text: string } | undefined => {
    const [from = '', index, count, data = ''] = part.split(' ');
    if (from === ownId) return undefined;
    if (index === '0') parts = [];
    if (parts.push(data) !== Number(count)) return undefined;
    return { from, text: Buffer.from(parts.splice(0).join(''), 'base64').toString() };
  };
}
