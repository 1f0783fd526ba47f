// Anthropic Messages. Every reply begins with thinking whose signature binds all that came before it, so any change
// to the prompt, the tools or the history is refused, as the real API refuses it.
import { createHash, randomUUID } from 'node:crypto';
import { argumentsOf, halves, imagesAt, must, onlyKeys, piecesOf, type SeenMessage, TOOL_NAME } from './script.ts';

const FIELDS = [
  'model',
  'max_tokens',
  'stream',
  'system',
  'tools',
  'messages',
  'cache_control',
  'thinking',
  'output_config',
  'tool_choice',
  'metadata',
];
const BLOCK_FIELDS = {
  text: ['text', 'citations'],
  image: ['source'],
  document: ['source', 'title'],
  thinking: ['thinking', 'signature'],
  redacted_thinking: ['data'],
  tool_use: ['id', 'name', 'input'],
  server_tool_use: ['id', 'name', 'input'],
  web_search_tool_result: ['tool_use_id', 'content'],
  tool_result: ['tool_use_id', 'content', 'is_error'],
};

const blocksOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
const textIn = (content) =>
  blocksOf(content)
    .flatMap((block) => (block.type === 'text' ? [block.text] : []))
    .join('\n');
const imagesIn = (content) =>
  imagesAt(
    blocksOf(content).flatMap(({ type, source }) =>
      type === 'image' ? `data:${source.media_type};base64,${source.data}` : [],
    ),
  );
const bare = (value) => JSON.stringify(value, (key, item) => (key === 'cache_control' ? undefined : item));

/** The running hash of a conversation. Thinking is left out, because it may be dropped from the start. */
class Prefix {
  hash;

  constructor({ model, system, tools }) {
    this.hash = createHash('sha256').update(bare([model, system, tools]));
  }

  add({ role, content }) {
    this.hash.update(bare([role, blocksOf(content).filter(({ type }) => !type.endsWith('thinking'))]));
    return this;
  }

  sign(thinking) {
    return this.hash.copy().update(thinking).digest('base64');
  }
}

/** The signatures of replies that were paused, and so may end a request. */
const paused = new Set();
const resumes = ({ messages }) => paused.has(blocksOf(messages.at(-1).content)[0]?.signature);

export const keyOf = (headers) => headers['x-api-key'] ?? headers.authorization?.replace('Bearer ', '');

export const errorBody = (status, message) => {
  const type = {
    400: 'invalid_request_error',
    401: 'authentication_error',
    429: 'rate_limit_error',
    529: 'overloaded_error',
  }[status];
  return { type: 'error', error: { type: type ?? 'api_error', message } };
};

function checkThinking({ model, thinking, output_config }, headers) {
  const isOld = /^claude-\w+-4-[0-5]/.test(model);
  must(!thinking || (thinking.type === 'adaptive') !== isOld, 'thinking.type is not supported for this model');
  must(!isOld || !output_config?.effort, 'This model does not support the effort parameter');
  must(
    thinking?.display !== 'updates' || headers['anthropic-beta']?.includes('thinking-display-updates-2026-08-18'),
    'thinking.display: Input should be summarized or omitted',
  );
}

