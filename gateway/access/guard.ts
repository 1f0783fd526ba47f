// Stands before every API route, so that none can be left open by oversight.
import { getConnInfo } from '@hono/node-server/conninfo';
import type { MiddlewareHandler } from 'hono';
import { fail } from '../api/errors.ts';
import type { ApiEnv, ApiRequest, Need } from '../api/routing.ts';
import { API_ADMIN } from '../identity.ts';
import { failureLimit } from '../rate.ts';
import { bearerOf, sameToken } from '../tokens.ts';

export function guard(adminToken: string, needOf: (c: ApiRequest) => Need): MiddlewareHandler<ApiEnv> {
  const failures = failureLimit();
  return (c, next) => {
    if (needOf(c) === 'anyone') return next();
    const address = getConnInfo(c).remote.address ?? '';
    if (failures.room(address) <= 0) fail(429, 'Too many wrong tokens have come from this address. Wait a minute.');
    if (sameToken(bearerOf(c.req.header('authorization')), adminToken)) {
      c.set('caller', { person: API_ADMIN, role: 'admin', readOnly: false });
      return next();
    }
    failures.book(address);
    c.header('www-authenticate', 'Bearer');
    return fail(
      401,
      'Send the admin token as “Authorization: Bearer …”. It is PATCHBAY_ADMIN_TOKEN, or else the file admin-token in the gateway’s home.',
    );
  };
}
