import { z } from 'zod';
import { SECOND_MS } from '../../base/clock.ts';
import { codeOf, messageOf } from '../../base/log.ts';
import type { Block, ToolSpec, Usage } from '../../protocol/events.ts';
import type { StoredFile } from '../../protocol/files.ts';
import type { Effort } from '../../protocol/profiles.ts';
import { defuse, type Message } from '../../protocol/transcript.ts';
import type { Traits } from './families.ts';
import type { Preset, Quirks } from './vendors.ts';

/** One model behind one API. It makes one try; the loop does the retrying. */
export interface Provider {
  /** Resolves only with a reply that reached its proper end. Throws a `ModelError` otherwise. */
  reply(request: ModelRequest): Promise<Reply>;
}

export interface Endpoint extends Quirks, Pick<Preset, 'baseUrl' | 'format' | 'pricedAs'> {
  /** Without the vendor's name. */
  model: string;
  apiKey: string;
  traits: Traits;
  silenceMs: number;
}

export interface ModelRequest {
  system: string;
  tools: ToolSpec[];
  messages: Message[];
  /** By file id. An image that is not here is only named to the model. */
  pictures?: ReadonlyMap<string, Picture>;
  effort?: Effort;
  /** Lets the model use its vendor's web search. */
  search?: boolean;
  /** Shared by the requests that extend each other. A request without one is not worth caching. */
  cacheKey?: string;
  /** A ping counts as a sign of life, so the whole reply has a limit too. */
  limitMs: number;
  signal: AbortSignal;
  onText?(delta: string): void;
  onThinking?(delta: string): void;
}

export interface Picture {
  mediaType: string;
  base64: string;
}

/** A message's images as the model gets them: those that it can be shown, and a note on each of the others. */
export function illustrated({ text, images = [] }: { text: string; images?: StoredFile[] }, request: ModelRequest) {
  const unseen = images.filter(({ id }) => !request.pictures?.has(id));
  return {
    text: [text, ...unseen.map(({ name }) => `[The image ${defuse(name)} cannot be shown to you.]`)].join('\n'),
    pictures: images.flatMap(({ id }) => request.pictures?.get(id) ?? []),
  };
}

export const dataUrlOf = ({ mediaType, base64 }: Picture) => `data:${mediaType};base64,${base64}`;

export type DraftCall = { type: 'call'; providerId: string; name: string; json: string };
export type DraftBlock = Exclude<Block, { type: 'call' }> | DraftCall;

export interface Reply {
  blocks: DraftBlock[];
  usage: Usage;
  stop: 'end' | 'length' | 'refusal' | 'overflow';
  /** What the vendor says that it charged. */
  billedUsd?: number;
  searches?: number;
  sources?: Source[];
}

export const Source = z.object({ url: z.string(), title: z.string().nullish() });
export type Source = z.infer<typeof Source>;

/** Where a reply ends in thinking, that part is no message that an API takes back. */
export const withoutLastThoughts = (blocks: Block[]) =>
  blocks.slice(0, blocks.findLastIndex(({ type }) => type !== 'opaque') + 1);

/** What a server says of a failure. Some give only text, and some give a status here when HTTP's was 200. */
const Complaint = z.union([
  z.string().transform((message) => ({ message, code: undefined })),
  // OpenRouter keeps the words of the vendor behind it apart.
  z
    .object({ message: z.string(), code: z.unknown().optional(), metadata: z.object({ raw: z.string() }) })
    .transform(({ message, code, metadata }) => ({ message: `${message}: ${metadata.raw}`, code })),
  z.object({ message: z.string(), code: z.unknown().optional() }),
]);
const SdkError = z.object({
  status: z.number().optional().catch(undefined),
  headers: z.instanceof(Headers).optional().catch(undefined),
  error: z
    .union([z.object({ error: Complaint }).transform(({ error }) => error), Complaint])
    .optional()
    .catch(undefined),
});
const ErrorStatus = z.int().min(400).max(599);

/** How vendors say that a request does not fit. */
const OVERFLOW =
  /(prompt|input) (is )?too long|prompt exceeds max length|context[ _](length|window|size|limit)|input tokens exceed|exceeded model token limit|range of input length|input token count.*exceeds|maximum prompt length|reduce the length of the messages|maximum model length|request_too_large/i;

export class ModelError extends Error {
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;
  /** Whether the same request may well succeed later. */
  readonly passing: boolean;
  readonly overflow: boolean;
  readonly outOfCredit: boolean;
  readonly aboutImages: boolean;

  /** From either SDK's error. One with no status broke off mid-stream, or never connected. */
  constructor(cause: unknown) {
    const { headers, error, status = ErrorStatus.safeParse(error?.code).data } = SdkError.parse(Object(cause));
    const code = messageOf(cause).includes(codeOf(cause) ?? '') ? undefined : codeOf(cause);
    super(
      error?.message ? `${status ?? ''} ${error.message}`.trim() : `${messageOf(cause)}${code ? ` (${code})` : ''}`,
    );
    this.status = status;
    this.retryAfterMs = waitMsOf(headers?.get('retry-after'));
    const mayPass = status === undefined || status >= 500 || [408, 409, 429].includes(status);
    this.overflow = status === 413 || (status !== 429 && OVERFLOW.test(`${this.message} ${error?.code}`));
    this.outOfCredit =
      status === 402 ||
      error?.code === 'insufficient_quota' ||
      /insufficient balance|credit balance|API usage limits|spend limit/i.test(this.message);
    this.aboutImages = status !== 429 && /image|\bvision|multi-?modal/i.test(this.message);
    this.passing = mayPass && !this.overflow && !this.outOfCredit && !this.aboutImages;
  }
}

/** The header holds seconds or a date. */
function waitMsOf(retryAfter: string | null | undefined): number | undefined {
  if (!retryAfter) return undefined;
  const waitMs = Number.isNaN(Number(retryAfter))
    ? Date.parse(retryAfter) - Date.now()
    : Number(retryAfter) * SECOND_MS;
  return waitMs > 0 ? waitMs : undefined;
}
