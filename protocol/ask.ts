import { z } from 'zod';
import { Id } from './ids.ts';

const Options = z.array(z.string().min(1).max(200));

/** Something that only a person can settle. The turn waits for it, holding nothing. */
export const Ask = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('tool'),
    callId: Id,
    title: z.string().max(200),
    /** The exact command or diff. */
    detail: z.object({ language: z.string().max(20), text: z.string() }),
    /** Why it asks, and where it would run. */
    notes: z.array(z.string().max(300)).max(5),
    /** What `Always allow` would add. */
    rules: z.array(z.string()),
    adminOnly: z.boolean().optional(),
  }),
  z.object({ kind: z.literal('question'), callId: Id, question: z.string().max(1500), options: Options.max(8) }),
  z.object({ kind: z.literal('plan'), callId: Id, plan: z.string() }),
  /** With `parked`, nobody is asked: a worker is stopping, and the turn goes on when one can take it. */
  z.object({ kind: z.literal('continue'), reason: z.string().max(500), parked: z.boolean().optional() }),
  z.object({ kind: z.literal('budget'), reason: z.string().max(1000) }),
  z.object({ kind: z.literal('repo'), options: Options }),
]);
export type Ask = z.infer<typeof Ask>;
export type AskOf<Kind extends Ask['kind']> = Extract<Ask, { kind: Kind }>;

export const Decision = z.object({
  /** `superseded` means that the principal wrote a message in place of a tap. */
  choice: z.enum(['allow', 'always', 'deny', 'pick', 'superseded']),
  /** The option that was picked. */
  answer: z.string().optional(),
});
export type Decision = z.infer<typeof Decision>;
