// This tab's side of a chat: what it has sent, and what the chat stream brings that the transcript does not hold.
import { ChatEvent, type ChatRequest } from '../../../protocol/api/chat.ts';
import { pathOf, withQuery } from '../../../protocol/api/paths.ts';
import { StoredFile } from '../../../protocol/files.ts';
import { grown } from '../../../protocol/growth.ts';
import { mayPass, read, request, withJson } from '../../api/client.ts';
import { eventsOf, pauseAfter } from '../../api/events.ts';
import { queryClient } from '../../api/hooks.ts';
import { createStore } from '../../store.ts';

export type Reply = Extract<ChatEvent, { type: 'answer' | 'notice' | 'error' }>;

/** A message that the transcript lacks, for now or for good, as it does a command and its reply. */
export type Extra = { key: string; afterItemId: string | undefined } & (Reply | { type: 'sent'; text: string });

const NO_PREVIEW = { text: '', thinking: '', activity: '' };

interface State {
  extras: Extra[];
  preview: typeof NO_PREVIEW;
  streaming: boolean;
  /** The last stream was left before its end, so a reply may be waiting. */
  unfinished?: boolean;
  /** The session that a command such as /new or /fork went on to. */
  movedTo?: string;
}

/** A message as it is written. Sending one draft twice, as after a lost connection, counts once. */
export interface Draft {
  key: string;
  text: string;
  files: File[];
}

/** `crypto.randomUUID` is missing from pages on plain HTTP. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

class Exchange {
  readonly state = createStore<State>({ extras: [], preview: NO_PREVIEW, streaming: false });
  /** Kept up by the page, so that an extra knows its place. */
  lastItemId: string | undefined;
  readonly #sessionId: string;
  #stream: AbortController | undefined;
  #lastEventId: string | undefined;

  constructor(sessionId: string) {
    this.#sessionId = sessionId;
  }

  /** Resolves once the gateway has stored the message. */
  async say({ key, text, files }: Draft): Promise<void> {
    const afterItemId = this.lastItemId;
    const stored = await Promise.all(files.map((file) => this.#upload(file)));
    await this.#post({ text, files: stored }, key);
    this.#add({ type: 'sent', key, afterItemId, text });
  }

  press(action: string): Promise<void> {
    return this.#post({ action }, newKey());
  }

  /** Shows the previews of a turn that began elsewhere, or that an approval set going again. */
  follow(): void {
    if (!this.#stream) void this.#listen(new AbortController());
  }

  leave(): void {
    this.#stream?.abort();
    this.#stream = undefined;
    this.#set({ streaming: false, preview: NO_PREVIEW, movedTo: undefined });
  }

  async #upload(file: File): Promise<StoredFile> {
    const path = withQuery(pathOf`sessions/${this.#sessionId}/files`, { name: file.name });
    const headers = { 'content-type': file.type || 'application/octet-stream' };
    return read(await request(path, { method: 'POST', headers, body: file }), StoredFile);
  }

  async #post(message: ChatRequest, key: string): Promise<void> {
    const stream = new AbortController();
    const init = withJson('POST', { ...message, sessionId: this.#sessionId }, { 'idempotency-key': key });
    void this.#listen(stream, await request('chat', { ...init, signal: stream.signal }));
  }

  /** Reads until the session rests, and picks up where it was if the connection is lost. */
  async #listen(stream: AbortController, first?: Response): Promise<void> {
    const { signal } = stream;
    this.#stream?.abort();
    this.#stream = stream;
    this.#set({ streaming: true, unfinished: true });
    for (let failures = 0, response = first; !signal.aborted; response = undefined) {
      try {
        const headers = this.#lastEventId ? { 'last-event-id': this.#lastEventId } : undefined;
        response ??= await request(pathOf`chat/${this.#sessionId}`, { headers, signal });
        for await (const { id, event } of eventsOf(response, ChatEvent)) {
          await this.#take(event, id);
          if (signal.aborted) return;
          this.#lastEventId = id ?? this.#lastEventId;
          if (event.type === 'result') return this.#rest(event.sessionId);
          failures = 0;
        }
      } catch (error) {
        // A refusal will not pass. The transcript still follows the session, without previews.
        if (!response && !mayPass(error) && !signal.aborted) return;
      }
      await pauseAfter(failures++);
    }
  }

  async #take(event: ChatEvent, id: string | undefined): Promise<void> {
    const { preview } = this.state.get();
    if (event.type === 'text' || event.type === 'thinking') {
      this.#set({ preview: { ...preview, [event.type]: grown(preview[event.type], event), activity: '' } });
    } else if (event.type === 'tool') this.#set({ preview: { ...preview, activity: event.activity } });
    else if (event.type === 'session') this.#set({ preview: NO_PREVIEW });
    else if (event.type === 'result') await this.#catchUp();
    else if (event.type === 'answer' || event.type === 'notice' || event.type === 'error') {
      await this.#catchUp();
      this.#add({ ...event, key: id ?? newKey(), afterItemId: this.lastItemId });
    }
  }

  /** Whatever the stream has told of is stored by now, so the transcript can take the preview's place with no gap. */
  async #catchUp(): Promise<void> {
    const own = new RegExp(`^approvals|^sessions/${this.#sessionId}($|/transcript)`);
    await queryClient.invalidateQueries({ predicate: ({ queryKey }) => own.test(String(queryKey[0])) });
    // The page hears of the new data in a task of its own.
    await new Promise((resolve) => setTimeout(resolve));
  }

  #rest(sessionId: string): void {
    this.#set({ unfinished: false });
    this.leave();
    if (sessionId === this.#sessionId) return;
    const reply = this.state.get().extras.at(-1);
    if (reply?.type === 'notice') exchangeOf(sessionId).#add({ ...reply, afterItemId: undefined, buttons: [] });
    this.#set({ movedTo: sessionId });
  }

  #add(extra: Extra): void {
    const { extras } = this.state.get();
    if (!extras.some(({ key }) => key === extra.key)) this.#set({ extras: [...extras, extra] });
  }

  #set(change: Partial<State>): void {
    this.state.set({ ...this.state.get(), ...change });
  }
}

const exchanges = new Map<string, Exchange>();

/** It outlives a page, so that a new chat's first message goes on streaming in the session's own page. */
export function exchangeOf(sessionId: string): Exchange {
  const exchange = exchanges.get(sessionId) ?? new Exchange(sessionId);
  exchanges.set(sessionId, exchange);
  return exchange;
}
