import { getRequestListener } from '@hono/node-server';
import { pino } from 'pino';
import type { Adapter, AdapterHost, PreviewSlot } from '../../adapters/adapter.ts';
import type { Incoming, Live, Receipt } from '../../protocol/chat.ts';
import { addressOf } from '../../protocol/ids.ts';
import type { ChatFake } from '../fakes/chat.ts';
import { serveOnLoopback } from '../support/loopback.ts';

export function emptySlot(): PreviewSlot {
  const slot = { note: null, save: async (note) => void Object.assign(slot, { note }) };
  return slot;
}

/** A turn that has only just begun. */
export function liveOf(fields: Partial<Live> = {}): Live {
  const blank = { todos: [], steps: [], text: '', activity: '' };
  return { stopAction: 'stop:ses_1:1', principalId: '', startedAtMs: Date.now(), ...blank, ...fields };
}

/** The gateway as an adapter sees it: an inbox that stores each key once. */
export class StubHost implements AdapterHost {
  /** As written, with no redaction. */
  logged: string[] = [];
  log = pino({ level: 'trace' }, { write: (line) => void this.logged.push(line) });
  commands = [{ name: 'help', summary: 'Show the commands' }];
  moves: string[][] = [];
  note: string | undefined;
  #files = new Map<string, Buffer>();
  #offered: Incoming[] = [];
  #stored = new Map<string, Incoming>();
  #hooks = new Map<string, () => unknown>();

  /** Every copy that the adapter handed over. */
  offered = (conversationId: string) => this.#offered.filter((each) => each.conversationId === conversationId);
  stored = (conversationId: string) =>
    [...this.#stored.values()].filter((each) => each.conversationId === conversationId);

  /** The hook may hold up the conversation's next new arrival, fail its batch, or return its receipt. */
  beforeNextCommit(conversationId: string, hook: () => unknown) {
    this.#hooks.set(conversationId, hook);
  }

  /** Puts a file in the blob store. */
  addFile(name: string, mediaType: string, content: Buffer) {
    const id = `blob_${this.#files.size}`;
    this.#files.set(id, content);
    return { id, name, mediaType, bytes: content.length };
  }

  atListener = (store) => store;
  readFile = async ({ id }) => this.#files.get(id);
  moved = async (from: string, to: string) => void this.moves.push([from, to]);
  recentAddresses = async () =>
    [...new Set([...this.#stored.values()].map((each) => addressOf(each.conversationId)))].reverse();
  recall = async () => this.note;
  remember = async (note: string) => void Object.assign(this, { note });

  async receive(batch: Incoming[]): Promise<Receipt[]> {
    this.#offered.push(...batch);
    const chosen = [];
    for (const { key, conversationId } of batch) {
      const hook = this.#stored.has(key) ? undefined : this.#hooks.get(conversationId);
      if (hook) this.#hooks.delete(conversationId);
      chosen.push(await hook?.());
    }
    return batch.map((incoming, index) => {
      if (this.#stored.has(incoming.key)) return { outcome: 'duplicate' };
      this.#stored.set(incoming.key, incoming);
      return chosen[index] ?? { outcome: 'accepted' };
    });
  }

  /** Lets the adapter listen and serves its webhook. Returns a function that stops both. */
  async run(adapter: Adapter, fake: ChatFake) {
    const { webhook } = adapter;
    const server = webhook && (await serveOnLoopback(() => {}));
    if (server) {
      const route = (request: Request) =>
        new URL(request.url).pathname === webhook.path ? webhook.handle(request) : new Response(null, { status: 404 });
      server.server.removeAllListeners('request').on('request', getRequestListener(route));
      fake.deliverTo(server.url);
    }
    const stop = new AbortController();
    const listening = adapter.listen(stop.signal);
    return async () => {
      stop.abort();
      await Promise.all([listening, server?.close()]);
    };
  }
}
