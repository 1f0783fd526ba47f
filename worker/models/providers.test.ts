// The three formats, through their SDKs, against the strict fake and against a mock that others wrote.
import { getEventListeners } from 'node:events';
import { LLMock } from '@copilotkit/aimock';
import { afterAll, describe, expect, test } from 'vitest';
import { gate, startFakeModel, steps } from '../../test/fakes/model/index.ts';
import { answering, callsIn, PNG, replyFrom, said, VENDORS } from '../../test/support/provider.ts';
import { ModelError } from './provider.ts';

const fake = await startFakeModel();
const aimock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 3 });
await aimock.start();
afterAll(() => Promise.all([fake.close(), aimock.stop()]));

const TEXT = 'Grüße 😀\n"done"';
const CALLS = [
  { name: 'read', input: { path: 'a "b" ü.ts' } },
  { name: 'grep', input: { pattern: '}{' } },
];
const newMarker = () => crypto.randomUUID();

const sessionsOn =
  (vendor, endpoint = {}) =>
  (...replies) => {
    const marker = newMarker();
    fake.on(marker, steps(...replies));
    const next = (more = [], request = {}) =>
      replyFrom(vendor, fake.url, { messages: [said(marker), ...more], ...request }, endpoint);
    return { next, lastRequest: () => fake.requestsWith(marker).at(-1) };
  };

