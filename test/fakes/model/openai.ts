// OpenAI chat completions.
import { randomUUID } from 'node:crypto';
import { checkReasoning, DIALECTS, issued } from './dialects.ts';
import { argumentsOf, halves, imagesAt, must, onlyKeys, piecesOf, type SeenMessage, TOOL_NAME } from './script.ts';

const FIELDS = [
  'model',
  'stream',
  'stream_options',
  'tools',
  'messages',
  'max_tokens',
  'max_completion_tokens',
  'reasoning_effort',
  'tool_choice',
];
const MESSAGE_FIELDS = {
  system: ['content'],
  user: ['content'],
  assistant: ['content', 'tool_calls'],
  tool: ['content', 'tool_call_id'],
};
const FINISH_REASONS = {
  max_tokens: 'length',
  refusal: 'content_filter',
  model_context_window_exceeded: 'model_context_window_exceeded',
};

const textIn = (content) =>
  Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join('\n') : (content ?? '');

export const keyOf = (headers) => headers.authorization?.replace('Bearer ', '');

export const errorBody = (status, message) => ({
  error: { message, type: status < 500 ? 'invalid_request_error' : 'server_error' },
});

export function read(body, { vendor = 'openai' }) {
  const dialect = DIALECTS[vendor];
  onlyKeys(body, [...FIELDS, ...(dialect.bodyFields ?? [])], 'body');
  must(body.model && body.messages?.length > 0, 'model and messages are required');
  must(!body.max_tokens || !/^(gpt-[5-9]|o\d)/.test(body.model), 'max_tokens is not supported with this model');
  if (body.model.startsWith('glm-5.3'))
    must([undefined, 'low', 'high', 'max'].includes(body.reasoning_effort), 'please use low, high, or max');
  must(body.tools?.length !== 0, 'tools: empty array');
  for (const tool of body.tools ?? [])
    must(tool.type === 'function' && TOOL_NAME.test(tool.function.name), 'tools: invalid function');

  const messages: SeenMessage[] = [];
  const unanswered = new Map();
  const results = new Map();
  for (const [index, message] of body.messages.entries()) {
    const where = `messages.${index}`;
    const text = textIn(message.content);
    must(message.role in MESSAGE_FIELDS, `${where}: unknown role`);
    onlyKeys(message, ['role', ...MESSAGE_FIELDS[message.role], ...(dialect.messageFields ?? [])], where);
    if (message.role === 'tool') {
      must(unanswered.has(message.tool_call_id), `${where}: a tool message must answer a preceding tool call`);
      messages.push({ role: 'tool', name: unanswered.get(message.tool_call_id), text });
      must(typeof message.content === 'string', `${where}: a tool message can hold only text`);
      results.set(message.tool_call_id, messages.at(-1));
      unanswered.delete(message.tool_call_id);
      continue;
    }
    must(unanswered.size === 0, `${where}: tool calls must be followed by a tool message for each`);
    must(
      typeof message.content === 'string' || Array.isArray(message.content) || message.tool_calls,
      `${where}: content is required`,
    );
    must(message.tool_calls?.length !== 0, `${where}: tool_calls is an empty array`);
    const calls = (message.tool_calls ?? []).map(({ id, type, function: { name, arguments: json }, ...others }) => {
      onlyKeys(others, dialect.callFields ? ['extra_content'] : [], where);
      must(id && type === 'function' && !unanswered.has(id) && TOOL_NAME.test(name), `${where}: invalid tool call`);
      unanswered.set(id, name);
      return { name, input: JSON.parse(json) };
    });
    if (message.role === 'assistant') messages.push({ role: 'assistant', text, calls });
    if (message.role !== 'user') continue;
    const images = imagesAt([message.content].flat().flatMap((part) => part.image_url?.url ?? []));
    // Tests see a result's images on the result, as with the other APIs.
    const result = results.get(text.match(/^<notice>From the result of (\S+):/)?.[1]);
    if (result) Object.assign(result, images);
    else messages.push({ role: 'user', text, ...images });
  }
  must(unanswered.size === 0, 'messages: tool calls must be followed by a tool message for each');
  checkReasoning(dialect, body);
  return { system: textIn(body.messages.find(({ role }) => role === 'system')?.content), messages };
}

export async function* stream(body, reply, { vendor = 'openai' }) {
  const dialect = DIALECTS[vendor];
  const { thinking } = reply;
  const envelope = { id: `chatcmpl-${randomUUID()}`, object: 'chat.completion.chunk', created: 0, model: body.model };
  const event = (fields) => `data: ${JSON.stringify({ ...envelope, ...fields })}\n\n`;
  const delta = (fields, finish_reason = null) => event({ choices: [{ index: 0, delta: fields, finish_reason }] });

  yield delta({ role: 'assistant', content: '' });
  for (const fields of thinking === undefined ? [] : dialect.deltas(thinking, body.model)) yield delta(fields);
  for await (const content of piecesOf(reply)) yield delta({ content });
  for (const [index, call] of (reply.calls ?? []).entries()) {
    const id = call.id ?? `call_${randomUUID()}`;
    if (!call.id) issued.set(id, { model: body.model, thinking });
    yield delta({
      tool_calls: [
        {
          index,
          id,
          ...(index === 0 && dialect.callFields?.(body.model, id)),
          type: 'function',
          function: { name: call.name, arguments: '' },
        },
      ],
    });
    for (const piece of halves(argumentsOf(call)))
      yield delta({ tool_calls: [{ index, function: { arguments: piece } }] });
  }
  if (reply.breaks === 'overloaded') yield `data: ${JSON.stringify(errorBody(503, 'Overloaded'))}\n\n`;
  if (reply.breaks) return;
  yield delta({}, FINISH_REASONS[reply.stop] ?? (reply.calls?.length ? 'tool_calls' : 'stop'));
  const prompt_tokens = (reply.inputTokens ?? 100) + 40;
  const usage = {
    prompt_tokens,
    completion_tokens: 20,
    total_tokens: prompt_tokens + 20,
    prompt_tokens_details: { cached_tokens: 40 },
  };
  if (body.stream_options?.include_usage) yield event({ choices: [], usage });
  yield 'data: [DONE]\n\n';
}
