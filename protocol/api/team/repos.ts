// Repos, the chats that are bound to them, and their rules.
import { z } from 'zod';
import { Label, RepoName } from '../../frames.ts';
import { Role } from '../../policy.ts';

const Approvers = z.object({
  named: z.array(z.string()).max(100).describe('People’s ids. With none, any member.'),
  secondPerson: z.boolean().describe('Rules out whoever asked'),
});

export const describeApprovers = ({ named, secondPerson }: z.infer<typeof Approvers>) =>
  `${named.join(', ') || 'any member'}${secondPerson ? ', never whoever asked' : ''}`;

export const Repo = z.object({
  name: z.string(),
  added: z.boolean().describe('Added by an admin, and not in a worker’s PATCHBAY_REPOS'),
  source: z.string().nullable().describe('The address of an added repo, for admins'),
  online: z.boolean().describe('A worker that has it is online'),
  workers: z.array(z.object({ id: z.string(), name: z.string(), online: z.boolean() })).describe('For admins'),
  role: Role.describe('The caller’s role in it'),
  trusted: z.boolean().describe('Its own hooks, MCP servers and allow rules count'),
  model: z.string().nullable().describe('The profile or model of its sessions that have chosen none'),
  labels: z.array(z.string()).describe('A worker must have these to be given its sessions'),
  approvers: Approvers.nullable().describe('With null, people approve their own requests'),
});
export type Repo = z.infer<typeof Repo>;

export const NewRepo = z.strictObject({
  source: z.string().trim().describe('A git URL with no credentials in it, or an absolute path on the only worker'),
  name: z.string().trim().optional().describe('By default, the last part of the address'),
});

export const RepoChange = z
  .strictObject({
    trusted: z.boolean(),
    model: z.string().trim().max(200).nullable(),
    labels: z.array(Label).max(100),
    approvers: Approvers.strict().nullable(),
  })
  .partial();
export type RepoChange = z.infer<typeof RepoChange>;

export const Binding = z.object({
  place: z.string().describe('A channel, group or DM, such as slack:C0ABC123 or telegram:-100123'),
  repo: z.string(),
});
export type Binding = z.infer<typeof Binding>;

/** Strongest first. */
export const RuleEffect = z.enum(['deny', 'ask', 'allow']);
export type RuleEffect = z.infer<typeof RuleEffect>;

export const TeamRule = z.strictObject({
  effect: RuleEffect,
  rule: z.string().max(500).describe('Such as Bash(npm test:*) or Read(secrets/**)'),
  repo: RepoName.optional().describe('Without one, it holds in every repo'),
});
export type TeamRule = z.infer<typeof TeamRule>;