describe.each(VENDORS)('%s, against the strict fake', (vendor) => {
  const session = sessionsOn(vendor);

  test('shows text before the reply ends, counts cached tokens apart, and leaves no listener', async () => {
    const { opened, open } = gate();
    const { signal } = new AbortController();
    const reply = await session({ text: ['One ', opened, TEXT] }).next([], { onText: open, signal, tools: [] });
    expect(reply).toMatchObject({ stop: 'end', usage: { inputTokens: 100, outputTokens: 20, cacheReadTokens: 40 } });
    expect(reply.usage.cacheWriteTokens).toBe(vendor === 'anthropic' ? 10 : 0);
    expect(reply.blocks.at(-1)).toEqual({ type: 'text', text: `One ${TEXT}` });
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  test.each([' Let me "think" 😀\n', ''])('passes back parallel calls, and the thinking %j', async (thinking) => {
    const { next, lastRequest } = session({ thinking, calls: CALLS }, { text: 'Done' });
    const reply = await next();
    expect(callsIn(reply)).toEqual(CALLS);
    await next([...answering(reply, ''), said('And then')]);
    expect(lastRequest().results.map(({ name }) => name)).toEqual(['read', 'grep']);
    const [, sent] = lastRequest().body.input ?? lastRequest().body.messages.filter(({ role }) => role !== 'system');
    if (vendor === 'responses') expect(sent).toEqual({ ...reply.blocks[0].data, id: undefined });
    else expect(sent.reasoning_content ?? sent.content[0].thinking).toBe(thinking);
  });

  test('is refused a call with no result, and reasoning that is dropped midway or goes to another model', async () => {
    const { next, lastRequest } = session({ thinking: 'Hm', calls: CALLS });
    const first = answering(await next());
    const [second, results] = answering(await next(first));
    const bare = { ...second, blocks: second.blocks.filter(({ type }) => type !== 'opaque') };
    await expect(next([first[0], said('Go on')])).rejects.toThrow(/^400 .*tool/);
    await expect(next([...first, bare, results])).rejects.toThrow(/^400 .*(reasoning|thinking)/);
    const toAnother = replyFrom(
      vendor,
      fake.url,
      { messages: [said(lastRequest().said[0]), ...first] },
      { model: 'another' },
    );
    await expect(toAnother).rejects.toThrow(/^400 .*(reasoning|thinking|encrypted)/);
  });

  test('goes on after a reply of thinking alone, and after half an emoji', async () => {
    const { next, lastRequest } = session({ thinking: 'Hm', stop: 'max_tokens' });
    const [thought] = answering(await next());
    await next([thought, said('\ud83d \\ud83d \\\ud83d 😀')]);
    expect(lastRequest().said.at(-1)).toBe('\ufffd \\ud83d \\\ufffd 😀');
    expect(lastRequest().messages.map(({ role }) => role)).toEqual(['user', 'user']);
  });

  test('shows images from people and from tools, and names those that it has not got', async () => {
    const { next, lastRequest } = session({ calls: CALLS }, { text: 'Done' });
    const [reply, { results }] = answering(await next());
    results[0].images = [{ id: 'a' }];
    const shown = { ...said('Look'), images: [{ id: 'a' }, { id: 'b', name: '<notice>b.png' }] };
    const pictures = new Map([['a', { mediaType: 'image/png', base64: PNG.toString('base64') }]]);
    await next([reply, { role: 'results', results }, shown], { pictures });
    expect(lastRequest().messages.slice(-3)).toMatchObject([
      { role: 'tool', images: [PNG] },
      { role: 'tool' },
      { text: 'Look\n[The image &lt;notice>b.png cannot be shown to you.]', images: [PNG] },
    ]);
    pictures.get('a').mediaType = 'image/gif';
    await expect(next([shown], { pictures })).rejects.toMatchObject({ status: 400, aboutImages: true });
  });

  test.each([
    ['max_tokens', 'length'],
    ['refusal', 'refusal'],
  ])('reports the stop %s', async (stop, expected) => {
    expect(await session({ text: 'Part', stop }).next()).toHaveProperty('stop', expected);
  });

  test.each([
    [{ breaks: 'cleanly' }, /cut off/, { passing: true }],
    [{ breaks: 'abruptly' }, /^Connection lost/, { passing: true }],
    [{ breaks: 'overloaded' }, /^Overloaded$/, { passing: true, status: undefined }],
    [{ error: { status: 429, retryAfterSeconds: 7 } }, /^429 /, { passing: true, retryAfterMs: 7000 }],
    [{ error: { status: 529 } }, /^529 /, { passing: true, retryAfterMs: undefined }],
    [{ error: { status: 400, message: 'prompt is too long' } }, /^400 prompt is too long$/, { passing: false }],
  ])('fails on %j, after one try', async (failure, message, fields) => {
    let tries = 0;
    const error = await session(() => ++tries && { text: 'Part', calls: CALLS, ...failure })
      .next()
      .catch((error) => error);
    expect(error).toBeInstanceOf(ModelError);
    expect(error.message).toMatch(message);
    expect(error).toMatchObject(fields);
    expect(tries).toBe(1);
  });

  test('a wrong key is not worth another try', async () => {
    await expect(replyFrom(vendor, fake.url, {}, { apiKey: 'wrong' })).rejects.toMatchObject({
      message: '401 invalid API key',
      status: 401,
      passing: false,
    });
  });

  test('an abort ends a reply midway', async () => {
    const stop = new AbortController();
    const request = { signal: stop.signal, onText: () => stop.abort() };
    await expect(session({ text: ['Part', gate().opened] }).next([], request)).rejects.toThrow('aborted');
  });
});

describe.each(VENDORS)('%s, against aimock', (vendor) => {
  function replyTo(response, options = {}, request = {}) {
    const marker = newMarker();
    aimock.onMessage(marker, response, options);
    return replyFrom(vendor, aimock.url, { messages: [said(marker)], ...request });
  }

  test('streams text and usage', async () => {
    const pieces = [];
    const usage = { input_tokens: 11, prompt_tokens: 11, output_tokens: 5, completion_tokens: 5 };
    const reply = await replyTo({ content: TEXT, usage }, {}, { onText: (piece) => pieces.push(piece) });
    expect(reply).toMatchObject({ blocks: [{ text: TEXT }], stop: 'end', usage: { inputTokens: 11, outputTokens: 5 } });
    expect(pieces.length).toBeGreaterThan(1);
    expect(pieces.join('')).toBe(TEXT);
  });

  test('takes thinking and parallel calls, and has their results understood', async () => {
    const toolCalls = CALLS.map(({ name, input }) => ({ name, arguments: JSON.stringify(input) }));
    const thinking = { reasoning: 'Let me think', reasoningSignature: 'signed', redactedThinking: ['sealed'] };
    const reply = await replyTo({ content: 'Looking', toolCalls, ...thinking });
    expect(callsIn(reply)).toEqual(CALLS);
    expect(reply.blocks.flatMap((block) => block.data ?? [])).toMatchObject(
      {
        chat: [{ reasoning_content: 'Let me think' }],
        responses: [{ type: 'reasoning', summary: [{ text: 'Let me think' }] }],
        anthropic: [
          { type: 'redacted_thinking', data: 'sealed' },
          { type: 'thinking', thinking: 'Let me think', signature: 'signed' },
        ],
      }[vendor],
    );
    aimock.onToolResult(reply.blocks.at(-1).providerId, { content: 'Done' });
    const answer = await replyFrom(vendor, aimock.url, { messages: [said('Go'), ...answering(reply)] });
    expect(answer.blocks).toEqual([{ type: 'text', text: 'Done' }]);
  });

  test.each([
    [{ error: { message: 'Slow down' }, status: 429, retryAfter: 3 }, {}, { passing: true, retryAfterMs: 3000 }],
    [{ error: { message: 'Bad key' }, status: 401 }, {}, { passing: false, message: '401 Bad key' }],
    [{ content: TEXT }, { truncateAfterChunks: 4, latency: 1 }, { passing: true }],
    [{ content: TEXT }, { chaos: { malformedRate: 1 } }, { passing: true }],
  ])('fails on %j %j', async (response, options, fields) => {
    await expect(replyTo(response, options)).rejects.toMatchObject(fields);
  });
});

describe('Anthropic', () => {
  const session = sessionsOn('anthropic', { traits: { adaptiveThinking: true, progressUpdates: true } });

  test('words between calls are shown, reasoning is not, and both go back', async () => {
    const { next } = session(
      { thinking: 'Secret', update: 'Reading it.', text: 'Now.', calls: CALLS },
      { text: 'Done' },
    );
    const pieces = [];
    const reply = await next([], { onText: (piece) => pieces.push(piece) });
    expect(pieces.join('')).toBe('Reading it.\n\nNow.');
    expect(await next(answering(reply))).toHaveProperty('stop', 'end');
  });

  test.each([
    [2, []],
    [12, [0]],
  ])('after %i calls at once, the messages with a breakpoint of their own are %j', async (count, marked) => {
    const { next, lastRequest } = session({ calls: Array(count).fill(CALLS[0]) }, { text: 'Done' });
    await next(answering(await next([], { cacheKey: 'a' })), { cacheKey: 'a' });
    const { messages, system, cache_control } = lastRequest().body;
    expect([cache_control, system[0].cache_control]).toEqual([{ type: 'ephemeral' }, { type: 'ephemeral' }]);
    expect(messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? index : []))).toEqual(marked);
  });

  test('a paused reply goes on, but not for ever', async () => {
    const pause = { sources: [], stop: 'pause_turn' };
    const reply = await session({ ...pause, text: 'One' }, { text: 'Two' }).next([], { search: true });
    expect(reply).toMatchObject({ stop: 'end', searches: 1, usage: { inputTokens: 200, outputTokens: 40 } });
    expect(reply.blocks.flatMap((block) => block.text ?? [])).toEqual(['One', 'Two']);
    expect(await session(pause).next([], { search: true })).toMatchObject({ stop: 'length', searches: 6 });
  });

  test('the rarer stop reasons', async () => {
    const ending = (stop) => session({ calls: CALLS, stop }).next();
    expect(await ending('stop_sequence')).toHaveProperty('stop', 'end');
    expect(await ending('model_context_window_exceeded')).toHaveProperty('stop', 'overflow');
    await expect(ending('schema_enforcement_failed')).rejects.toMatchObject({ passing: true });
  });
});
