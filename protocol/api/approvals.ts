import { z } from 'zod';
import { Ask } from '../ask.ts';
import { Button } from '../chat.ts';
import { Id } from '../ids.ts';
import { Person } from '../policy.ts';
import { Moment } from './shared.ts';

export const PendingApproval = z.object({
  id: Id,
  sessionId: Id,
  title: z.string().nullable(),
  repo: z.string().nullable(),
  requestedBy: Person.nullable(),
  ask: Ask,
  /** The card as a chat shows it. */
  markdown: z.string(),
  /** Only those that the caller may press. */
  buttons: z.array(Button),
  createdAt: Moment,
});
export type PendingApproval = z.infer<typeof PendingApproval>;

export const DecisionRequest = z.strictObject({
  action: z.string().max(64).describe('A button’s action, or just allow, always, deny or pick:INDEX'),
});
