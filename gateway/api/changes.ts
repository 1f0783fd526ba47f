import { createRoute } from '@hono/zod-openapi';
import type { MiddlewareHandler } from 'hono';
import { Change } from '../../protocol/api/overview.ts';
import { Id } from '../../protocol/ids.ts';
import { isSafe } from '../access/browser.ts';
import type { Caller } from '../access/caller.ts';
import type { Context } from '../context.ts';
import { identitiesOf } from '../people/accounts.ts';
import { lookUp } from '../sessions/look-up.ts';
import { transact } from '../sessions/transact.ts';
import { maySee } from '../sessions/visibility.ts';
import { ChangeFeed, type Noticed } from './change-feed.ts';
import { Bell, eventStream } from './event-stream.ts';
import { errors, newRouter, openTo } from './routing.ts';

/** What anyone may learn has changed. */
const COMMON_TOPICS = ['all', 'workers', 'settings'];
/** A client that is further behind is told that everything changed. */
const MAX_WAITING = 1000;
const EVERYTHING: Noticed = { topic: 'all' };

const follow = createRoute({
  method: 'get',
  path: '/changes',
  summary: 'Follow hints of what has changed, to know what to fetch again',
  ...openTo('viewer'),
  responses: {
    200: { description: 'Unnamed events. The first is `all`.', content: { 'text/event-stream': { schema: Change } } },
    ...errors,
  },
});

/** Tells consoles of each write that succeeds. What a chat changes shows in its session, at no cost to its turn. */
export const announceWrites =
  (context: Context): MiddlewareHandler =>
  async (c, next) => {
    await next();
    const [topic = '', id] = c.req.path.split('/').slice(3);
    if (isSafe(c) || !c.res.ok || topic === 'chat') return;
    const sessionId = topic === 'sessions' ? Id.safeParse(id).data : undefined;
    await transact(context, async (work) => work.signal({ type: 'changed', topic, sessionId })).catch((err) =>
      context.log.debug({ err }, 'Could not announce a change'),
    );
  };

async function mayHear(
  context: Context,
  { person, role }: Caller,
  { topic, session, audience }: Noticed,
): Promise<boolean> {
  if (role === 'admin' || COMMON_TOPICS.includes(topic)) return true;
  if (audience)
    return (await lookUp(context, (work) => identitiesOf(work, person))).some((id) => audience.includes(id));
  return session !== undefined && lookUp(context, (work) => maySee(work, person, session));
}

export function changeRoutes(context: Context) {
  const feed = new ChangeFeed(context);
  return newRouter().openapi(follow, (c) =>
    eventStream(c, context, {
      async run(stream, ended) {
        const bell = new Bell();
        let waiting = [EVERYTHING];
        feed.listen(ended, (change) => {
          if (waiting.push(change) > MAX_WAITING) waiting = [EVERYTHING];
          bell.ring();
        });
        ended.addEventListener('abort', bell.ring);
        for (; !ended.aborted; await bell.wait()) {
          for (const change of waiting.splice(0))
            if (await mayHear(context, c.var.caller, change))
              await stream.writeSSE({ data: JSON.stringify(Change.parse(change)) });
        }
      },
    }),
  );
}
