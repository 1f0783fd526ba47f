import { createRoute } from '@hono/zod-openapi';
import { type Credential, takeCredential } from '../../db/queries/credentials.ts';
import { Me, SignIn, SignInLink, SignInRequest } from '../../protocol/api/access.ts';
import { PageQuery, pageOf } from '../../protocol/api/shared.ts';
import { shorten } from '../../protocol/markdown.ts';
import { baseUrlOf, checkBrowser, clearCookie, giveCookie, SIGN_IN_MS } from '../access/browser.ts';
import type { Caller } from '../access/caller.ts';
import { currentCredentials, expiryOf, isCurrent, issue, newSignInLink } from '../access/issue.ts';
import type { Context } from '../context.ts';
import { identitiesOf, roleOf } from '../people/accounts.ts';
import { lookUp } from '../sessions/look-up.ts';
import { reposOpenTo } from '../sessions/repos.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';
import { hashToken } from '../tokens.ts';
import { oldestFirst, pageThrough } from './paging.ts';
import { asCaller, byId, errors, fail, json, jsonBody, newRouter, noContent, openTo } from './routing.ts';

const me = createRoute({
  method: 'get',
  path: '/me',
  summary: 'Say who the caller is',
  ...openTo('viewer'),
  responses: { 200: json(Me, 'The caller'), ...errors },
});

const createLink = createRoute({
  method: 'post',
  path: '/sign-in-links',
  summary: 'Make a one-time link that signs a browser in as this token',
  responses: { 201: json(SignInLink, 'The link'), ...errors },
});

const signIn = createRoute({
  method: 'post',
  path: '/sign-in',
  summary: 'Trade a link’s code for a cookie',
  ...openTo('anyone'),
  request: { body: jsonBody(SignInRequest) },
  responses: noContent('Signed in'),
});

const signOut = createRoute({
  method: 'post',
  path: '/sign-out',
  summary: 'Sign this browser out',
  ...openTo('viewer'),
  responses: noContent('Signed out'),
});

const list = createRoute({
  method: 'get',
  path: '/sign-ins',
  summary: 'List the browsers that are signed in: your own, or for an admin all',
  ...openTo('viewer'),
  request: { query: PageQuery },
  responses: { 200: json(pageOf(SignIn), 'Oldest first'), ...errors },
});

const revoke = createRoute({
  method: 'delete',
  path: '/sign-ins/{id}',
  summary: 'Sign a browser out',
  ...openTo('viewer'),
  request: byId,
  responses: noContent('Signed out'),
});

async function browsersFor(work: Work, { person, role }: Caller): Promise<Credential[]> {
  const own = await identitiesOf(work, person);
  const all = await currentCredentials(work, { kind: 'browser' });
  return all.filter((each) => role === 'admin' || own.includes(each.person.id));
}

const toSignIn = (browser: Credential, { signInId }: Caller): SignIn => ({
  id: browser.id,
  person: browser.person,
  userAgent: browser.name,
  current: browser.id === signInId,
  createdAt: browser.createdAt.toISOString(),
  usedAt: browser.usedAt?.toISOString() ?? null,
  expiresAt: expiryOf(browser),
});

async function endSignIn(work: Work, id: string, { person }: Caller): Promise<void> {
  await takeCredential(work.tx, { kind: 'browser', id });
  work.audit({ action: 'changed', person, detail: { signIn: id, to: null } });
}

export const signInRoutes = (context: Context) =>
  newRouter()
    .openapi(me, async (c) => {
      const { person, role, readOnly } = c.var.caller;
      return c.json({ person, role, readOnly, repos: await lookUp(context, (work) => reposOpenTo(work, person)) }, 200);
    })
    .openapi(createLink, async (c) => {
      const { person, signInId } = c.var.caller;
      // Or a sign-in could renew itself for ever.
      if (signInId) fail(403, 'A link comes from /console in a DM, or from “patchbay admin console”.');
      return c.json(await transact(context, (work) => newSignInLink(work, person, baseUrlOf(c, context.config))), 201);
    })
    .openapi(signIn, async (c) => {
      checkBrowser(c, context.config);
      const name = shorten(c.req.header('user-agent') ?? '', 300);
      const secret = await transact(context, async (work) => {
        const link = await takeCredential(work.tx, { kind: 'link', hash: hashToken(c.req.valid('json').code) });
        if (!link || !(await isCurrent(work, link)) || !(await roleOf(work, link.person)))
          fail(
            401,
            'This link has expired or was used already. Get a new one with /console in a DM, or “patchbay admin console”.',
          );
        const { person } = link;
        const { secret, credential } = await issue(work, { kind: 'browser', person, name, lastsMs: SIGN_IN_MS });
        work.audit({ action: 'changed', person, detail: { signIn: credential.id, to: { userAgent: name } } });
        return secret;
      });
      giveCookie(c, secret);
      return c.body(null, 204);
    })
    .openapi(signOut, async (c) => {
      const id = c.var.caller.signInId ?? fail(400, 'Only a browser signs out. DELETE tokens/{id} revokes a token.');
      await asCaller(context, c, (work, caller) => endSignIn(work, id, caller));
      clearCookie(c);
      return c.body(null, 204);
    })
    .openapi(list, async (c) => {
      const { caller } = c.var;
      const signIns = (await lookUp(context, (work) => browsersFor(work, caller))).map((each) =>
        toSignIn(each, caller),
      );
      return c.json(pageThrough(signIns, c.req.valid('query'), oldestFirst), 200);
    })
    .openapi(revoke, async (c) => {
      const { id } = c.req.valid('param');
      await asCaller(context, c, async (work, caller) => {
        if (!(await browsersFor(work, caller)).some((each) => each.id === id))
          fail(404, `There is no sign-in ${id}. GET /api/v1/sign-ins lists them.`);
        await endSignIn(work, id, caller);
      });
      return c.body(null, 204);
    });
