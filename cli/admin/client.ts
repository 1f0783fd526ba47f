import { z } from 'zod';
import { MINUTE_MS } from '../../base/clock.ts';
import type { Answer } from '../../base/http.ts';
import { UserError } from '../../base/log.ts';
import { type Query, withQuery } from '../../protocol/api/paths.ts';
import { pageOf } from '../../protocol/api/shared.ts';
import { cannotReach, errorIn, fetchApi, findGateway, type Gateway, OTHER_VERSION } from '../api-client.ts';
import { homePath } from '../home.ts';

/** Longer than the gateway waits for a worker. */
const TIMEOUT_MS = 3 * MINUTE_MS;
const PAGE_ITEMS = 1000;

type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

let found: Promise<Gateway> | undefined;

async function request(method: Method, path: string, body: unknown): Promise<Answer> {
  found ??= findGateway(homePath(process.env));
  const gateway = await found;
  const content =
    body === undefined ? {} : { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const init = { method, ...content, signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await fetchApi(gateway, path, init).catch((error) => {
    throw new UserError(cannotReach(gateway, init.signal.reason ?? error));
  });
  if (!response.ok) throw await errorIn(response, gateway);
  return response;
}

export async function send(method: Method, path: string, body?: unknown): Promise<void> {
  await (await request(method, path, body)).text();
}

/** As `send`, for when the answer matters. */
export async function ask<Said>(schema: z.ZodType<Said>, method: Method, path: string, body?: unknown): Promise<Said> {
  const parsed = schema.safeParse(await (await request(method, path, body)).json().catch(() => undefined));
  if (!parsed.success) throw new UserError(`${OTHER_VERSION}\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

/** Follows the cursor to the end, or to `limit` items. */
export async function listOf<Item>(
  item: z.ZodType<Item>,
  path: string,
  { limit = Number.POSITIVE_INFINITY, ...query }: Query & { limit?: number } = {},
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const wanted = Math.min(PAGE_ITEMS, limit - items.length);
    const page = await ask(pageOf(item), 'GET', withQuery(path, { ...query, limit: wanted, cursor }));
    items.push(...page.items);
    cursor = page.nextCursor ?? undefined;
  } while (cursor && items.length < limit);
  return items;
}
