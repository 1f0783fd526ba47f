// One connection to a server. This is the only module that imports the MCP SDK, and it is loaded on first use.
import { once } from 'node:events';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, JSONRPCMessageSchema, McpError, ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { WebSocket } from 'ws';
import { formatDuration, HOUR_MS, SECOND_MS, unlessAborted } from '../../base/clock.ts';
import { codeOf, messageOf } from '../../base/log.ts';
import manifest from '../../package.json' with { type: 'json' };
import { type Channel, type Listener, MESSAGE_BYTES, processChannel, TOO_LARGE } from '../process/channel.ts';
import type { Launch } from '../workspace/workspace.ts';
import type { Entry } from './entry.ts';

const PING_MS = 10 * SECOND_MS;
const GOODBYE_MS = SECOND_MS;

export type Target = Extract<Entry, { url: string }> | { type: 'stdio'; launch: Launch };

export interface RequestOptions {
  signal?: AbortSignal;
  /** How long the server may be silent. Each report of progress starts it again. */
  timeoutMs: number;
}

export class Connection {
  /** Aborts, with the cause, when the connection is over. */
  readonly ended: AbortSignal;
  /** The server has forgotten this connection and turned a request away unread, so it is safe to send again. */
  expired = false;
  readonly #end = new AbortController();
  readonly #client = new Client({ name: manifest.name, version: manifest.version });
  readonly #transport: Transport;
  #probing = false;

  constructor(target: Target, onListChanged: () => void) {
    this.ended = this.#end.signal;
    this.#transport = this.#transportTo(target);
    this.#client.fallbackNotificationHandler = async ({ method }) => {
      if (/^notifications\/(tools|prompts)\/list_changed$/.test(method)) onListChanged();
    };
    // An SSE stream that is opened again is a new session, which nobody has initialised.
    this.#client.onerror = (error) => (error instanceof SseError ? this.close(explain(error)) : void this.#probe());
  }

  get capabilities() {
    return this.#client.getServerCapabilities() ?? {};
  }

  get instructions(): string {
    return this.#client.getInstructions() ?? '';
  }

  /** The caller bounds the wait, with `close`. */
  async open(): Promise<void> {
    await unlessAborted(this.#client.connect(this.#transport, { timeout: HOUR_MS }), this.ended).catch((error) => {
      this.close(explain(error));
      throw this.ended.reason;
    });
  }

  async request(
    method: string,
    params: Record<string, unknown>,
    { signal, timeoutMs }: RequestOptions,
  ): Promise<unknown> {
    // The SDK never lets go of a signal, and would cancel requests that were answered long ago.
    const cancel = new AbortController();
    const answer = this.#client.request({ method, params }, ResultSchema, {
      signal: cancel.signal,
      timeout: timeoutMs,
      maxTotalTimeout: HOUR_MS,
      resetTimeoutOnProgress: true,
      onprogress() {},
    });
    try {
      return await (signal ? unlessAborted(answer, signal) : answer);
    } catch (error) {
      if (signal?.aborted) cancel.abort('The turn was stopped');
      signal?.throwIfAborted();
      this.ended.throwIfAborted();
      if (this.#transport.sessionId && error instanceof StreamableHTTPError && [400, 404].includes(error.code ?? 0)) {
        this.expired = true;
        this.close(explain(error));
      }
      if (!isTimeout(error)) throw new Error(explain(error));
      void this.#probe();
      throw new Error(`It did not answer within ${formatDuration(timeoutMs)}`);
    }
  }

  close(reason: string): void {
    if (this.ended.aborted) return;
    this.#end.abort(new Error(reason));
    const goodbye = this.#transport instanceof StreamableHTTPClientTransport && this.#transport.terminateSession();
    void unlessAborted(Promise.resolve(goodbye), AbortSignal.timeout(GOODBYE_MS))
      .catch(() => {})
      .then(() => this.#transport.close());
  }

  /** HTTP has no connection to lose, and a hung server keeps its own. So after any trouble, ask if it is still there. */
  async #probe(): Promise<void> {
    if (this.#probing || this.ended.aborted || !this.#client.getServerVersion()) return;
    this.#probing = true;
    await this.#client.ping({ timeout: PING_MS }).catch((error) => {
      if (isTimeout(error)) this.close('It stopped answering');
      else if (!(error instanceof McpError)) this.close(explain(error));
    });
    this.#probing = false;
  }

  #transportTo(target: Target): Transport {
    if (target.type === 'stdio') return this.#over((listener) => processChannel(target.launch, listener));
    const { type, url, headers } = target;
    if (type === 'ws') return this.#over((listener) => socketChannel(url, headers, listener));
    const options = { requestInit: { headers }, fetch: boundedFetch(() => this.close(TOO_LARGE)) };
    return new (type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), options);
  }

  #over(open: (listener: Listener) => Channel): Transport {
    const channel = open({
      onEnd: (reason) => this.close(reason),
      onMessage(text) {
        const message = parseMessage(text);
        if (message) transport.onmessage?.(message);
      },
    });
    const transport: Transport = {
      start: async () => void (await channel.opened),
      send: async (message) => channel.send(JSON.stringify(message)),
      async close() {
        channel.close();
        transport.onclose?.();
      },
    };
    return transport;
  }
}

/** The SDK's own WebSocket transport sends no headers, and needs Node 22. */
function socketChannel(url: string, headers: Record<string, string>, { onMessage, onEnd }: Listener): Channel {
  const socket = new WebSocket(url, 'mcp', { headers, maxPayload: MESSAGE_BYTES })
    .on('message', (data) => onMessage(String(data)))
    .on('error', (error) => onEnd(error.message))
    .on('close', () => onEnd('It closed the connection'));
  return { opened: once(socket, 'open'), send: (message) => socket.send(message), close: () => socket.terminate() };
}

/** Many servers also log to stdout. */
function parseMessage(text: string) {
  try {
    return JSONRPCMessageSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Bounds each body, or in an event stream, each event. */
function boundedFetch(onTooLarge: () => void) {
  return async (url: string | URL, init?: RequestInit): Promise<Response> => {
    const response = await fetch(url, init);
    if (!response.body) return response;
    const isStream = response.headers.get('content-type')?.includes('text/event-stream');
    let bytes = 0;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        const endsEvent = isStream && /\n\r?\n/.test(Buffer.from(chunk).toString('latin1'));
        bytes = endsEvent ? 0 : bytes + chunk.length;
        if (bytes <= MESSAGE_BYTES) return controller.enqueue(chunk);
        onTooLarge();
        controller.error(new Error(TOO_LARGE));
      },
    });
    return new Response(response.body.pipeThrough(meter), response);
  };
}

const isTimeout = (error: unknown) => error instanceof McpError && error.code === ErrorCode.RequestTimeout;

function explain(error: unknown): string {
  const status = error instanceof StreamableHTTPError || error instanceof SseError ? (error.code ?? 0) : 0;
  if (status === 401 || status === 403) return `It answered ${status}. Check the token in its headers`;
  if (status >= 400) return `It answered ${status}. ${messageOf(error)}`;
  return [messageOf(error), codeOf(error)].filter(Boolean).join(': ');
}
