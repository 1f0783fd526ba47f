// Short ways to declare an API route: who may call it, and what JSON it takes and gives.
import { OpenAPIHono } from '@hono/zod-openapi';
import type { Context as HonoContext } from 'hono';
import { z } from 'zod';
import { ApiError } from '../../protocol/api/shared.ts';
import { Id, newId } from '../../protocol/ids.ts';
import type { Role } from '../../protocol/policy.ts';
import type { Caller } from '../access/caller.ts';
import type { Context } from '../context.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';
import { hashToken } from '../tokens.ts';
import { fail } from './errors.ts';

export { fail };

export interface ApiEnv {
  Variables: {
    caller: Caller;
    /** The caller as of now, for a stream that may outlast their credential or their role. */
    recheck(): Promise<Caller | undefined>;
  };
}
export type ApiRequest = HonoContext<ApiEnv>;

/** With `anyone` there is no caller, and the route must check some secret of its own. */
export type Need = Role | 'anyone';

/** The least role that may call a route. A route that does not say is for admins. */
export const openTo = (need: Need) => ({ 'x-role': need, ...(need === 'anyone' && { security: [] }) });

/** A transaction in the caller's name, so that the settings it changes are audited as theirs. */
export const asCaller = <T>(
  context: Context,
  c: ApiRequest,
  body: (work: Work, caller: Caller) => Promise<T>,
  run = transact,
) =>
  run(context, (work) => {
    work.actor = c.var.caller.person;
    return body(work, c.var.caller);
  });

export const json = <Schema extends z.ZodType>(schema: Schema, description: string) => ({
  description,
  content: { 'application/json': { schema } },
});

export const jsonBody = <Schema extends z.ZodType>(schema: Schema) => ({ ...json(schema, 'JSON'), required: true });

export const BYTES = { 'application/octet-stream': { schema: z.string().meta({ format: 'binary' }) } };

export const byId = { params: z.object({ id: Id }) };

export const errors = { default: json(ApiError, 'What went wrong, and what to do about it') };

export const noContent = (description: string) => ({ 204: { description }, ...errors });

export const IDEMPOTENT = z.object({
  'idempotency-key': z.string().max(200).optional().describe('The same request with the same key acts once.'),
});

/** The same for a repeat of a request. `content` counts, so that a key that is used again for another does not lose it. */
export const digestOf = (c: ApiRequest, ...content: unknown[]) =>
  hashToken(JSON.stringify([c.var.caller.person.id, c.req.header('idempotency-key') || newId('msg'), ...content]));

export const newRouter = () =>
  new OpenAPIHono<ApiEnv>({
    defaultHook(result) {
      if (result.success) return;
      fail(400, result.error.issues.map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`).join('; '));
    },
  });
