// Everything that crosses the worker link. Each frame is one JSON text message.
import { z } from 'zod';
import { Ask } from './ask.ts';
import { CallName } from './calls.ts';
import { Outgoing, Todo } from './chat.ts';
import { SessionEvent, UserEvent } from './events.ts';
import { Id } from './ids.ts';
import { LIMITS } from './limits.ts';
import { Plugin } from './plugins.ts';
import { Policy } from './policy.ts';
import { Profile } from './profiles.ts';
import { RepoSource } from './repos.ts';

export const PROTOCOL_VERSION = 1;

/** Silence for this long means that the link is dead: 35 s, with a heartbeat every 15. */
export const silenceAfter = (heartbeatMs: number) => (heartbeatMs * 7) / 3;

export const CLOSE = {
  invalidFrame: 4400,
  revoked: 4401,
  replaced: 4409,
  /** From a worker that has stopped all its attempts, and is exiting. */
  goodbye: 4410,
  version: 4426,
  unavailable: 4503,
} as const;

const Count = z
  .number()
  .int()
  .min(0)
  .max(2 ** 31 - 1);
const Name = z.string().min(1).max(200);
export const RepoName = z.string().regex(/^\w[\w.-]{0,99}$/, 'use letters, digits, dots, dashes and underscores');

/** Something that a worker has and work may need, such as `gpu` or `os=mac`. */
export const Label = z
  .string()
  .toLowerCase()
  .regex(/^\w[\w.=:-]{0,49}$/, 'use up to 50 letters, digits, dots, dashes, underscores, colons and equals signs');

/** One dispatch of one turn. Only a session's current attempt may write to its log. */
export const AttemptRef = z.object({ sessionId: Id, turn: Count, attempt: Count });
export type AttemptRef = z.infer<typeof AttemptRef>;

export const sameAttempt = (a: AttemptRef, b: AttemptRef | undefined) =>
  a.sessionId === b?.sessionId && a.turn === b.turn && a.attempt === b.attempt;

export const WorkerInfo = z.object({
  repos: z.array(RepoName).max(1000),
  /** Those of `repos` that an admin added at run time. The gateway fills this in. */
  added: z.array(RepoName).default([]),
  /** Those of `repos` that it works on in a user's own checkout. */
  inPlace: z.array(RepoName).max(1000).default([]),
  labels: z.array(Label).max(100),
  /** Any other worker is as good, so its sessions move by themselves when it is gone. */
  pooled: z.boolean().default(false),
  /** It has been told to stop, and takes no more turns. */
  stopping: z.boolean().default(false),
  version: Name.optional(),
  capacity: Count,
  model: Name,
  /** Models to offer in a picker, and the vendors that this worker can reach. */
  models: z.array(Name).max(100).default([]),
  vendors: z.array(Name).max(100).default([]),
  /** Commands that the worker carries out itself, such as its bundled skills. */
  commands: z
    .array(z.object({ name: Name, summary: z.string().max(300) }))
    .max(200)
    .default([]),
});
export type WorkerInfo = z.infer<typeof WorkerInfo>;

/** What a worker needs to know of a session to act on it. */
export const Briefing = z.object({
  repo: RepoName,
  /** Where to fetch a repo that an admin added. */
  source: RepoSource.optional(),
  profile: Profile,
  policy: Policy,
  plugins: z.array(Plugin),
  /** The log's length. */
  lastSeq: Count,
});
export type Briefing = z.infer<typeof Briefing>;

/** How an errand turned out: messages for the chat, and a value for the command that sent it. */
export const Report = z.object({
  messages: z.array(Outgoing.pick({ kind: true, markdown: true, file: true })).max(20),
  /** Buttons under the last message, each running a command. */
  offers: z
    .array(z.object({ label: z.string(), command: z.string() }))
    .max(20)
    .optional(),
  value: z.unknown().optional(),
});
export type Report = z.infer<typeof Report>;

const frame = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

export const WorkerFrame = z.discriminatedUnion('type', [
  /** `process` tells a reconnect from a second worker that uses the same token. */
  frame('hello', { version: Count, process: Id, info: WorkerInfo, attempts: z.array(AttemptRef) }),
  frame('heartbeat', { attempts: z.array(AttemptRef) }),
  frame('stopping', {}),
  /** Events are checked apart from the frame: a bad one fails its turn, not the link. */
  frame('events', { ref: AttemptRef, afterSeq: Count, events: z.array(z.unknown()).min(1) }),
  /** The text being written for the event after `afterSeq`: its first `keep` characters stand, and `append` follows. */
  frame('live', {
    ref: AttemptRef,
    afterSeq: Count,
    keep: Count.max(LIMITS.liveChars),
    append: z.string().max(LIMITS.liveChars),
    /** The model's reasoning, built up in the same way. */
    thinking: z.object({ keep: Count.max(LIMITS.liveChars), append: z.string().max(LIMITS.liveChars) }).optional(),
    activity: z.string().max(300),
    steps: z.array(z.string().max(300)).max(10),
    todos: z.array(Todo).max(50),
  }),
  /** About a session that the worker is running, or has an errand for. */
  frame('call', { id: Count, sessionId: Id, name: CallName, params: z.unknown() }),
  frame('report', { errandId: Count, report: Report }),
]);
export type WorkerFrame = z.infer<typeof WorkerFrame>;
export type WorkerFrameOf<Type extends WorkerFrame['type']> = Extract<WorkerFrame, { type: Type }>;

const Dispatch = frame('dispatch', {
  ref: AttemptRef,
  ...Briefing.shape,
  /** The log's newest events. A worker that lacks earlier ones calls `readLog`. */
  tail: z.array(SessionEvent),
});
export type Dispatch = z.infer<typeof Dispatch>;

/** A question about a session that needs no turn and waits for none. It may be sent twice, so it must be safe to repeat. */
const Errand = frame('errand', { id: Count, sessionId: Id, name: Name, argument: z.string(), ...Briefing.shape });
export type Errand = z.infer<typeof Errand>;

export const GatewayFrame = z.discriminatedUnion('type', [
  /** An attempt from hello that has no cursor here is revoked. */
  frame('welcome', {
    name: Name,
    heartbeatMs: Count,
    cursors: z.array(z.object({ ref: AttemptRef, seq: Count, halt: Ask.optional() })),
  }),
  frame('heartbeat', {}),
  Dispatch,
  Errand,
  frame('steer', { ref: AttemptRef, input: UserEvent }),
  frame('rebrief', { ref: AttemptRef, policy: Policy, profile: Profile }),
  /** With `halt`, the attempt must ask that before it calls a model again. */
  frame('ack', { ref: AttemptRef, seq: Count, halt: Ask.optional() }),
  frame('revoke', { ref: AttemptRef }),
  frame('reply', { id: Count, result: z.unknown().optional(), error: z.string().optional() }),
]);
export type GatewayFrame = z.infer<typeof GatewayFrame>;
