// Chat completions, as OpenAI and the many servers that imitate it speak them.
import OpenAI from 'openai';
import { z } from 'zod';
import { type Block, callsOf, textOf, type Usage } from '../../protocol/events.ts';
import type { Message } from '../../protocol/transcript.ts';
import { type KeptReasoning, Reasoning, ReasoningDelta } from './chat-reasoning.ts';
import { CachedCounts, CUT_OFF, checked, providerOf, splitUsage, TokenCount } from './exchange.ts';
import {
  type DraftBlock,
  type DraftCall,
  dataUrlOf,
  type Endpoint,
  illustrated,
  type ModelRequest,
  type Picture,
  type Provider,
  type Reply,
} from './provider.ts';

export function createProvider(endpoint: Endpoint): Provider {
  return providerOf(
    (options) => new OpenAI(options),
    endpoint,
    async (client, request, options) =>
      collect(await client.chat.completions.create(bodyOf(endpoint, request), options), request),
  );
}

function bodyOf(endpoint: Endpoint, request: ModelRequest): OpenAI.ChatCompletionCreateParamsStreaming {
  const { model, traits, nestedEffort, asksToCache } = endpoint;
  const { system, tools, messages, effort, cacheKey } = request;
  const functions = tools.map(({ name, description, inputSchema }) => ({
    type: 'function' as const,
    function: { name, description, parameters: inputSchema },
  }));
  return {
    model,
    stream: true,
    stream_options: { include_usage: true },
    [traits.limitField ?? 'max_tokens']: traits.maxOutputTokens,
    ...(effort && (nestedEffort ? { reasoning: { effort } } : { reasoning_effort: effort })),
    ...(asksToCache && cacheKey && model.includes('claude') && { cache_control: { type: 'ephemeral' } }),
    ...traits.body,
    ...(functions.length > 0 && { tools: functions }),
    messages: [
      { role: 'system', content: system },
      ...messages.flatMap((message) => toWire(message, request, endpoint)),
    ],
  };
}

function toWire(message: Message, request: ModelRequest, endpoint: Endpoint): OpenAI.ChatCompletionMessageParam[] {
  if (message.role === 'user') return [userMessage(illustrated(message, request))];
  if (message.role === 'assistant') return assistantToWire(message.blocks, endpoint);
  const results = message.results.map((result) => ({ id: result.call.providerId, ...illustrated(result, request) }));
  return [
    ...results.map(({ id, text }) => ({ role: 'tool' as const, tool_call_id: id, content: text })),
    // A tool's message can hold only text.
    ...results
      .filter(({ pictures }) => pictures.length > 0)
      .map(({ id, pictures }) => userMessage({ text: `<notice>From the result of ${id}:</notice>`, pictures })),
  ];
}

function userMessage({ text, pictures }: { text: string; pictures: Picture[] }): OpenAI.ChatCompletionUserMessageParam {
  const images = pictures.map((picture) => ({ type: 'image_url' as const, image_url: { url: dataUrlOf(picture) } }));
  return { role: 'user', content: images.length > 0 ? [{ type: 'text', text }, ...images] : text };
}

function assistantToWire(
  blocks: Block[],
  { blankReasoning, unsignedCall }: Endpoint,
): OpenAI.ChatCompletionMessageParam[] {
  const kept: KeptReasoning = blocks.find((block) => block.type === 'opaque')?.data ?? {};
  const { inline, callExtras = [unsignedCall], ...fields } = kept;
  const text = textOf(blocks);
  const calls = callsOf(blocks).map(({ providerId, name, input }, index) => ({
    id: providerId,
    type: 'function' as const,
    function: { name, arguments: JSON.stringify(input) },
    extra_content: callExtras[index] ?? undefined,
  }));
  // Several vendors refuse a message that says nothing.
  if (!text && calls.length === 0) return [];
  const reasoning = {
    ...fields,
    reasoning_content: fields.reasoning_content || (blankReasoning ?? fields.reasoning_content),
  };
  const content = inline ? `${inline}\n\n${text}` : text;
  return [{ role: 'assistant', content, ...(calls.length > 0 && { tool_calls: calls }), ...reasoning }];
}

