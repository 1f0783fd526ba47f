// The whole of what the gateway knows about a chat platform. An adapter translates; it keeps no sessions and
// retries no sends.
import { createHash } from 'node:crypto';
import { type BackoffPolicy, backoffMs } from '../base/backoff.ts';
import { readAtMost } from '../base/http.ts';
import type { Logger } from '../base/log.ts';
import type { Attachment, Incoming, Live, Outgoing, Receipt } from '../protocol/chat.ts';
import { formatBytes, type StoredFile } from '../protocol/files.ts';
import { LIMITS } from '../protocol/limits.ts';

/** Resolves once all that the platform's payload holds is committed. */
export type Commit = (body: Record<string, unknown>) => Promise<void>;

export interface AdapterHost {
  log: Logger;
  commands: readonly { name: string; summary: string }[];
  /** Resolves once the whole batch is committed, with a receipt for each. Acknowledge only then. */
  receive(batch: Incoming[]): Promise<Receipt[]>;
  /** For a webhook, which every gateway serves: has `store` run on the one that listens, where order is kept. */
  atListener(store: Commit): Commit;
  readFile(file: StoredFile): Promise<Buffer>;
  /** The platform has given a place a new address. Its conversations and unsent messages follow. */
  moved(fromAddress: string, toAddress: string): Promise<void>;
  /** Where people have written in the last days, latest first, for catching up after an outage. */
  recentAddresses(): Promise<string[]>;
  /** One note that outlives the process, such as when the platform was last heard. */
  recall(): Promise<string | undefined>;
  remember(note: string): Promise<void>;
}

export interface Adapter<Part = unknown> {
  readonly platform: string;
  /** Receives until the signal aborts, reconnecting by itself. Only one gateway at a time runs this. */
  listen(signal: AbortSignal): Promise<void>;
  /** For platforms that call us. Every gateway serves it. */
  readonly webhook?: { path: string; handle(request: Request): Promise<Response> };
  /** Why the adapter cannot hear the platform just now, and what to do about it. */
  problem(): string | undefined;
  /** Brings `problem` up to date on a gateway that does not listen, and so would not notice by itself. */
  probe?(): Promise<void>;

  /** Deletes this message, if the same delivery shows as another too. */
  retractCopy?(address: string, messageRef: string, deliveryId: string): Promise<void>;

  /** Fails past `LIMITS.fileBytes`. Throws a `DeliveryError`, whose message the sender is shown. */
  download?(attachment: Attachment, signal: AbortSignal): Promise<Buffer>;
  /** What was said in a conversation before the bot was called into it, as plain text. */
  history?(address: string, ref: string, signal: AbortSignal): Promise<string>;

  /** Splits a message into parts within the platform's limits, buttons on the last. Always the same parts. */
  render(message: Outgoing): Part[];
  /** Returns the platform's id for the new message. A person's id on the platform is the address of their DM. */
  send(address: string, part: Part, delivery: Delivery): Promise<string>;
  /** Begins a thread in the place where `beside` is, and returns its address. Nothing, if that place has no threads. */
  openThread?(beside: string, opening: Opening, delivery: Delivery): Promise<string | undefined>;
  edit(address: string, messageRef: string, part: Part): Promise<void>;
  /** Shows a turn in progress, if the rate limits have room to spare. Never waits for room. */
  preview(address: string, live: Live, slot: PreviewSlot): Promise<PreviewPace>;
}

export interface Opening {
  /** Plain text. */
  title: string;
  /** Whose thread it is, as `platform:id`. They must hear of what is posted in it. */
  ownerId: string | undefined;
}

export interface Delivery {
  /** The same on every try of this part. */
  id: string;
  /** An earlier try may have arrived. Check first, if the platform has a way. */
  unsure: boolean;
  /** Given when this part takes the place of the preview. The gateway empties the slot afterwards. */
  preview?: PreviewSlot;
}

/** An adapter's note on the preview that it has open in a conversation. It survives a crash. */
export interface PreviewSlot {
  readonly note: string | null;
  save(note: string | null): Promise<void>;
}

export interface PreviewPace {
  shown: boolean;
  /** No further preview for this long. */
  waitMs: number;
  /** The preview fades after this long unless it is shown again. */
  fadesInMs?: number;
}

/** Names a turn where a platform has room for no more than a positive 32-bit number. */
export const turnTag = ({ stopAction }: Live) =>
  createHash('sha256').update(stopAction).digest().readUInt32BE() >>> 1 || 1;

export type Failure =
  /** Say nothing in this conversation for `retryAfterMs`. */
  | { kind: 'limited'; retryAfterMs: number }
  /** It surely did not arrive, and may later. */
  | { kind: 'unavailable' }
  /** It may have arrived. */
  | { kind: 'unclear' }
  /** It never will. */
  | { kind: 'refused' };

/** What an adapter's calls throw. */
export class DeliveryError extends Error {
  readonly failure: Failure;

  constructor(message: string, failure: Failure) {
    super(message);
    this.failure = failure;
  }
}

export const failureOf = (error: unknown): Failure =>
  error instanceof DeliveryError ? error.failure : { kind: 'unclear' };

/** The backoff, or as long as the platform asks if that is longer. */
export const retryWaitMs = (failure: Failure, failures: number, policy: BackoffPolicy) =>
  Math.max(backoffMs(failures, policy), failure.kind === 'limited' ? failure.retryAfterMs : 0);

const NEVER_CONNECTED = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'ENETUNREACH',
  'EHOSTUNREACH',
  'UND_ERR_CONNECT_TIMEOUT',
];

export const networkFailure = (code: string | undefined): Failure => ({
  kind: NEVER_CONNECTED.includes(code ?? '') ? 'unavailable' : 'unclear',
});

/** The body of a download, which is given up as soon as it passes the size limit. */
export async function readDownload({ body }: Response): Promise<Buffer> {
  const content = await readAtMost(body, LIMITS.fileBytes);
  if (!content) throw new DeliveryError(`it is over my limit of ${formatBytes(LIMITS.fileBytes)}`, { kind: 'refused' });
  return content;
}
