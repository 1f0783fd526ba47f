// The chat endpoint's request and its server-sent events, shared by the gateway and its clients.
import { z } from 'zod';
import { Button } from '../chat.ts';
import { SessionStatus } from '../events.ts';
import { StoredFile } from '../files.ts';
import { RepoName } from '../frames.ts';
import { Id } from '../ids.ts';
import { LIMITS } from '../limits.ts';

export const ChatRequest = z
  .strictObject({
    text: z.string().optional().describe('A message for the agent, or a command such as /status.'),
    action: z.string().max(64).optional().describe('The action of a button, to press it.'),
    sessionId: Id.optional().describe('The session to go on with. Leave it out to start one.'),
    repo: RepoName.optional().describe('The repo for a new session.'),
    files: z
      .array(StoredFile)
      .max(LIMITS.filesPerMessage)
      .optional()
      .describe('What uploads to this session returned.'),
  })
  .refine(({ text, action }) => (text === undefined) !== (action === undefined), 'give either text or action');
export type ChatRequest = z.infer<typeof ChatRequest>;

const Approval = z.object({ id: Id, markdown: z.string(), buttons: z.array(Button) });

/** Each is sent with `type` as its SSE event name. Stored ones also have an id, for `Last-Event-ID`. */
export const ChatEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('session'), sessionId: Id }),
  /** A preview: the first `keep` characters of the last one stand, and `append` follows. */
  z.object({ type: z.literal('text'), keep: z.number(), append: z.string() }),
  /** A preview of the model's reasoning, built up in the same way. */
  z.object({ type: z.literal('thinking'), keep: z.number(), append: z.string() }),
  z.object({ type: z.literal('tool'), activity: z.string() }),
  z.object({
    type: z.enum(['answer', 'notice', 'error']),
    markdown: z.string(),
    footer: z.string().optional(),
    /** Fetch it from `files/{id}`. */
    file: StoredFile.optional(),
    buttons: z.array(Button).optional(),
  }),
  Approval.extend({ type: z.literal('approval') }),
  z.object({ type: z.literal('decided'), id: Id, markdown: z.string() }),
  /** Always last. */
  z.object({ type: z.literal('result'), sessionId: Id, status: SessionStatus, approval: Approval.optional() }),
]);
export type ChatEvent = z.infer<typeof ChatEvent>;