export function read(body, { headers }) {
  onlyKeys(body, FIELDS, 'body');
  must(body.model && Number.isInteger(body.max_tokens), 'model and max_tokens are required');
  must(body.messages?.[0]?.role === 'user', 'messages: the first message must use the user role');
  must(
    body.messages.at(-1).role !== 'assistant' || resumes(body),
    'This model does not support assistant message prefill',
  );
  checkThinking(body, headers);
  for (const { text } of blocksOf(body.system)) must(text, 'system: text content blocks must be non-empty');
  must(
    (JSON.stringify(body).match(/"cache_control":\{/g) ?? []).length <= 4,
    'A maximum of 4 blocks with cache_control may be provided',
  );
  for (const tool of body.tools ?? [])
    must(
      TOOL_NAME.test(tool.name) && (tool.input_schema?.type === 'object' || tool.type === 'web_search_20250305'),
      `tools: ${tool.name} is invalid`,
    );

  const messages: SeenMessage[] = [];
  const prefix = new Prefix(body);
  const names = new Map();
  let unanswered: string[] = [];
  let thought = false;
  for (const [index, message] of body.messages.entries()) {
    const where = `messages.${index}`;
    const blocks = blocksOf(message.content);
    must(blocks.length > 0, `${where}: content must not be empty`);
    for (const block of blocks) {
      must(block.type in BLOCK_FIELDS, `${where}: unknown block type ${block.type}`);
      onlyKeys(block, ['type', 'cache_control', ...BLOCK_FIELDS[block.type]], where);
      if (block.type === 'text')
        must(block.text.trim(), `${where}: text content blocks must contain non-whitespace text`);
      if (block.type === 'server_tool_use') must(block.input.query, `${where}: the search has lost its query`);
      if (block.type === 'thinking')
        must(
          block.signature === prefix.sign(block.thinking),
          `${where}: the thinking block is bound to a different conversation`,
        );
    }
    prefix.add(message);
    if (message.role === 'assistant') {
      must(!thought || blocks[0].type === 'thinking', `${where}: thinking may be removed only from the start`);
      thought = blocks[0].type === 'thinking';
    }

    const results = blocks.filter(({ type }) => type === 'tool_result');
    const answered = blocks.slice(0, results.length).map((block) => block.tool_use_id);
    must(
      String(answered.toSorted()) === String(unanswered.toSorted()),
      `${where}: each tool_use needs its tool_result first in the very next message`,
    );
    for (const { tool_use_id, content, is_error } of results) {
      must(
        !is_error || blocksOf(content).some((block) => block.text !== ''),
        `${where}: content cannot be empty if is_error is true`,
      );
      messages.push({
        role: 'tool',
        name: names.get(tool_use_id),
        text: textIn(content),
        isError: is_error,
        ...imagesIn(content),
      });
    }

    const calls = blocks.filter(({ type }) => type === 'tool_use');
    for (const { id, name, input } of calls) {
      must(/^[\w-]+$/.test(id) && !names.has(id), `${where}: tool_use ids must be unique and well formed`);
      must(typeof input === 'object' && input !== null && !Array.isArray(input), `${where}: input must be an object`);
      names.set(id, name);
    }
    unanswered = calls.map(({ id }) => id);
    const text = textIn(blocks);
    if (message.role === 'assistant')
      messages.push({ role: 'assistant', text, calls: calls.map(({ name, input }) => ({ name, input })) });
    else if (text) messages.push({ role: 'user', text, ...imagesIn(blocks) });
  }
  return { system: textIn(body.system), messages };
}

export async function* stream(body, reply) {
  const event = (type, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  let index = -1;
  const start = (content_block) => event('content_block_start', { index: ++index, content_block });
  const delta = (type, fields) => event('content_block_delta', { index, delta: { type, ...fields } });
  const stop = () => event('content_block_stop', { index });

  const usage = {
    input_tokens: reply.inputTokens ?? 100,
    output_tokens: 1,
    cache_read_input_tokens: 40,
    cache_creation_input_tokens: 10,
  };
  yield event('message_start', {
    message: {
      id: `msg_${randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model: body.model,
      content: [],
      stop_reason: null,
      usage,
    },
  });
  yield event('ping');

  const prefix = body.messages.reduce((soFar, message) => soFar.add(message), new Prefix(body));
  // When updates are shown, reasoning is not.
  const showsUpdates = body.thinking?.display === 'updates';
  const thoughts = [
    showsUpdates ? '' : (reply.thinking ?? ''),
    ...(reply.update ? [showsUpdates ? reply.update : ''] : []),
  ];
  for (const thinking of resumes(body) ? [] : thoughts) {
    const signature = prefix.sign(thinking);
    if (reply.stop === 'pause_turn') paused.add(signature);
    yield start({ type: 'thinking', thinking: '', signature: '' });
    for (const piece of thinking ? halves(thinking) : []) yield delta('thinking_delta', { thinking: piece });
    yield delta('signature_delta', { signature }) + stop();
  }

  if (reply.sources) {
    const id = `srvtoolu_${randomUUID()}`;
    const content = reply.sources.map((source) => ({ type: 'web_search_result', ...source }));
    yield start({ type: 'server_tool_use', id, name: 'web_search', input: {} });
    for (const partial_json of halves('{"query":"it"}')) yield delta('input_json_delta', { partial_json });
    yield stop() + start({ type: 'web_search_tool_result', tool_use_id: id, content }) + stop();
  }
  if (reply.text) {
    yield start({ type: 'text', text: '' });
    for (const source of reply.sources ?? [])
      yield delta('citations_delta', { citation: { type: 'web_search_result_location', ...source } });
    for await (const text of piecesOf(reply)) yield delta('text_delta', { text });
    yield stop();
  }
  for (const call of reply.calls ?? []) {
    yield start({ type: 'tool_use', id: call.id ?? `toolu_${randomUUID()}`, name: call.name, input: {} });
    for (const partial_json of halves(argumentsOf(call))) yield delta('input_json_delta', { partial_json });
    yield stop();
  }
  if (reply.breaks === 'overloaded') yield event('error', errorBody(529, 'Overloaded'));
  if (reply.breaks) return;
  const server_tool_use = { web_search_requests: reply.sources ? 1 : 0 };
  const stop_reason = reply.stop ?? (reply.calls?.length ? 'tool_use' : 'end_turn');
  yield event('message_delta', {
    delta: { stop_reason, stop_sequence: null },
    usage: { output_tokens: 20, server_tool_use },
  }) + event('message_stop');
}
