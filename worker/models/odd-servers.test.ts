// Servers that bend or break the protocols.
import fc from 'fast-check';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Usage } from '../../protocol/events.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { MODEL_KEY } from '../../test/fakes/model/index.ts';
import { sendJson, serveOnLoopback } from '../../test/support/loopback.ts';
import { callsIn, replyFrom, VENDORS } from '../../test/support/provider.ts';
import { ModelError } from './provider.ts';

const handlers = [];
const server = await serveOnLoopback((request, _, response) => handlers[request.url.split('/')[1]](response, request));
afterAll(server.close);

const urlOf = (handler) => `${server.url}/${handlers.push(handler) - 1}`;
const open = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const frame = (data, name = data?.type) => `${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
const framed = (events) => events.map((event) => frame(event)).join('');
const streaming = (vendor, text) =>
  replyFrom(
    vendor,
    urlOf((response) => open(response).end(text)),
  );

const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
const block = (index, content_block, delta) => [
  { type: 'content_block_start', index, content_block },
  { type: 'content_block_delta', index, delta },
];
const wholeReply = (text = 'Hi') => ({
  anthropic: [
    { type: 'message_start', message: { usage: { input_tokens: 1 } } },
    ...block(0, { type: 'text', text: '' }, { type: 'text_delta', text }),
    ...block(1, { type: 'tool_use', id: 'a', name: 'read' }, { type: 'input_json_delta', partial_json: '{}' }),
    { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 2 } },
    { type: 'message_stop' },
  ],
  responses: [
    { type: 'response.output_text.delta', output_index: 0, delta: text },
    { type: 'response.output_item.done', item: { type: 'message', content: [{ text }] } },
    { type: 'response.output_item.done', item: { type: 'function_call', call_id: 'a', name: 'read', arguments: '{}' } },
    { type: 'response.completed', response: { usage: { input_tokens: 1, output_tokens: 2 } } },
  ],
  chat: [
    chunk({ content: text }),
    chunk({ tool_calls: [{ index: 0, id: 'a', function: { name: 'read', arguments: '{}' } }] }, 'stop'),
    { choices: [], usage: { prompt_tokens: 1, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 0 } } },
  ],
});

const pathsIn = (value) =>
  Object.entries(Object(value) === value ? value : {}).flatMap(([key, item]) => [
    [key],
    ...pathsIn(item).map((path) => [key, ...path]),
  ]);

describe.each(VENDORS)('%s', (vendor) => {
  const prefix = vendor === 'anthropic' ? 'ANTHROPIC' : 'OPENAI';
  const events = wholeReply()[vendor];

  test('a stream with any one value spoilt gives a ModelError or a well-formed reply', async () => {
    const junk = fc.constantFrom(undefined, null, 5, -1, 'x', true, [], [null], {});
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...pathsIn(events)), junk, async (path, value) => {
        const spoilt = structuredClone(events);
        path.slice(0, -1).reduce((inner, key) => inner[key], spoilt)[path.at(-1)] = value;
        const text = spoilt.map((event, index) => frame(event, events[index].type)).join('');
        const reply = await streaming(vendor, text).catch((error) => error);
        if (reply instanceof ModelError) return;
        expect(Object.values(Usage.parse(reply.usage)).every((count) => count >= 0)).toBe(true);
        for (const { data, ...fields } of reply.blocks)
          for (const field of Object.values(fields)) expect(field).toMatch(/^(text|call|opaque|Hi|a|read|\{\}|x)*$/);
      }),
      { seed: 1, numRuns: 120 },
    );
  });

  test.each([
    ['before the headers', () => {}],
    ['midway', (response) => open(response).write(frame(events[0]))],
  ])('silence %s ends the reply', async (_, handler) => {
    await expect(replyFrom(vendor, urlOf(handler), {}, { silenceMs: 100 })).rejects.toMatchObject({
      message: expect.stringContaining('sent nothing'),
      passing: true,
    });
  });

  test('a reply that would fill over half of an event is refused', async () => {
    const text = framed(wholeReply('x'.repeat(LIMITS.eventBytes / 2))[vendor]);
    await expect(streaming(vendor, text)).rejects.toThrow('too long');
  });

  test('a web page in place of a stream points at the base URL', async () => {
    const url = urlOf((response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<p>Hi'));
    await expect(replyFrom(vendor, url)).rejects.toThrow('Check the base URL');
  });

  test('the key does not follow a redirect', async () => {
    const elsewhere = vi.fn((response) => response.end());
    const url = urlOf((response) => response.writeHead(307, { location: urlOf(elsewhere) }).end());
    await expect(replyFrom(vendor, url)).rejects.toMatchObject({ status: 307, passing: false });
    expect(elsewhere).not.toHaveBeenCalled();
  });

  test('errors are read in the shapes that servers give them', async () => {
    const failing = (...answer) =>
      replyFrom(
        vendor,
        urlOf((response) => sendJson(response, ...answer)),
      ).catch((error) => error);
    expect(await failing(404, { error: 'no such model' })).toHaveProperty('message', '404 no such model');
    expect(await failing(400, [{ error: { message: 'In a list' } }])).toHaveProperty('message', '400 In a list');
    expect(await failing(400, { object: 'error', message: 'On top' })).toHaveProperty('message', '400 On top');
    const relayed = { message: 'Provider returned error', metadata: { raw: 'prompt is too long' } };
    expect(await failing(400, { error: relayed })).toHaveProperty('overflow', true);
    expect(await failing(429, { error: { message: 'Pay', code: 'insufficient_quota' } })).toMatchObject({
      passing: false,
    });
    expect(await failing(503, null, { 'retry-after': '-1' })).toMatchObject({ passing: true, retryAfterMs: undefined });
    const later = await failing(503, {}, { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() });
    expect(later.retryAfterMs).toBeGreaterThan(3_000_000);
    const dropped = urlOf((response) => response.destroy());
    await expect(replyFrom(vendor, dropped)).rejects.toThrow(/^Connection[^_]*ECONNRESET\)?$/);
  });

  test('the SDK takes nothing from the environment, and prints nothing', async () => {
    const stray = urlOf((response) => response.end());
    for (const name of ['API_KEY', 'AUTH_TOKEN', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID', 'WORKSPACE_ID'])
      vi.stubEnv(`${prefix}_${name}`, 'stray');
    vi.stubEnv(`${prefix}_CUSTOM_HEADERS`, 'x-extra: stray\nx-api-key: stray');
    vi.stubEnv(`${prefix}_BASE_URL`, stray);
    vi.stubEnv(`${prefix}_LOG`, 'debug');
    const printers = ['debug', 'info', 'warn', 'error'].map((level) => vi.spyOn(console, level));
    onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());

    let headers;
    const url = urlOf((response, request) => {
      headers = JSON.stringify(request.headers);
      open(response).end('event: message_start\ndata: {not json\n\n');
    });
    await expect(replyFrom(vendor, url)).rejects.toThrow(ModelError);
    expect(headers).toContain(MODEL_KEY);
    expect(headers).not.toContain('stray');
    expect(printers.flatMap((printer) => printer.mock.calls)).toEqual([]);
    expect(process.env[`${prefix}_LOG`]).toBe('debug');
  });
});

test.concurrent.each(VENDORS)('%s: pings count as life, but not for ever', async (vendor) => {
  const url = urlOf((response) => {
    const pinging = setInterval(() => response.write(': ping\n\n'), 20);
    open(response).on('close', () => clearInterval(pinging));
  });
  await expect(replyFrom(vendor, url, { limitMs: 2200 }, { silenceMs: 2000 })).rejects.toThrow(
    'not finished after 2 s',
  );
});

describe('chat completions from other vendors', () => {
  const piece = (index, id, name, json) => ({ index, id, function: { name, arguments: json } });
  const [read, grep, start, end] = ['read', 'grep', '{"n":', '2}'];
  const _ = undefined;

  test.each([
    ['start at 1', [1, 'a', read, '{}'], [2, 'b', grep, start], [2, _, _, end]],
    ['are all 0', [0, 'a', read, '{}'], [0, 'b', grep, start], [0, _, _, end]],
    ['are missing', [_, 'a', read, '{}'], [null, 'b', grep, start], [_, '', '', end]],
    ['come only at first', [0, 'a', read, '{}'], [1, 'b', grep, start], [_, _, _, end]],
    ['interleave', [0, 'a', read, '{'], [1, 'b', grep, start], [0, _, _, '}'], [1, _, _, end]],
    ['interleave at 0', [0, 'a', read, '{'], [0, 'b', grep, start], [0, 'a', read, '}'], [0, 'b', grep, end]],
    ['share one id', [0, 'a', read, '{}'], [1, 'a', grep, start], [1, 'a', _, end]],
    ['and ids are both missing', [_, _, read, '{}'], [_, '', grep, start + end]],
  ])('calls whose indexes %s', async (_name, ...pieces) => {
    const chunks = pieces.map((each) => chunk({ tool_calls: [piece(...each)] }));
    expect(callsIn(await streaming('chat', framed([...chunks, chunk({}, 'stop')])))).toEqual([
      { name: 'read', input: {} },
      { name: 'grep', input: { n: 2 } },
    ]);
  });

  test('their finish reasons, usage and errors', async () => {
    const ending = (...chunks) => streaming('chat', framed([chunk({ content: 'Part' }, ''), ...chunks]));
    await expect(ending(chunk({}, 'network_error'))).rejects.toThrow('cut off before its end. (network_error)');
    await expect(ending({ error: { code: 402, message: 'No credit' } })).rejects.toMatchObject({ passing: false });
    expect(await ending(chunk({}, 'sensitive'))).toHaveProperty('stop', 'refusal');
    expect(await ending(chunk({}, 'model_context_window_exceeded'), chunk({}, ''))).toHaveProperty('stop', 'overflow');
    const { usage } = await ending({ choices: [{ finish_reason: 'stop', usage: { prompt_tokens: 9 } }] });
    expect(usage.inputTokens).toBe(9);
    const counts = { prompt_tokens: 9, prompt_cache_hit_tokens: 4, completion_tokens: 1, total_tokens: 16, cost: 0.5 };
    expect(await ending(chunk({}, 'stop'), { usage: counts })).toMatchObject({
      usage: { inputTokens: 5, cacheReadTokens: 4, outputTokens: 7 },
      billedUsd: 0.5,
    });
  });
});

test('Anthropic thinking with no signature is dropped, and new kinds of delta are passed over', async () => {
  const [start, ...rest] = wholeReply().anthropic;
  const unsigned = block(7, { type: 'thinking', thinking: '' }, { type: 'thinking_delta', thinking: 'Hm' });
  const cited = block(8, { type: 'text', text: 'So' }, { type: 'citations_delta' });
  const { blocks } = await streaming('anthropic', framed([start, ...unsigned, ...cited, ...rest]));
  expect(blocks.map((each) => each.text ?? each.type)).toEqual(['So', 'Hi', 'call']);
});
