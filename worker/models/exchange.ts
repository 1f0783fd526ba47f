// One request to a model and its streamed reply: all that the providers do alike.
import { z } from 'zod';
import { formatDuration } from '../../base/clock.ts';
import { type Answer, request } from '../../base/http.ts';
import type { Usage } from '../../protocol/events.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { type Endpoint, ModelError, type ModelRequest, type Provider, type Reply } from './provider.ts';

/** Each token comes in an envelope many times its size. */
const MAX_STREAM_BYTES = 64 * 1024 * 1024;
/** Leaves room for the rest of the event that will hold it. */
const MAX_REPLY_BYTES = LIMITS.eventBytes / 2;
const TOO_LONG = 'The reply is too long to store.';

/** Both SDKs end a stream silently when it is cut off cleanly. */
export const CUT_OFF = 'The reply was cut off before its end.';

interface ClientOptions {
  apiKey: string;
  baseURL: string;
  maxRetries: number;
  logLevel: 'off';
  fetch: typeof fetch;
}

/** What one request tells the client's `fetch`, which all share. */
interface Watch {
  meter(chunk: Uint8Array): void;
  giveUp(reason: string): void;
}

/** To be passed to the SDK with each call. */
interface CallOptions {
  signal: AbortSignal;
  fetchOptions: Watch & Pick<RequestInit, 'redirect'>;
}

/** A provider that runs `talk` for each request, within the limits. Whatever goes wrong is a `ModelError`. */
export function providerOf<Client>(
  createClient: (options: ClientOptions) => Client,
  endpoint: Endpoint,
  talk: (client: Client, request: ModelRequest, options: CallOptions) => Promise<Reply>,
): Provider {
  const { apiKey, baseUrl: baseURL } = endpoint;
  // The SDKs would log to the console, where nothing masks secrets.
  const client = withoutEnvironment(() =>
    createClient({ apiKey, baseURL, maxRetries: 0, logLevel: 'off', fetch: watchedFetch as typeof fetch }),
  );
  return { reply: (request) => withinLimits(endpoint, request, (options) => talk(client, request, options)) };
}

async function withinLimits(
  { silenceMs }: Endpoint,
  { signal, limitMs }: ModelRequest,
  talk: (options: CallOptions) => Promise<Reply>,
): Promise<Reply> {
  const stop = new AbortController();
  const giveUp = (reason: string) => stop.abort(new Error(reason));
  const cancel = () => stop.abort(signal.reason);
  const silence = setTimeout(giveUp, silenceMs, `The model sent nothing for ${formatDuration(silenceMs)}.`);
  const deadline = setTimeout(giveUp, limitMs, `The reply was not finished after ${formatDuration(limitMs)}.`);
  let streamBytes = 0;
  const meter = (chunk: Uint8Array) => {
    silence.refresh();
    streamBytes += chunk.length;
    if (streamBytes > MAX_STREAM_BYTES) giveUp(TOO_LONG);
  };
  signal.addEventListener('abort', cancel);
  try {
    signal.throwIfAborted();
    const reply = await talk({ signal: stop.signal, fetchOptions: { meter, giveUp } });
    if (Buffer.byteLength(JSON.stringify(reply)) > MAX_REPLY_BYTES) throw new Error(TOO_LONG);
    return reply;
  } catch (error) {
    throw new ModelError(stop.signal.reason ?? error);
  } finally {
    clearTimeout(silence);
    clearTimeout(deadline);
    signal.removeEventListener('abort', cancel);
  }
}

/** The SDKs' constructors read variables, such as extra headers, that no option turns off. */
function withoutEnvironment<T>(create: () => T): T {
  const { env } = process;
  process.env = {};
  try {
    return create();
  } finally {
    process.env = env;
  }
}

async function watchedFetch(url: unknown, { method, headers, body, signal, meter, giveUp }: RequestInit & Watch) {
  const answer = await request(String(url), {
    method,
    headers: Object.fromEntries(headers as Headers),
    body: wellFormed(String(body)),
    signal,
  });
  const type = answer.headers.get('content-type')?.match(/^(text\/html|application\/json)/)?.[0];
  if (answer.ok && type) giveUp(`The server answered with ${type}, not a stream. Check the base URL.`);
  answer.body = metered(answer.body, meter);
  if (answer.status >= 400) answer.body = [Buffer.from(asComplaint(await answer.text()))];
  return answer as unknown as Response;
}

async function* metered(body: Answer['body'], meter: Watch['meter']) {
  try {
    for await (const chunk of body) {
      meter(chunk);
      yield chunk;
    }
  } catch (cause) {
    throw new Error('Connection lost in the middle of the reply.', { cause });
  }
}

/** The SDKs look under `error`. Gemini wraps that in a list, and other servers put the message at the top. */
function asComplaint(text: string): string {
  try {
    const [body] = [JSON.parse(text)].flat();
    return JSON.stringify({ error: body.error ?? body.detail ?? body });
  } catch {
    return text;
  }
}

/** Half of an emoji anywhere in the history would get every later request refused. JSON escapes only such halves. */
const wellFormed = (json: string) =>
  json.includes('\\ud') ? json.replace(/\\\\|\\ud[89a-f]../g, (found) => (found === '\\\\' ? found : '\ufffd')) : json;

/** The SDKs' types are only a hope: they pass on whatever the server sends. */
export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { success, data, error } = schema.safeParse(value);
  if (!success) throw new Error(`The reply was malformed. ${z.prettifyError(error)}`);
  return data;
}

export const TokenCount = z.number().nonnegative().nullish();

export const CachedCounts = z.object({ cached_tokens: TokenCount, cache_write_tokens: TokenCount }).nullish();

/** In both of OpenAI's formats, the count of input tokens includes the cached ones. */
export function splitUsage(allInputTokens: number, outputTokens: number, cached: z.infer<typeof CachedCounts>): Usage {
  const cacheReadTokens = cached?.cached_tokens ?? 0;
  const cacheWriteTokens = cached?.cache_write_tokens ?? 0;
  const inputTokens = Math.max(0, allInputTokens - cacheReadTokens - cacheWriteTokens);
  return { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
}

/** Kinds of event, block and delta that a format's code does not name are allowed: the APIs add new ones. */
export const Typed = z.looseObject({ type: z.string() });
export type Typed = z.infer<typeof Typed>;
