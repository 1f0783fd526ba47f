import { EventSourceParserStream } from 'eventsource-parser/stream';
import { ZodError } from 'zod';
import { pause, SECOND_MS } from '../../base/clock.ts';
import { codeOf, messageOf, UserError } from '../../base/log.ts';
import { ChatEvent, type ChatRequest } from '../../protocol/api/chat.ts';
import { ApiError } from '../../protocol/api/shared.ts';
import { newId } from '../../protocol/ids.ts';

export type ChatResult = Extract<ChatEvent, { type: 'result' }>;

/** The gateway turned down one request. Others may still work. */
export class Refusal extends UserError {}

interface ClientOptions {
  url: string;
  token: string;
  repo: string | undefined;
  /** The next step to give the user after each of these failures. */
  advice: { unreachable: string; needsToken: string };
}

const RETRY_MS = SECOND_MS / 2;
const CHECK_MS = 30 * SECOND_MS;
const GIVE_UP_MS = 120 * SECOND_MS;

/** The chat API, carrying on through a gateway's restart without losing or repeating anything. */
export class ChatClient {
  sessionId: string | undefined;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions, sessionId: string | undefined) {
    this.#options = { ...options, url: options.url.replace(/\/+$/, '') };
    this.sessionId = sessionId;
  }

  /** Fails now, before the user has typed a message for nothing. */
  async check(): Promise<void> {
    try {
      await (await this.#fetch('me', { signal: AbortSignal.timeout(CHECK_MS) })).cancel();
    } catch (error) {
      throw error instanceof UserError ? error : this.#unreachable(error);
    }
  }

  /** Sends one message or click, or with none replays the session, and reports events until the session rests. */
  async exchange(request: ChatRequest | undefined, onEvent: (event: ChatEvent) => void): Promise<ChatResult> {
    const headers = { 'idempotency-key': newId('msg'), 'content-type': 'application/json' };
    const body = JSON.stringify({ ...request, sessionId: this.sessionId, repo: this.#options.repo });
    let lastId = request ? undefined : '0';
    let lostAt: number | undefined;
    for (;;) {
      try {
        const response = await (lastId === undefined
          ? this.#fetch('chat', { method: 'POST', headers, body })
          : this.#fetch(`chat/${encodeURIComponent(this.sessionId ?? '')}`, { headers: { 'last-event-id': lastId } }));
        const stream = response.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
        for await (const { id, data } of stream) {
          const event = ChatEvent.parse(JSON.parse(data));
          lastId = id ?? lastId;
          lostAt = undefined;
          if ('sessionId' in event) this.sessionId = event.sessionId;
          if (event.type === 'result') return event;
          onEvent(event);
        }
        throw new Error('the connection closed');
      } catch (error) {
        if (error instanceof UserError) throw error;
        if (error instanceof ZodError) throw new UserError('The gateway runs another version. Upgrade to match it.');
        if (!lostAt) onEvent({ type: 'tool', activity: 'Reconnecting to the gateway' });
        lostAt ??= Date.now();
        if (Date.now() - lostAt > GIVE_UP_MS) throw this.#unreachable(error);
      }
      await pause(RETRY_MS);
    }
  }

  /** What comes of it, failure included, shows in the exchange that it stops. */
  stop(): void {
    this.exchange({ text: '/stop' }, () => {}).catch(() => {});
  }

  download(fileId: string): Promise<ReadableStream<Uint8Array>> {
    return this.#fetch(`files/${fileId}`, {});
  }

  async #fetch(path: string, init: RequestInit): Promise<ReadableStream<Uint8Array<ArrayBuffer>>> {
    const { url, token, advice } = this.#options;
    const response = await fetch(`${url}/api/v1/${path}`, {
      ...init,
      headers: { ...init.headers, authorization: `Bearer ${token}` },
    });
    if (response.status >= 500) throw new Error(`HTTP ${response.status}`);
    if (response.status === 401) throw new UserError(`The gateway at ${url} refused the token. ${advice.needsToken}`);
    if (response.ok && response.body) return response.body;
    const said = ApiError.safeParse(await response.json().catch(() => undefined)).data?.error.message;
    throw said
      ? new Refusal(said)
      : new UserError(`${url} answered HTTP ${response.status}. Is it a Patchbay gateway?`);
  }

  #unreachable(error: unknown): UserError {
    const { url, advice } = this.#options;
    const resume = this.sessionId ? `\nThen go on with --session ${this.sessionId}` : '';
    return new UserError(
      `Cannot reach a gateway at ${url} (${codeOf(error) ?? messageOf(error)}). ${advice.unreachable}${resume}`,
    );
  }
}
