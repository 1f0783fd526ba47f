// A `fetch` for the SDKs on a turn's path. Node's own builds web streams for every request, which takes several
// times as long as the request itself. This one gives them the little of a `Response` that they use, and never
// follows a redirect, which would carry a key to wherever it points.
import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';

/** Long enough that a follow-up message needs no new TLS handshake, and too short for a router to forget the connection. */
const KEEP_ALIVE = { keepAlive: true, timeout: 50_000 };
const PLAIN = { send: http.request, direct: new http.Agent(KEEP_ALIVE) };
const SECURE = { send: https.request, direct: new https.Agent(KEEP_ALIVE) };

/** The command line sets this where the environment names a proxy. */
export const tunnels: { to?(url: string): http.Agent | undefined } = {};

interface Sending {
  method?: string;
  headers?: OutgoingHttpHeaders;
  body?: string | Readable;
  signal?: AbortSignal | null;
}

export class Answer {
  readonly url: string;
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  readonly #rawHeaders: string[];
  #headers: Headers | undefined;

  constructor(url: string, incoming: IncomingMessage) {
    this.url = url;
    this.status = incoming.statusCode ?? 0;
    this.statusText = incoming.statusMessage ?? '';
    this.ok = this.status >= 200 && this.status < 300;
    this.body = incoming;
    this.#rawHeaders = incoming.rawHeaders;
  }

  get headers(): Headers {
    const raw = this.#rawHeaders;
    this.#headers ??= new Headers(
      raw.flatMap((name, at): [string, string][] => (at % 2 ? [] : [[name, raw[at + 1] ?? '']])),
    );
    return this.#headers;
  }

  async text(): Promise<string> {
    return (await this.#bytes()).toString();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return new Uint8Array(await this.#bytes()).buffer;
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async #bytes(): Promise<Buffer> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.body) chunks.push(chunk);
    return Buffer.concat(chunks);
  }
}

export function request(url: string | URL, { method, headers, body, signal }: Sending = {}): Promise<Answer> {
  const address = String(url);
  const { send, direct } = /^https:/i.test(address) ? SECURE : PLAIN;
  const agent = tunnels.to?.(address) ?? direct;
  return new Promise((resolve, reject) => {
    const outgoing = send(address, { method, headers, agent }, (incoming) => resolve(new Answer(address, incoming)));
    const abort = () => outgoing.destroy(new Error('The request was aborted'));
    signal?.addEventListener('abort', abort);
    outgoing.on('error', reject).on('close', () => signal?.removeEventListener('abort', abort));
    if (signal?.aborted) abort();
    else if (typeof body === 'object') pipeline(body, outgoing, () => {});
    else outgoing.end(body);
  });
}

/** A response's body, or nothing if it is over the limit. It counts bytes once unpacked, and hangs up at the limit. */
export async function readAtMost(
  body: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
