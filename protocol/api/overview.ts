import { z } from 'zod';
import { Moment } from './shared.ts';

export const Version = z.object({ version: z.string(), workerProtocol: z.number(), node: z.string() });
export type Version = z.infer<typeof Version>;

/** The counts cover the sessions that the caller may see. */
export const Overview = z.object({
  queue: z.object({ queued: z.number(), running: z.number(), waiting: z.number(), oldestQueuedAt: Moment.nullable() }),
  sessions: z.object({ total: z.number(), activeInLastDay: z.number() }),
  workers: z.object({ online: z.number(), total: z.number(), capacity: z.number() }),
  /** For admins only. */
  health: z
    .object({
      database: z.enum(['embedded', 'postgresql']),
      platforms: z.array(z.string()),
      /** By `database` or a platform's name. Empty when all is well. */
      problems: z.record(z.string(), z.string()),
      undelivered: z.number(),
      uptimeMs: z.number(),
    })
    .optional(),
});
export type Overview = z.infer<typeof Overview>;

/** Says that something is worth fetching again, and nothing of what it now is. */
export const Change = z.object({
  /** The first part of the paths that are affected, such as `sessions` or `workers`, or else `settings` or `all`. */
  topic: z.string(),
  sessionId: z.string().optional(),
});
export type Change = z.infer<typeof Change>;
