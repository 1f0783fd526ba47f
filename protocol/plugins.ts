import { z } from 'zod';
import { ObjectId } from './checkpoints.ts';

const ADDRESS = /^((https?|ssh|file):\/\/|\w[\w.-]*@\w[\w.-]*:|\/)[^\s\p{C}]+$/u;
/** Anything before an `@` on the web, a password over SSH, or a query. */
export const CREDENTIAL = /^https?:\/\/[^/]*@|^\w+:\/\/[^/@:]*:[^/]*@|\?/;

/** A git repo of skills, agents, hooks and MCP servers, pinned to one commit. */
export const Plugin = z.object({
  name: z.string().regex(/^\w[\w.-]{0,99}$/, 'I cannot make a name from that address. It must end in the repo’s name.'),
  source: z
    .string()
    .max(2000, 'That address is too long.')
    .refine(
      (source) => !CREDENTIAL.test(source),
      'I keep no credentials in a plugin’s address. Give it without them, and let the worker’s git log in by itself. If that was a real token, revoke it.',
    )
    .regex(ADDRESS, 'That is not a git address. Give an HTTPS or SSH URL, or a full path on the worker.'),
  /** The branch, tag or commit that an update goes by. Without one, the default branch. */
  ref: z
    .string()
    .regex(/^\w[\w./+@-]{0,199}$/, 'That is not the name of a branch, a tag or a commit.')
    .optional(),
  commit: ObjectId,
});
export type Plugin = z.infer<typeof Plugin>;

/** Asks a worker which commit to pin. An update has the commit that is pinned now. */
export const PluginRequest = Plugin.partial({ commit: true });
export type PluginRequest = z.infer<typeof PluginRequest>;
