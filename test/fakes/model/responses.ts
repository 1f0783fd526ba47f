// OpenAI Responses, with nothing stored. Every reply begins with reasoning that is sealed for its model.
import { createHash, randomUUID } from 'node:crypto';
import { argumentsOf, halves, imagesAt, must, onlyKeys, piecesOf, type SeenMessage, TOOL_NAME } from './script.ts';

export { errorBody, keyOf } from './openai.ts';

const FIELDS = [
  'model',
  'stream',
  'store',
  'include',
  'reasoning',
  'max_output_tokens',
  'prompt_cache_key',
  'instructions',
  'tools',
  'input',
];
const ITEM_FIELDS = {
  message: ['role', 'content', 'phase'],
  reasoning: ['id', 'summary', 'encrypted_content'],
  function_call: ['call_id', 'name', 'arguments'],
  function_call_output: ['call_id', 'output'],
};
const INCOMPLETE = { max_tokens: 'max_output_tokens', refusal: 'content_filter' };

const seal = (model) => createHash('sha256').update(model).digest('base64');

function seenIn(content) {
  const parts = typeof content === 'string' ? [{ type: 'input_text', text: content }] : content;
  for (const { type } of parts) must(['input_text', 'input_image'].includes(type), `Invalid value: ${type}`);
  const text = parts.flatMap((part) => part.text ?? []).join('\n');
  return { text, ...imagesAt(parts.flatMap((part) => part.image_url ?? [])) };
}

export function read(body) {
  onlyKeys(body, FIELDS, 'body');
  must(body.model && body.input?.length > 0, 'model and input are required');
  must(body.store === false, 'This fake stores nothing');
  for (const tool of body.tools ?? [])
    must(tool.type === 'web_search' || (TOOL_NAME.test(tool.name) && tool.strict === false), 'tools: invalid function');

  const messages: SeenMessage[] = [];
  const unanswered = new Map();
  let reasoned = false;
  let reply;
  for (const [index, item] of body.input.entries()) {
    const where = `input[${index}]`;
    const { type = 'message' } = item;
    must(type in ITEM_FIELDS, `${where}: unknown type`);
    onlyKeys(item, ['type', ...ITEM_FIELDS[type]], where);
    if (type === 'function_call_output' || item.role === 'user') {
      must(body.input[index - 1]?.type !== 'reasoning', `${where}: reasoning was provided without its following item`);
      reply = undefined;
    } else if (!reply) {
      must(type === 'reasoning' || !reasoned, `${where} was provided without its required reasoning item`);
      reply = { role: 'assistant', text: '', calls: [] };
      messages.push(reply);
    }

    if (type === 'reasoning') {
      must(!item.id || body.input[index + 1]?.id, `${where}: reasoning was provided without its following item`);
      must(item.encrypted_content === seal(body.model), 'The encrypted content could not be verified');
      reasoned = true;
    } else if (type === 'function_call') {
      must(item.call_id && !unanswered.has(item.call_id) && TOOL_NAME.test(item.name), `${where}: invalid call`);
      unanswered.set(item.call_id, item.name);
      reply.calls.push({ name: item.name, input: JSON.parse(item.arguments) });
    } else if (type === 'function_call_output') {
      must(unanswered.has(item.call_id), `No tool call found for function call output with call_id ${item.call_id}`);
      messages.push({ role: 'tool', name: unanswered.get(item.call_id), ...seenIn(item.output) });
      unanswered.delete(item.call_id);
    } else if (item.role === 'assistant') {
      must(item.phase || !reasoned, `${where}: the phase was dropped`);
      reply.text += item.content;
    } else {
      must(unanswered.size === 0, `${where}: No tool output found for function call`);
      messages.push({ role: 'user', ...seenIn(item.content) });
    }
  }
  must(unanswered.size === 0, 'No tool output found for function call');
  return { system: body.instructions ?? '', messages };
}

export async function* stream(body, reply) {
  const event = (type, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  const status = INCOMPLETE[reply.stop] ? 'incomplete' : 'completed';
  let output_index = -1;
  const added = (item) => event('response.output_item.added', { output_index: ++output_index, item });
  const done = (item) => event('response.output_item.done', { output_index, item: { ...item, status } });

  yield event('response.created', { response: { id: `resp_${randomUUID()}`, status: 'in_progress', output: [] } });
  const reasoning = { type: 'reasoning', id: `rs_${randomUUID()}`, summary: [] };
  yield added({ ...reasoning, encrypted_content: 'unfinished' });
  yield done({ ...reasoning, encrypted_content: seal(body.model) });
  if (reply.sources) {
    const search = { type: 'web_search_call', id: `ws_${randomUUID()}` };
    yield added(search) + done(search);
  }
  if (reply.text) {
    const phase = reply.calls?.length ? 'commentary' : 'final_answer';
    const message = { type: 'message', id: `msg_${randomUUID()}`, role: 'assistant', phase };
    const annotations = (reply.sources ?? []).map((source) => ({ type: 'url_citation', ...source }));
    let text = '';
    yield added({ ...message, content: [] });
    for await (const delta of piecesOf(reply)) {
      text += delta;
      yield event('response.output_text.delta', { output_index, content_index: 0, delta });
    }
    yield done({ ...message, content: [{ type: 'output_text', text, annotations }] });
  }
  for (const call of reply.calls ?? []) {
    const item = {
      type: 'function_call',
      id: `fc_${randomUUID()}`,
      call_id: call.id ?? `call_${randomUUID()}`,
      name: call.name,
    };
    yield added({ ...item, arguments: '' });
    for (const delta of halves(argumentsOf(call)))
      yield event('response.function_call_arguments.delta', { output_index, delta });
    yield done({ ...item, arguments: argumentsOf(call) });
  }
  if (reply.breaks === 'overloaded')
    yield event('response.failed', {
      response: { status: 'failed', error: { code: 'server_error', message: 'Overloaded' } },
    });
  if (reply.breaks) return;
  const usage = {
    input_tokens: (reply.inputTokens ?? 100) + 40,
    output_tokens: 20,
    input_tokens_details: { cached_tokens: 40 },
  };
  const incomplete_details = status === 'incomplete' ? { reason: INCOMPLETE[reply.stop] } : null;
  yield event(`response.${status}`, { response: { status, incomplete_details, usage } });
}
