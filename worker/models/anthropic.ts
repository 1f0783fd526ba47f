// Anthropic Messages: the request. The reply is read in anthropic-stream.ts.
import Anthropic from '@anthropic-ai/sdk';
import type { Block } from '../../protocol/events.ts';
import type { Message } from '../../protocol/transcript.ts';
import { ReplyReader } from './anthropic-stream.ts';
import { providerOf } from './exchange.ts';
import {
  type DraftBlock,
  type Endpoint,
  illustrated,
  type ModelRequest,
  type Picture,
  type Provider,
  withoutLastThoughts,
} from './provider.ts';

/** Thinking counts towards it. */
const OUTPUT_TOKENS = { thinking: 64_000, plain: 32_000 };
const CACHE = { type: 'ephemeral' } as const;
/** How far back from a breakpoint the API looks for a cached prefix. */
const LOOKBACK_BLOCKS = 20;
const MAX_PAUSES = 5;
const UPDATES_BETA = 'thinking-display-updates-2026-08-18';
const WEB_SEARCH = { type: 'web_search_20250305', name: 'web_search', max_uses: 5 } as const;

interface WireMessage {
  role: 'user' | 'assistant';
  content: Anthropic.ContentBlockParam[];
}

export function createProvider(endpoint: Endpoint): Provider {
  const { progressUpdates = false } = endpoint.traits;
  const defaultHeaders = progressUpdates ? { 'anthropic-beta': UPDATES_BETA } : {};
  return providerOf(
    // How long a silence may last is the operator's to say.
    (options) => new Anthropic({ ...options, defaultHeaders, streamIdleTimeout: null, openTelemetry: false }),
    endpoint,
    async (client, request, options) => {
      const body = bodyOf(endpoint, request);
      const reader = new ReplyReader(request, progressUpdates);
      // A paused reply goes on when it is sent back as it stands.
      for (let pauses = 0; pauses <= MAX_PAUSES; pauses++) {
        const soFar = reader.blocks.filter((block) => block.type !== 'text' || block.text.trim()).map(blockToWire);
        const messages =
          soFar.length > 0 ? [...body.messages, { role: 'assistant' as const, content: soFar }] : body.messages;
        const reply = await reader.read(await client.messages.create({ ...body, messages }, options));
        if (reply) return reply;
      }
      return reader.reply('length');
    },
  );
}

function bodyOf({ model, traits }: Endpoint, request: ModelRequest): Anthropic.MessageCreateParamsStreaming {
  const { system, effort, search, cacheKey } = request;
  const messages = request.messages
    .map((message) => toWire(message, request))
    .filter(({ content }) => content.length > 0);
  const tools = request.tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    input_schema: { ...inputSchema, type: 'object' as const },
  }));
  const thinking = { type: 'adaptive', ...(traits.progressUpdates && { display: 'updates' }) };
  // One breakpoint that all sessions of a repo share, and one that moves with the conversation.
  const cached = cacheKey ? { cache_control: CACHE } : {};
  return {
    model,
    max_tokens: traits.maxOutputTokens ?? OUTPUT_TOKENS[traits.adaptiveThinking ? 'thinking' : 'plain'],
    stream: true,
    ...(traits.adaptiveThinking && { thinking: thinking as Anthropic.ThinkingConfigParam }),
    ...(effort && { output_config: { effort } }),
    ...traits.body,
    ...cached,
    ...(system && { system: [{ type: 'text', text: system, ...cached }] }),
    ...((search || tools.length > 0) && { tools: search ? [WEB_SEARCH] : tools }),
    messages: withBridge(messages),
  };
}

/** After a wide batch of calls the last request's end is out of the moving breakpoint's sight, so it is marked too. */
function withBridge(messages: WireMessage[]): WireMessage[] {
  const lastEnd = messages.findLastIndex(({ role }) => role === 'assistant') - 1;
  const message = messages[lastEnd];
  const added = messages.slice(lastEnd + 1).flatMap(({ content }) => content);
  if (!message || added.length < LOOKBACK_BLOCKS) return messages;
  const marked = { ...message.content.at(-1), cache_control: CACHE } as Anthropic.ContentBlockParam;
  return messages.with(lastEnd, { ...message, content: message.content.with(-1, marked) });
}

function toWire(message: Message, request: ModelRequest): WireMessage {
  if (message.role === 'user') return { role: 'user', content: contentOf(illustrated(message, request)) };
  if (message.role === 'assistant')
    return { role: 'assistant', content: withoutLastThoughts(message.blocks).map(blockToWire) };
  return {
    role: 'user',
    content: message.results.map((result) => ({
      type: 'tool_result',
      tool_use_id: result.call.providerId,
      content: contentOf(illustrated(result, request)),
      is_error: result.isError,
    })),
  };
}

const contentOf = ({ text, pictures }: { text: string; pictures: Picture[] }) => [
  ...pictures.map(({ mediaType, base64 }) => ({
    type: 'image' as const,
    source: { type: 'base64' as const, media_type: mediaType as 'image/png', data: base64 },
  })),
  { type: 'text' as const, text: text.trim() ? text : '(no output)' },
];

function blockToWire(block: Block | DraftBlock): Anthropic.ContentBlockParam {
  if (block.type === 'text') return block;
  if (block.type === 'opaque') return block.data as unknown as Anthropic.ContentBlockParam;
  const input = 'input' in block ? block.input : JSON.parse(block.json || '{}');
  return { type: 'tool_use', id: block.providerId, name: block.name, input };
}
