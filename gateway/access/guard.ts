// Stands before every API route, so that none can be left open by oversight.
import { getConnInfo } from '@hono/node-server/conninfo';
import type { MiddlewareHandler } from 'hono';
import { fail } from '../api/errors.ts';
import type { ApiEnv, ApiRequest, Need } from '../api/routing.ts';
import type { Context } from '../context.ts';
import { atLeast } from '../people/accounts.ts';
import { failureLimit } from '../rate.ts';
import { bearerOf, sameToken } from '../tokens.ts';
import { checkBrowser, cookieOf, isSafe } from './browser.ts';
import { type Caller, holderOf, identify } from './caller.ts';

const NAMED_TOKEN = /^pb_key_[0-9a-f]{48}$/;
const SIGNED_OUT =
  'You are signed out. For a new link, send /console to the bot in a DM, or run “patchbay admin console”.';
const NO_TOKEN =
  'Send a token as “Authorization: Bearer …”. The admin token is PATCHBAY_ADMIN_TOKEN, or else the file admin-token in the gateway’s home.';

export function guard(context: Context, needOf: (c: ApiRequest) => Need): MiddlewareHandler<ApiEnv> {
  const failures = failureLimit();

  /** Only the admin token may be short enough to guess, so only it is shut out with whoever guesses. */
  async function byToken(c: ApiRequest, bearer: string): Promise<Caller | undefined> {
    const address = getConnInfo(c).remote.address ?? '';
    if (failures.room(address) <= 0) {
      const named = await holderOf(context, 'token', bearer);
      return named ?? fail(429, 'Too many wrong tokens have come from this address. Wait a minute.');
    }
    // Booked before anything is awaited, or a burst of guesses would all find room.
    if (!sameToken(bearer, context.adminToken) && !NAMED_TOKEN.test(bearer)) failures.book(address);
    return identify(context, bearer);
  }

  return async (c, next) => {
    const need = needOf(c);
    c.header('cache-control', 'no-store');
    if (need === 'anyone') return next();
    const bearer = bearerOf(c.req.header('authorization'));
    const cookie = bearer ? undefined : cookieOf(c);
    if (cookie) checkBrowser(c, context.config);
    const recheck = () => (cookie ? holderOf(context, 'browser', cookie) : identify(context, bearer));

    const caller = await (bearer ? byToken(c, bearer) : recheck());
    if (!caller) {
      c.header('www-authenticate', 'Bearer');
      fail(401, cookie ? SIGNED_OUT : NO_TOKEN);
    }
    if (!atLeast(caller.role, need)) fail(403, `This is for ${need}s, and you are a ${caller.role}. Ask an admin.`);
    if (caller.readOnly && !isSafe(c)) fail(403, 'This token is read-only. Use a chat or an admin token.');
    c.set('caller', caller);
    c.set('recheck', recheck);
    return next();
  };
}
