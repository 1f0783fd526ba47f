// Requests to addresses that a model or a chat has named. Loaded on first use.
import type { LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { Agent, fetch, type Response } from 'undici';
import { unlessAborted } from '../../../base/clock.ts';
import { ToolError } from '../tool.ts';
import { addressesOf, type Resolver } from './addresses.ts';
import { bodyOf } from './http.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = { accept: 'text/markdown, text/html;q=0.9, */*;q=0.8' };

interface Options {
  privateHosts: string[];
  signal: AbortSignal;
  resolve?: Resolver;
}

export interface Page {
  url: URL;
  status: number;
  contentType: string;
  bytes: Buffer;
}

/** Permission is for one host, so a redirect to another, or from HTTPS to HTTP, is handed back and not followed. */
export async function download(start: URL, options: Options): Promise<Page | { movedTo: URL }> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const answer = await get(url, options);
    if (!(answer instanceof URL)) return answer;
    if (answer.hostname !== start.hostname || ![url.protocol, 'https:'].includes(answer.protocol))
      return { movedTo: answer };
    url = answer;
  }
  throw new ToolError(`It redirects more than ${MAX_REDIRECTS} times.`);
}

async function get(url: URL, options: Options): Promise<Page | URL> {
  return fetchChecked(url, { headers: HEADERS }, options, async (response) => {
    const { status, headers } = response;
    const location = REDIRECTS.includes(status) && headers.get('location');
    if (location) return new URL(location, url);
    return { url, status, contentType: headers.get('content-type') ?? '', bytes: await bodyOf(response) };
  });
}

/** Connects only to addresses that were checked, and follows no redirect. */
export async function fetchChecked<Result>(
  url: URL,
  { method, headers, body }: { method?: string; headers?: Record<string, string>; body?: string },
  { privateHosts, signal, resolve }: Options,
  read: (response: Response) => Promise<Result>,
): Promise<Result> {
  const addresses = await unlessAborted(addressesOf(url, privateHosts, resolve), signal);
  const dispatcher = new Agent({ connect: { lookup: answering(addresses), autoSelectFamily: true } });
  const request = { method, headers: { 'user-agent': 'Patchbay', ...headers }, body };
  try {
    return await read(await fetch(url, { ...request, dispatcher, signal, redirect: 'manual' }));
  } finally {
    await dispatcher.destroy();
  }
}

/** With `autoSelectFamily`, Node always asks for the whole list. */
const answering =
  (addresses: LookupAddress[]): LookupFunction =>
  (_host, _options, done) =>
    setImmediate(done, null, addresses);
