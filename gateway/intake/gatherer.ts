// Makes stored messages whole: waits for the rest of an album or paste, then fetches files and thread history.
// All that it needs is in the inbox row, so a crash only makes it begin again.
import { isDeepStrictEqual } from 'node:util';
import type { Adapter } from '../../adapters/adapter.ts';
import { pause, SECOND_MS } from '../../base/clock.ts';
import { gatheringInputs } from '../../db/queries/inbox.ts';
import type { Attachment } from '../../protocol/chat.ts';
import type { StoredFile } from '../../protocol/files.ts';
import { addressOf, platformOf } from '../../protocol/ids.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import type { Context } from '../context.ts';
import { storeFile } from '../files.ts';
import { transact } from '../sessions/transact.ts';
import { announceReady } from '../sessions/turns.ts';
import { type Fetched, Fetcher, failed } from './fetcher.ts';
import { dropEmpty } from './messages.ts';

const AFTER_FAILURE_MS = 10 * SECOND_MS;
/** After a restart, the rest of an album or paste may still be with the platform. */
const CATCH_UP_MS = 3 * SECOND_MS;
/** What the model is told in place of a message that held nothing else. */
const NOTHING_FETCHED = '(I sent something that could not be fetched.)';

type Gathering = Awaited<ReturnType<typeof gatheringInputs>>[number];

export class Gatherer {
  readonly #context: Context;
  readonly #adapter: Adapter;
  readonly #signal: AbortSignal;
  readonly #fetcher: Fetcher;
  /** `grown` cuts short the wait for a next part, once that part has come. */
  readonly #busy = new Map<number, { until: number; grown: AbortController }>();
  /** Files by their place on the platform, kept while their message is still growing. */
  readonly #downloads = new Map<number, Map<string, Promise<Fetched<StoredFile>>>>();

  constructor(context: Context, adapter: Adapter, signal: AbortSignal) {
    this.#context = context;
    this.#adapter = adapter;
    this.#signal = signal;
    this.#fetcher = new Fetcher(signal);
  }

  start(): void {
    for (const type of ['gathering', 'sweep'] as const)
      this.#context.signals.on(type, this.#signal, () => void this.#look());
    void this.#look(CATCH_UP_MS);
  }

  async #look(leastWaitMs = 0): Promise<void> {
    try {
      const rows = (await this.#context.db.query(gatheringInputs)).filter(
        (row) => platformOf(row.conversationId) === this.#adapter.platform,
      );
      for (const id of this.#downloads.keys()) if (!rows.some((row) => row.id === id)) this.#downloads.delete(id);
      await Promise.all(rows.map((row) => this.#attend(row, leastWaitMs)));
    } catch (err) {
      if (this.#signal.aborted) return;
      this.#context.log.error({ err }, 'Could not finish receiving a message');
      void pause(AFTER_FAILURE_MS, this.#signal).then(() => this.#look());
    }
  }

  async #attend(row: Gathering, leastWaitMs: number): Promise<void> {
    if (this.#signal.aborted) return;
    const downloads = this.#startDownloads(row);
    const until = Number(row.gatherUntil);
    const busy = this.#busy.get(row.id);
    if (busy) return busy.until === until ? undefined : busy.grown.abort();

    const grown = new AbortController();
    this.#busy.set(row.id, { until, grown });
    const waitMs = Math.max(until - Number(row.now), row.input.gatherKey ? leastWaitMs : 0);
    try {
      await this.#complete(row, downloads, pause(waitMs, AbortSignal.any([this.#signal, grown.signal])));
    } finally {
      this.#busy.delete(row.id);
    }
    // It may have grown meanwhile.
    void this.#look();
  }

  #startDownloads({ id, sessionId, input: { attachments = [] } }: Gathering): Promise<Fetched<StoredFile>>[] {
    const downloads = this.#downloads.get(id) ?? new Map<string, Promise<Fetched<StoredFile>>>();
    this.#downloads.set(id, downloads);
    return attachments.map((attachment) => {
      const download = downloads.get(attachment.ref) ?? this.#download(sessionId ?? '', attachment);
      downloads.set(attachment.ref, download);
      return download;
    });
  }

  async #complete(row: Gathering, downloads: Promise<Fetched<StoredFile>>[], waited: Promise<void>): Promise<void> {
    const { id, sessionId, conversationId, input, gatherUntil } = row;
    const { attachments = [], historyRef, gatherKey: _key, midLine: _midLine, ...rest } = input;
    const { redactor } = this.#context;
    const [fetched, history] = await Promise.all([
      Promise.all(downloads),
      historyRef &&
        this.#fetcher.fetch((signal) => this.#adapter.history?.(addressOf(conversationId), historyRef, signal)),
      waited,
    ]);
    if (this.#signal.aborted) return;

    const files = fetched.filter((each): each is StoredFile => !failed(each));
    const complaints = fetched.flatMap((each, index) =>
      failed(each) ? `I could not fetch ${inlineCode(attachments[index]?.name ?? '')}: ${literal(each.failure)}` : [],
    );
    if (failed(history)) complaints.push(`I could not read the earlier messages here: ${literal(history.failure)}`);
    const earlier = typeof history === 'string' ? redactor.text(history).toWellFormed() : '';
    const quoted = shorten([earlier, rest.quoted].filter(Boolean).join('\n\n'), 2 * LIMITS.quotedChars) || undefined;
    // A secret may lie across the cut between two parts.
    const text = redactor.text(rest.text).trim();
    const isEmpty = !text && !quoted && files.length === 0;
    const whole = {
      ...rest,
      text: isEmpty ? NOTHING_FETCHED : text,
      quoted,
      files: files.length > 0 ? files : undefined,
    };

    await transact(this.#context, async (work) => {
      const session = await work.session(sessionId ?? '');
      const pending = (await session?.pending())?.find((each) => each.id === id);
      const isUnchanged = isDeepStrictEqual([pending?.input, pending?.gatherUntil], [input, gatherUntil]);
      if (!session || !pending || !isUnchanged) return;
      if (complaints.length > 0)
        work.post(pending.conversationId, { kind: 'notice', markdown: complaints.join('\n\n') });
      else if (isEmpty) return dropEmpty(session, pending);
      await session.revise({ ...pending, input: whole, gatherUntil: null });
      announceReady(session);
    });
  }

  #download(sessionId: string, { ref, bytes, ...about }: Attachment): Promise<Fetched<StoredFile>> {
    return this.#fetcher.fetch(async (signal) => {
      const content = await this.#adapter.download?.({ ref, bytes, ...about }, signal);
      if (!content) throw new Error('this platform cannot pass files on');
      return this.#context.db.query((tx) => storeFile(tx, sessionId, about, content));
    });
  }
}
