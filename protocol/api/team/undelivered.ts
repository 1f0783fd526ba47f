import { z } from 'zod';
import { Outgoing } from '../../chat.ts';

export const Undelivered = z.object({
  id: z.number(),
  conversationId: z.string(),
  kind: Outgoing.shape.kind,
  markdown: z.string().nullable().describe('Null for a notice or a card, which may hold a sign-in link or a code'),
  error: z.string().nullable(),
  createdAt: z.iso.datetime(),
});
export type Undelivered = z.infer<typeof Undelivered>;

export const gistOf = ({ kind, markdown }: Undelivered) => markdown ?? `A ${kind}, which only its chat may read`;
