import { EventSourceParserStream } from 'eventsource-parser/stream';
import { ZodError } from 'zod';
import { pause, SECOND_MS } from '../../base/clock.ts';
import { UserError } from '../../base/log.ts';
import { ChatEvent, type ChatRequest } from '../../protocol/api/chat.ts';
import { newId } from '../../protocol/ids.ts';
import { cannotReach, errorIn, fetchApi, type Gateway, OTHER_VERSION } from '../api-client.ts';

export type ChatResult = Extract<ChatEvent, { type: 'result' }>;

type ClientOptions = Gateway & { repo: string | undefined };

const RETRY_MS = SECOND_MS / 2;
const CHECK_MS = 30 * SECOND_MS;
const GIVE_UP_MS = 120 * SECOND_MS;

/** The chat API, carrying on through a gateway's restart without losing or repeating anything. */
export class ChatClient {
  sessionId: string | undefined;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions, sessionId: string | undefined) {
    this.#options = options;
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
        if (error instanceof ZodError) throw new UserError(OTHER_VERSION);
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
    const response = await fetchApi(this.#options, path, init);
    if (response.status >= 500) throw new Error(`HTTP ${response.status}`);
    if (response.ok && response.body) return response.body;
    throw await errorIn(response, this.#options);
  }

  #unreachable(error: unknown): UserError {
    const resume = this.sessionId ? `\nThen go on with --session ${this.sessionId}` : '';
    return new UserError(cannotReach(this.#options, error) + resume);
  }
}
