// OpenAI Responses. Nothing is stored on the server: reasoning comes sealed, and goes back with each request.
import OpenAI from 'openai';
import { z } from 'zod';
import type { Block } from '../../protocol/events.ts';
import type { Message } from '../../protocol/transcript.ts';
import { CachedCounts, CUT_OFF, checked, providerOf, splitUsage, TokenCount, Typed } from './exchange.ts';
import {
  type DraftBlock,
  dataUrlOf,
  type Endpoint,
  illustrated,
  type ModelRequest,
  type Picture,
  type Provider,
  type Reply,
  Source,
  withoutLastThoughts,
} from './provider.ts';

type Item = OpenAI.Responses.ResponseInputItem;

export function createProvider(endpoint: Endpoint): Provider {
  return providerOf(
    (options) => new OpenAI(options),
    endpoint,
    async (client, request, options) =>
      collect(await client.responses.create(bodyOf(endpoint, request), options), request.onText),
  );
}

function bodyOf({ model, traits }: Endpoint, request: ModelRequest): OpenAI.Responses.ResponseCreateParamsStreaming {
  const functions = request.tools.map(({ name, description, inputSchema }) => ({
    type: 'function' as const,
    name,
    description,
    parameters: inputSchema,
    // Strict is the default here, and would make every optional field a required one.
    strict: false,
  }));
  return {
    model,
    stream: true,
    store: false,
    include: traits.efforts?.length ? ['reasoning.encrypted_content'] : undefined,
    reasoning: request.effort && { effort: request.effort },
    max_output_tokens: traits.maxOutputTokens,
    prompt_cache_key: request.cacheKey,
    ...traits.body,
    instructions: request.system,
    tools: request.search ? [{ type: 'web_search' }] : functions,
    input: request.messages.flatMap((message) => toWire(message, request)),
  };
}

function toWire(message: Message, request: ModelRequest): Item[] {
  if (message.role === 'user') return [{ role: 'user', content: contentOf(illustrated(message, request)) }];
  if (message.role === 'assistant') return withoutLastThoughts(message.blocks).flatMap(blockToWire);
  return message.results.map((result) => ({
    type: 'function_call_output',
    call_id: result.call.providerId,
    output: contentOf(illustrated(result, request)),
  }));
}

function contentOf({ text, pictures }: { text: string; pictures: Picture[] }) {
  const images = pictures.map((picture) => ({
    type: 'input_image' as const,
    image_url: dataUrlOf(picture),
    detail: 'auto' as const,
  }));
  return images.length > 0 ? [{ type: 'input_text' as const, text }, ...images] : text;
}

/** A message's `phase` is kept in a block of its own, just before its text. */
function blockToWire(block: Block, index: number, blocks: Block[]): Item[] {
  if (block.type === 'opaque') {
    // With its id, reasoning is looked up on the server, and must be followed by an item that has one too.
    const { id, ...sealed } = block.data;
    return sealed.encrypted_content ? [sealed as unknown as Item] : [];
  }
  if (block.type === 'call')
    return [
      { type: 'function_call', call_id: block.providerId, name: block.name, arguments: JSON.stringify(block.input) },
    ];
  const before = blocks[index - 1];
  return [
    { role: 'assistant', content: block.text, ...(before?.type === 'opaque' && before.data.phase ? before.data : {}) },
  ];
}

const Delta = z.object({ delta: z.string(), output_index: z.int().optional() });
const ItemDone = z.object({ item: Typed });
const Call = z.object({ call_id: z.string(), name: z.string(), arguments: z.string() });
const Words = z.object({
  phase: z.string().nullish(),
  content: z.array(
    z.object({
      text: z.string().optional(),
      refusal: z.string().optional(),
      annotations: z.array(z.unknown()).nullish(),
    }),
  ),
});
const Failure = z.object({ code: z.string().nullish(), message: z.string() });
const Failed = z.object({ response: z.object({ error: Failure }) });
const Ended = z.object({
  response: z.object({
    incomplete_details: z.object({ reason: z.string().nullish() }).nullish(),
    usage: z
      .object({ input_tokens: TokenCount, output_tokens: TokenCount, input_tokens_details: CachedCounts })
      .nullish(),
  }),
});

async function collect(stream: AsyncIterable<unknown>, onText: ModelRequest['onText']): Promise<Reply> {
  const items: Typed[] = [];
  let shownIndex: number | undefined;
  let ending: Typed | undefined;
  for await (const raw of stream) {
    const event = checked(Typed, raw);
    if (event.type === 'response.output_text.delta' || event.type === 'response.refusal.delta') {
      const { delta, output_index } = checked(Delta, event);
      onText?.(shownIndex === undefined || shownIndex === output_index ? delta : `\n\n${delta}`);
      shownIndex = output_index;
    } else if (event.type === 'response.output_item.done') items.push(checked(ItemDone, event).item);
    else if (event.type === 'response.completed' || event.type === 'response.incomplete') ending = event;
    else if (event.type === 'response.failed') throw errorOf(checked(Failed, event).response.error);
    else if (event.type === 'error') throw errorOf(checked(Failure, event));
  }
  if (!ending) throw new Error(CUT_OFF);

  const { incomplete_details, usage } = checked(Ended, ending).response;
  const unfinished = incomplete_details?.reason === 'content_filter' ? 'refusal' : 'length';
  return {
    blocks: items.flatMap(blocksOf),
    usage: splitUsage(usage?.input_tokens ?? 0, usage?.output_tokens ?? 0, usage?.input_tokens_details),
    stop: ending.type === 'response.completed' ? 'end' : unfinished,
    searches: items.filter(({ type }) => type === 'web_search_call').length,
    sources: items
      .flatMap((item) => (item.type === 'message' ? checked(Words, item).content : []))
      .flatMap(({ annotations }) => annotations ?? [])
      .flatMap((annotation) => Source.safeParse(annotation).data ?? []),
  };
}

function blocksOf(item: Typed): DraftBlock[] {
  if (item.type === 'reasoning') {
    // The API sends `status`, and refuses it as input.
    const { status, ...data } = item;
    return [{ type: 'opaque', data }];
  }
  if (item.type === 'function_call') {
    const call = checked(Call, item);
    return [{ type: 'call', providerId: call.call_id, name: call.name, json: call.arguments }];
  }
  if (item.type !== 'message') return [];
  const { phase, content } = checked(Words, item);
  const text: DraftBlock = { type: 'text', text: content.map((part) => part.text ?? part.refusal ?? '').join('') };
  return phase ? [{ type: 'opaque', data: { phase } }, text] : [text];
}

/** A failure in the stream has a code in place of a status. */
function errorOf(error: z.infer<typeof Failure>): Error {
  const code = error.code ?? '';
  const status = code === 'rate_limit_exceeded' ? 429 : /^invalid|image|policy|residency/.test(code) ? 400 : undefined;
  return Object.assign(new Error(error.message), { error, status });
}
