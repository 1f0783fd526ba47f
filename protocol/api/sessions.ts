import { z } from 'zod';
import { SessionStatus } from '../events.ts';
import { RepoName } from '../frames.ts';
import { Id } from '../ids.ts';
import { Mode, Person } from '../policy.ts';
import { lineOfText, Moment, PageQuery } from './shared.ts';

export const MAX_TITLE_CHARS = 80;

export const SessionSummary = z.object({
  id: Id,
  title: z.string().nullable(),
  repo: z.string().nullable(),
  status: SessionStatus,
  /** Where it lives: `slack`, `telegram` or `api`. */
  platform: z.string(),
  owner: Person,
  /** It is in a DM, the console or a terminal, not in a channel or group. */
  private: z.boolean(),
  /** Null means the default. */
  model: z.string().nullable(),
  mode: Mode,
  workerId: z.string().nullable(),
  turns: z.number(),
  costUsd: z.number(),
  pinned: z.boolean(),
  archived: z.boolean(),
  createdAt: Moment,
  updatedAt: Moment,
});
export type SessionSummary = z.infer<typeof SessionSummary>;

/** What a share link shows of its session, besides the transcript. */
export const SharedSession = SessionSummary.pick({
  title: true,
  repo: true,
  status: true,
  createdAt: true,
  updatedAt: true,
}).extend({ expiresAt: Moment });
export type SharedSession = z.infer<typeof SharedSession>;

export const SessionQuery = PageQuery.extend({
  q: z.string().max(1000).optional().describe('Finds sessions whose title or one message has all these words.'),
  repo: RepoName.optional(),
  status: SessionStatus.optional(),
  owner: lineOfText(200).optional().describe('A person’s id, such as telegram:123'),
  platform: z.enum(['slack', 'telegram', 'api']).optional(),
  archived: z.enum(['true', 'false', 'any']).default('false'),
});
export type SessionQuery = z.infer<typeof SessionQuery>;

export const ListedSession = SessionSummary.extend({
  /** In a search, the words around the latest match. Plain text. */
  excerpt: z.string().optional(),
});
export type ListedSession = z.infer<typeof ListedSession>;

export const NewSession = z.strictObject({ repo: RepoName.optional() });

export const SessionChange = z
  .strictObject({ title: lineOfText(MAX_TITLE_CHARS), pinned: z.boolean(), archived: z.boolean() })
  .partial();
export type SessionChange = z.infer<typeof SessionChange>;

export const ForkRequest = z.strictObject({ title: lineOfText(MAX_TITLE_CHARS).optional() });
