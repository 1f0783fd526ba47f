import { z } from 'zod';

export const Undelivered = z.object({
  id: z.number(),
  conversationId: z.string(),
  markdown: z.string(),
  error: z.string().nullable(),
  createdAt: z.iso.datetime(),
});
export type Undelivered = z.infer<typeof Undelivered>;