const Text = z.string().nullish();
const Counts = z
  .object({
    prompt_tokens: TokenCount,
    completion_tokens: TokenCount,
    total_tokens: TokenCount,
    prompt_tokens_details: CachedCounts,
    // DeepSeek's name and Kimi's.
    prompt_cache_hit_tokens: TokenCount,
    cached_tokens: TokenCount,
    /** OpenRouter's, in dollars. Others use the name for other things. */
    cost: z.number().nonnegative().optional().catch(undefined),
  })
  .nullish();
const CallDelta = z.object({
  index: z
    .int()
    .nullish()
    .transform((index) => index ?? undefined),
  id: Text,
  function: z.object({ name: Text, arguments: Text }).nullish(),
  extra_content: z.unknown().optional(),
});
const Delta = ReasoningDelta.extend({
  content: Text,
  refusal: Text,
  tool_calls: z.array(CallDelta).nullish(),
});
const Chunk = z.object({
  choices: z.array(z.object({ delta: Delta.nullish(), finish_reason: Text, usage: Counts })).nullish(),
  usage: Counts,
});

/** Finish reasons, with those that other vendors add. Any other is a proper end. */
const STOPS = new Map<string, Reply['stop']>([
  ['length', 'length'],
  ['repetition_truncation', 'length'],
  ['model_context_window_exceeded', 'overflow'],
  ['content_filter', 'refusal'],
  ['sensitive', 'refusal'],
]);
const BROKE_OFF = ['error', 'aborted', 'network_error', 'insufficient_system_resource'];

interface IndexedCall {
  index: number | undefined;
  call: DraftCall;
  extra?: unknown;
}

async function collect(stream: AsyncIterable<unknown>, { onText, onThinking }: ModelRequest): Promise<Reply> {
  const calls: IndexedCall[] = [];
  let text = '';
  const reasoning = new Reasoning();
  let finishReason: string | undefined;
  let usage: z.infer<typeof Counts>;

  for await (const raw of stream) {
    const chunk = checked(Chunk, raw);
    const choice = chunk.choices?.[0];
    const delta = choice?.delta ?? {};
    usage = chunk.usage ?? choice?.usage ?? usage;
    finishReason = choice?.finish_reason || finishReason;
    reasoning.add(delta);
    const thought = delta.reasoning_content || delta.reasoning;
    if (thought) onThinking?.(thought);
    const words = reasoning.sift(delta.content || delta.refusal || '');
    if (words) {
      text += words;
      onText?.(words);
    }
    for (const piece of delta.tool_calls ?? []) extendCalls(calls, piece);
  }
  if (!finishReason) throw new Error(CUT_OFF);
  if (BROKE_OFF.includes(finishReason)) throw new Error(`${CUT_OFF} (${finishReason})`);
  const data = reasoning.kept(calls.map(({ extra }) => extra ?? null));
  const thinking: DraftBlock[] = data ? [{ type: 'opaque', data: { ...data } }] : [];
  return {
    blocks: [...thinking, { type: 'text', text: text + reasoning.release() }, ...calls.map(({ call }) => call)],
    usage: usageOf(usage),
    billedUsd: usage?.cost,
    stop: STOPS.get(finishReason) ?? 'end',
  };
}

/** Servers omit or repeat both `index` and `id`, so a piece goes on the latest call that it does not contradict. */
function extendCalls(calls: IndexedCall[], piece: z.infer<typeof CallDelta>): void {
  const { index, id, function: part } = piece;
  const agrees = (earlier: IndexedCall) =>
    (index === undefined || earlier.index === undefined || index === earlier.index) &&
    (!id || id === earlier.call.providerId);
  let entry = calls.findLast(agrees);
  const beginsAnew = part?.name && part.arguments?.startsWith('{') && entry?.call.json.endsWith('}');
  if (!entry || beginsAnew) {
    entry = { index, call: { type: 'call', providerId: id ?? '', name: '', json: '' } };
    calls.push(entry);
  }
  entry.call.name ||= part?.name ?? '';
  entry.call.json += part?.arguments ?? '';
  entry.extra ??= piece.extra_content;
}

function usageOf(usage: z.infer<typeof Counts>): Usage {
  const inputTokens = usage?.prompt_tokens ?? 0;
  // Gemini counts its thinking only in the total.
  const outputTokens = Math.max(usage?.completion_tokens ?? 0, (usage?.total_tokens ?? 0) - inputTokens);
  const cached = usage?.prompt_tokens_details ?? {
    cached_tokens: usage?.prompt_cache_hit_tokens ?? usage?.cached_tokens,
  };
  return splitUsage(inputTokens, outputTokens, cached);
}
