import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { ZodError } from 'zod';
import { pause, SECOND_MS } from '../../base/clock.ts';
import type { Answer } from '../../base/http.ts';
import { UserError } from '../../base/log.ts';
import { ChatEvent, type ChatRequest } from '../../protocol/api/chat.ts';
import { newId } from '../../protocol/ids.ts';
import { cannotReach, errorIn, fetchApi, type Gateway, OTHER_VERSION, type Sending } from '../api-client.ts';

export type ChatResult = Extract<ChatEvent, { type: 'result' }>;

type ClientOptions = Gateway & { repo: string | undefined };

const RETRY_MS = SECOND_MS / 2;
const CHECK_MS = 30 * SECOND_MS;
const GIVE_UP_MS = 120 * SECOND_MS;

async function* eventsOf({ body }: Answer): AsyncGenerator<EventSourceMessage> {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  const decoder = new TextDecoder();
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield* events.splice(0);
  }
}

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
      await (await this.#fetch('me', { signal: AbortSignal.timeout(CHECK_MS) })).text();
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
        for await (const { id, data } of eventsOf(response)) {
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

  async download(fileId: string): Promise<Answer['body']> {
    return (await this.#fetch(`files/${fileId}`, {})).body;
  }

  async #fetch(path: string, init: Sending): Promise<Answer> {
    const response = await fetchApi(this.#options, path, init);
    if (response.ok) return response;
    const refusal = await errorIn(response, this.#options);
    throw response.status >= 500 ? new Error(`HTTP ${response.status}`) : refusal;
  }

  #unreachable(error: unknown): UserError {
    const resume = this.sessionId ? `\nThen go on with --session ${this.sessionId}` : '';
    return new UserError(cannotReach(this.#options, error) + resume);
  }
}
