import { z } from 'zod';
import { Label, RepoName } from '../frames.ts';
import { Id } from '../ids.ts';
import { lineOfText, Moment } from './shared.ts';

const Labels = z.array(Label).max(100);
const AllowedRepos = z.array(RepoName).min(1).max(1000).nullable().describe('The only repos it may serve. Null: any.');
const OwnerId = lineOfText(200).nullable().describe('The one person it serves, such as telegram:123. Null: all.');

export const WorkerStatus = z.enum(['online', 'draining', 'offline']);
export type WorkerStatus = z.infer<typeof WorkerStatus>;

export const Worker = z.object({
  id: Id,
  name: z.string(),
  status: WorkerStatus,
  drained: z.boolean().describe('An admin has drained it. That lasts, through restarts, until it is undrained.'),
  repos: z.array(z.string()).describe('The repos that it serves.'),
  allowedRepos: AllowedRepos,
  labels: Labels.describe('Given by admins.'),
  ownLabels: Labels.describe('From its own PATCHBAY_LABELS. Both kinds count.'),
  ownerId: OwnerId,
  pooled: z.boolean().describe('Its sessions move by themselves when it is gone.'),
  running: z.number().describe('How many turns it is running.'),
  capacity: z.number().describe('How many it can run at once: 0 until it first joins.'),
  model: z.string().nullable(),
  version: z.string().nullable(),
  gatewayId: z.string().nullable().describe('The gateway that holds its link.'),
  seenAt: Moment.nullable(),
  createdAt: Moment,
});
export type Worker = z.infer<typeof Worker>;

export const WorkerChange = z
  .strictObject({ name: lineOfText(100), labels: Labels, allowedRepos: AllowedRepos, ownerId: OwnerId })
  .partial();
export type WorkerChange = z.infer<typeof WorkerChange>;

export const NewWorker = WorkerChange.required({ name: true });
export type NewWorker = z.infer<typeof NewWorker>;

/** Shown once: only the token's hash is kept. */
export const WorkerCredentials = z.object({
  id: Id,
  token: z.string(),
  command: z.string().describe('Run it on the worker’s machine to join. It holds the token.'),
});
export type WorkerCredentials = z.infer<typeof WorkerCredentials>;
