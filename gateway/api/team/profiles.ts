import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { PageQuery, pageOf } from '../../../protocol/api/shared.ts';
import { NamedProfile, ProfileChange } from '../../../protocol/api/team/profiles.ts';
import { Profile } from '../../../protocol/profiles.ts';
import type { Context } from '../../context.ts';
import { PROFILES } from '../../settings/kinds.ts';
import { PROFILE_NAME, reachableVendors, unreachableIn } from '../../settings/profiles.ts';
import { pageThrough } from '../paging.ts';
import { asCaller, errors, fail, json, jsonBody, newRouter, noContent, openTo } from '../routing.ts';

const params = z.object({
  name: z
    .string()
    .toLowerCase()
    .regex(PROFILE_NAME, 'expected up to 40 letters, digits and dashes, and not “list” or “remove”'),
});

const list = createRoute({
  method: 'get',
  path: '/profiles',
  summary: 'List model profiles',
  ...openTo('viewer'),
  request: { query: PageQuery },
  responses: { 200: json(pageOf(NamedProfile), 'By name'), ...errors },
});

const change = createRoute({
  method: 'patch',
  path: '/profiles/{name}',
  summary: 'Create a profile, or change the fields given. Null clears one.',
  request: { params, body: jsonBody(ProfileChange) },
  responses: { 200: json(NamedProfile, 'The profile'), ...errors },
});

const remove = createRoute({
  method: 'delete',
  path: '/profiles/{name}',
  summary: 'Remove a profile. Sessions that used it get the worker’s default.',
  request: { params },
  responses: noContent('Removed'),
});

const named = (name: string, profile: Profile, vendors: string[]) => ({
  name,
  ...profile,
  unreachable: unreachableIn(profile, vendors),
});

const changed = (current: Profile | undefined, change: ProfileChange) =>
  Profile.parse(Object.fromEntries(Object.entries({ ...current, ...change }).filter(([, value]) => value !== null)));

export const profileRoutes = (context: Context) =>
  newRouter()
    .openapi(list, (c) =>
      asCaller(context, c, async (work) => {
        const vendors = await reachableVendors(work);
        const profiles = [...(await PROFILES.all(work))].map(([name, profile]) => named(name, profile, vendors));
        return c.json(
          pageThrough(profiles, c.req.valid('query'), ({ name }) => name),
          200,
        );
      }),
    )
    .openapi(change, (c) =>
      asCaller(context, c, async (work) => {
        const { name } = c.req.valid('param');
        await PROFILES.update(work, name, (current) => changed(current, c.req.valid('json')));
        return c.json(named(name, (await PROFILES.get(work, name)) ?? {}, await reachableVendors(work)), 200);
      }),
    )
    .openapi(remove, async (c) => {
      const { name } = c.req.valid('param');
      await asCaller(context, c, async (work) => {
        if (!(await PROFILES.get(work, name)))
          fail(404, `There is no profile ${name}. GET /api/v1/profiles lists them.`);
        await PROFILES.set(work, name, undefined);
      });
      return c.body(null, 204);
    });
