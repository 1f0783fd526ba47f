// A browser sends its cookie by itself, so a request that rests on one must prove that the console made it.
import { isIP } from 'node:net';
import type { Context as HonoContext } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { DAY_MS, SECOND_MS } from '../../base/clock.ts';
import { fail } from '../api/errors.ts';
import type { GatewayConfig } from '../config.ts';

export const SIGN_IN_MS = 14 * DAY_MS;

const COOKIE = 'patchbay';
const ATTRIBUTES = { path: '/api/v1', httpOnly: true, sameSite: 'Strict' } as const;

export const cookieOf = (c: HonoContext) => getCookie(c, COOKIE);

export const clearCookie = (c: HonoContext) => deleteCookie(c, COOKIE, ATTRIBUTES);

export function giveCookie(c: HonoContext, secret: string): void {
  // Behind a proxy that ends TLS, only the browser knows the scheme.
  const secure = c.req.header('origin')?.startsWith('https:');
  setCookie(c, COOKIE, secret, { ...ATTRIBUTES, secure, maxAge: SIGN_IN_MS / SECOND_MS });
}

export const isSafe = (c: HonoContext) => c.req.method === 'GET' || c.req.method === 'HEAD';

export function checkBrowser(c: HonoContext, { host, publicUrl }: GatewayConfig): void {
  const asked = new URL(c.req.url);
  const published = publicUrl ? new URL(publicUrl) : undefined;
  // Anyone can point a name of their own at this gateway, but not an address.
  const isAddress = isIP(asked.hostname.replace(/^\[|]$/g, '')) > 0;
  if (!isAddress && !['localhost', host.toLowerCase(), published?.hostname].includes(asked.hostname))
    fail(
      403,
      `The console is not served as ${asked.hostname}. If that is its name, set PATCHBAY_PUBLIC_URL to its URL.`,
    );

  const origin = c.req.header('origin');
  // A proxy that ends TLS passes on the public name, but a page at that name over plain HTTP is not ours.
  const own = asked.host === published?.host ? published : asked;
  const isOurs = origin ? [own.origin, published?.origin].includes(origin) : isSafe(c);
  if (!isOurs || !['same-origin', 'none'].includes(c.req.header('sec-fetch-site') ?? 'none'))
    fail(
      403,
      'This request did not come from the console. Behind a proxy, set PATCHBAY_PUBLIC_URL; in a script, use a token.',
    );
}

/** Where links that the API hands out lead. */
export const baseUrlOf = (c: HonoContext, { publicUrl }: GatewayConfig) => publicUrl ?? new URL(c.req.url).origin;
