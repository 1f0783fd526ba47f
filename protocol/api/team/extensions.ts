// Skills, plugins and MCP servers. Workers fill in the first and the last, and never with a command, an address, a
// variable or a header, any of which may be a secret.
import { z } from 'zod';
import { RepoName } from '../../frames.ts';
import { Id } from '../../ids.ts';

export const WorkerChoice = z.object({
  repo: RepoName.optional().describe('By default, the first that is open to the caller and on an online worker'),
  worker: Id.optional().describe('By default, any online worker that has the repo'),
});
export type WorkerChoice = z.infer<typeof WorkerChoice>;

/** The argument of the errands `skills` and `mcp` that has them answer with data, and not with a chat message. */
export const Inspection = z.object({ action: z.enum(['list', 'test', 'restart']), server: z.string().optional() });
export type Inspection = z.infer<typeof Inspection>;

export const inspectionIn = (argument: string) =>
  argument.startsWith('{') ? Inspection.parse(JSON.parse(argument)) : undefined;

const Origin = z.object({ kind: z.enum(['repo', 'plugin', 'worker', 'bundled']), name: z.string() });
export type Origin = z.infer<typeof Origin>;

const findings = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), problems: z.array(z.string()).describe('What needs mending, in Markdown') });

export const SkillList = findings(
  z.object({
    name: z.string(),
    description: z.string(),
    origin: Origin,
    forPeople: z.boolean().describe('It is a command, /name'),
    forModel: z.boolean().describe('The model may load it by itself'),
  }),
);
export type SkillList = z.infer<typeof SkillList>;

export const McpServer = z.object({
  name: z.string(),
  origin: Origin,
  transport: z.enum(['stdio', 'http', 'sse', 'ws']),
  shared: z.boolean().describe('Otherwise each session runs its own, in its sandbox'),
  state: z.enum(['stopped', 'starting', 'ready', 'failed']).describe('A stopped one starts when it is needed'),
  failure: z.string().nullable(),
  tools: z.array(z.string()).nullable().describe('Null until it has answered once'),
});
export type McpServer = z.infer<typeof McpServer>;

export const McpList = findings(McpServer);
export type McpList = z.infer<typeof McpList>;

export const NewPlugin = z.strictObject({
  source: z.string().trim().describe('A git URL with no credentials in it, or an absolute path on the worker'),
  ref: z.string().trim().optional().describe('A branch, tag or commit. By default, the default branch.'),
});
