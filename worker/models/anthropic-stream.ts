import { z } from 'zod';
import type { Usage } from '../../protocol/events.ts';
import { CUT_OFF, checked, TokenCount, Typed } from './exchange.ts';
import { type DraftBlock, type ModelRequest, type Reply, Source } from './provider.ts';

const Counts = z
  .object({
    input_tokens: TokenCount,
    output_tokens: TokenCount,
    cache_read_input_tokens: TokenCount,
    cache_creation_input_tokens: TokenCount,
    server_tool_use: z.object({ web_search_requests: TokenCount }).nullish(),
  })
  .nullish();
type Counts = NonNullable<z.infer<typeof Counts>>;

const MessageStart = z.object({ message: z.object({ usage: Counts }) });
const MessageDelta = z.object({ delta: z.object({ stop_reason: z.string().nullish() }), usage: Counts });
const BlockStart = z.object({ index: z.int(), content_block: Typed });
const BlockDelta = z.object({ index: z.int(), delta: Typed });
const ToolUse = z.object({ id: z.string(), name: z.string() });
const Text = z.string();

/** Any other reason is a proper end. */
const STOPS = new Map<string, Reply['stop']>([
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'overflow'],
  ['refusal', 'refusal'],
]);
const BROKE_OFF = ['schema_enforcement_failed', 'server_timeout'];

type Listener = Pick<ModelRequest, 'onText' | 'onThinking'>;

/** Reads one reply, which takes more than one stream if the server pauses it. */
export class ReplyReader {
  readonly blocks: DraftBlock[] = [];
  readonly #counts: Counts[] = [];
  readonly #sources: Source[] = [];
  /** The arguments of the server's own tools. */
  readonly #inputs = new Map<Record<string, unknown>, string>();
  readonly #listener: Listener;
  readonly #showsThinking: boolean;
  #lastShown: DraftBlock | undefined;

  /** With `showsThinking`, any words in a thinking block are meant for the user. */
  constructor(listener: Listener, showsThinking: boolean) {
    this.#listener = listener;
    this.#showsThinking = showsThinking;
  }

  /** Resolves with nothing if the reply is only paused. */
  async read(stream: AsyncIterable<unknown>): Promise<Reply | undefined> {
    const blocks = new Map<number, DraftBlock>();
    const counts: Counts = {};
    let stopReason: string | null | undefined;
    let whole = false;

    for await (const raw of stream) {
      const event = checked(Typed, raw);
      if (event.type === 'content_block_delta') {
        const { index, delta } = checked(BlockDelta, event);
        this.#extend(blocks.get(index), delta);
      } else if (event.type === 'content_block_start') {
        const { index, content_block } = checked(BlockStart, event);
        if (blocks.has(index)) throw new Error('The reply was malformed. It began a block twice.');
        blocks.set(index, begin(content_block));
      } else if (event.type === 'message_delta') {
        const { delta, usage } = checked(MessageDelta, event);
        update(counts, usage);
        stopReason = delta.stop_reason ?? stopReason;
      } else if (event.type === 'message_start') update(counts, checked(MessageStart, event).message.usage);
      else if (event.type === 'message_stop') whole = true;
    }
    if (!whole || !stopReason) throw new Error(CUT_OFF);
    if (BROKE_OFF.includes(stopReason)) throw new Error(`${CUT_OFF} (${stopReason})`);

    this.#counts.push(counts);
    this.blocks.push(...[...blocks.values()].filter(isSigned));
    if (stopReason !== 'pause_turn') return this.reply(STOPS.get(stopReason) ?? 'end');
    for (const [data, json] of this.#inputs) data.input = JSON.parse(json || '{}');
    return undefined;
  }

  reply(stop: Reply['stop']): Reply {
    const total = (pick: (counts: Counts) => number | null | undefined) =>
      this.#counts.reduce((sum, counts) => sum + (pick(counts) ?? 0), 0);
    const usage: Usage = {
      inputTokens: total((counts) => counts.input_tokens),
      outputTokens: total((counts) => counts.output_tokens),
      cacheReadTokens: total((counts) => counts.cache_read_input_tokens),
      cacheWriteTokens: total((counts) => counts.cache_creation_input_tokens),
    };
    const searches = total((counts) => counts.server_tool_use?.web_search_requests);
    return { blocks: this.blocks, usage, stop, searches, sources: this.#sources };
  }

  #extend(block: DraftBlock | undefined, delta: Typed): void {
    if (block?.type === 'text' && delta.type === 'text_delta') block.text += this.#show(block, delta.text);
    else if (block?.type === 'call' && delta.type === 'input_json_delta')
      block.json += checked(Text, delta.partial_json);
    else if (!block || delta.type === 'text_delta') throw new Error('The reply was malformed. A piece fits no block.');
    else if (delta.type === 'citations_delta') {
      const source = Source.safeParse(delta.citation).data;
      if (source) this.#sources.push(source);
    } else if (block.type === 'opaque') this.#extendOpaque(block, delta);
  }

  #extendOpaque(block: Extract<DraftBlock, { type: 'opaque' }>, delta: Typed): void {
    const { data } = block;
    if (delta.type === 'signature_delta') data.signature = checked(Text, delta.signature);
    else if (delta.type === 'input_json_delta')
      this.#inputs.set(data, (this.#inputs.get(data) ?? '') + checked(Text, delta.partial_json));
    else if (delta.type === 'thinking_delta') {
      const words = this.#showsThinking ? this.#show(block, delta.thinking) : checked(Text, delta.thinking);
      if (words && !this.#showsThinking) this.#listener.onThinking?.(words);
      data.thinking = `${data.thinking ?? ''}${words}`;
    }
  }

  #show(block: DraftBlock, piece: unknown): string {
    const words = checked(Text, piece);
    if (!words) return words;
    this.#listener.onText?.(this.#lastShown && this.#lastShown !== block ? `\n\n${words}` : words);
    this.#lastShown = block;
    return words;
  }
}

function begin(block: Typed): DraftBlock {
  if (block.type === 'text') return { type: 'text', text: checked(Text, block.text) };
  if (block.type !== 'tool_use') return { type: 'opaque', data: block };
  const { id, name } = checked(ToolUse, block);
  return { type: 'call', providerId: id, name, json: '' };
}

/** Thinking that was cut off has no signature, and would be refused on every later request. */
const isSigned = (block: DraftBlock) =>
  block.type !== 'opaque' || block.data.type !== 'thinking' || block.data.signature;

/** Counts are running totals, and later ones may leave fields out. */
function update(counts: Counts, reported: Counts | null | undefined): void {
  Object.assign(counts, Object.fromEntries(Object.entries(reported ?? {}).filter(([, value]) => value != null)));
}
