import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { listeningAdapter, liveWith, threadOn } from '../../test/fakes/slack/adapter.ts';
import { extended } from '../../test/fakes/slack/streams.ts';
import { until } from '../../test/support/until.ts';
import { StreamContent } from './live.ts';

async function setUp(features = {}) {
  const world = await listeningAdapter({ rateLimits: true });
  Object.assign(world.slack.features, features);
  const chat = threadOn(world);
  const finish = (markdown = 'Done') => chat.send({ kind: 'answer', markdown }, { preview: chat.slot });
  return { ...world, chat, finish, methods: () => chat.calls().map(({ method }) => method) };
}

describe('the sign that a message was taken', () => {
  test('is Slack’s agent status, which does not hold up the first words, and ends with the turn', async () => {
    const { slack, chat, finish } = await setUp();
    const release = slack.holdMethod('agents.sessions.setStatus');
    expect(await chat.preview('')).toMatchObject({ shown: true, waitMs: 0 });
    await chat.preview('First');
    expect(chat.texts()).toEqual(['First']);
    release();
    await until(() => chat.status() === 'processing');
    await finish();
    expect(chat.status()).toBe('active');
  });

  test('comes down after a restart too', async () => {
    const { chat, finish } = await setUp();
    await chat.preview('');
    await until(() => chat.status() === 'processing');
    chat.restart();
    await finish();
    expect([chat.status(), ...chat.texts()]).toEqual(['active', 'Done']);
  });

  test('is a message where that feature is off, and Slack is asked only once', async () => {
    const world = await setUp({ agentStatus: false });
    await until(async () => (await world.chat.preview('')) && world.chat.texts()[0]?.includes('Thinking'));
    const next = threadOn(world);
    expect(await next.preview('')).toMatchObject({ shown: true, waitMs: 0 });
    await next.preview('First');
    expect(next.history()).toEqual([expect.stringContaining('Thinking'), expect.stringContaining('First')]);
    expect(world.slack.callsTo('agents.sessions.setStatus')).toHaveLength(1);
  });
});

test.each([true, false])(
  'one message holds the whole status, and then the answer, with streams %s',
  async (streams) => {
    const { chat, finish } = await setUp({ streams });
    const todos = (...statuses) => statuses.map((status, index) => ({ text: `Part ${index}`, status }));
    const startedAtMs = Date.now() - 130_000;
    await chat.preview('On it.', { todos: todos('doing', 'pending'), activity: 'Reading a.ts', startedAtMs });
    await chat.preview('Next.', {
      todos: todos('done', 'doing'),
      steps: ['Read a.ts'],
      activity: 'Running tests',
      startedAtMs,
    });
    const [status, ...others] = chat.messages();
    expect(status.text).toMatch(/Next\.\n+✓ Part 0\n▸ Part 1\n/);
    for (const words of ['Read a.ts', 'Running tests']) expect(status.text).toContain(words);
    expect(status).toMatchObject({ footer: 'Working · 2 min', buttons: [{ label: 'Stop', action: 'stop:ses_1:1' }] });
    expect([Boolean(status.streaming), others]).toEqual([streams, []]);
    await finish('**done-42**');
    expect(chat.messages()).toEqual([
      expect.objectContaining({ id: status.id, text: 'done-42', buttons: [], footer: undefined }),
    ]);
  },
);

test.each([true, false])('a preview whose note cannot be saved is taken down, with streams %s', async (streams) => {
  const { chat } = await setUp({ streams });
  const { save } = chat.slot;
  chat.slot.save = (note) =>
    note.includes('"ts"') ? Promise.reject(new Error('taken over')) : save.call(chat.slot, note);
  await expect(chat.preview('First')).rejects.toThrow('taken over');
  expect([chat.history().length, chat.texts()]).toEqual([1, []]);
});

describe('a stream', () => {
  async function expectNewMessage({ chat, finish }, first, text) {
    await chat.preview(text);
    expect(chat.messages()).toMatchObject([{ text, streaming: true }]);
    expect(chat.messages()[0].id).not.toBe(first.id);
    await until(() => chat.status() === 'processing');
    await finish();
    expect(chat.texts()).toEqual(['Done']);
  }

  test.each([
    ['Slack has ended it', ({ slack }) => slack.advance(310_000)],
    [
      'Slack finds it too long',
      ({ slack }) => slack.failMethod('chat.appendStream', { kind: 'refused', error: 'msg_too_long' }),
    ],
    ['the gateway has restarted', ({ chat }) => chat.restart()],
  ])('goes on in a new message, with nothing missing, when %s', async (_, meanwhile) => {
    const world = await setUp();
    await world.chat.preview('One');
    const [first] = world.chat.messages();
    meanwhile(world);
    await expectNewMessage(world, first, 'One two');
  });

  test('is replaced before its time is up', async () => {
    const world = await setUp();
    await world.chat.preview('One');
    const [first] = world.chat.messages();
    vi.setSystemTime(Date.now() + 245_000);
    onTestFinished(() => vi.useRealTimers());
    await expectNewMessage(world, first, 'One two');
    expect(world.chat.calls().filter(({ ok }) => !ok)).toEqual([]);
  });

  test('is replaced before it is full, and always shows the newest words', async () => {
    const { chat, methods } = await setUp();
    let text = '';
    for (let line = 0; line < 12; line++) {
      text += `${'語'.repeat(600)} line ${line}\n`;
      await chat.preview(text);
      expect(chat.texts()).toEqual([expect.stringContaining(`line ${line}`)]);
    }
    expect(methods().filter((method) => method === 'chat.startStream').length).toBeGreaterThan(1);
  });

  test.each([
    [
      'the channel refuses one',
      ({ slack }) => slack.failMethod('chat.startStream', { kind: 'refused', error: 'channel_type_not_supported' }),
    ],
    ['its tier is spent', (world) => Promise.all(Array.from({ length: 20 }, () => threadOn(world).preview('Busy')))],
  ])('gives way to an edited post when %s', async (_, before) => {
    const world = await setUp();
    await before(world);
    for (const text of ['One', 'One two']) await world.chat.preview(text);
    expect(world.chat.messages()).toMatchObject([{ text: 'One two', edited: true }]);
  });

  test('holds every word, and nothing that could ping or unfurl, however the text is cut', () => {
    const pieces = [
      '<',
      '!channel>',
      '@',
      'U1>',
      'here',
      '&',
      'lt;',
      'https',
      ':',
      '//',
      'example',
      '.',
      'com',
      '[a]',
      '(b)',
      ' ',
      '\n',
      '👩‍💻',
    ];
    const cuts = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1 });
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { minLength: 1, size: 'medium' }), cuts, (parts, sizes) => {
        const whole = parts.join('');
        const content = new StreamContent();
        let stream;
        for (let end = 0, step = 0; end < whole.length; step++) {
          end += sizes[step % sizes.length];
          const live = liveWith({ text: whole.slice(0, end), activity: whole.slice(0, 30).toWellFormed() });
          const chunks = JSON.stringify(stream ? content.advance(live) : content.open(live));
          stream = extended(stream ?? {}, { chunks }, expect.unreachable);
        }
        expect(stream.text.replaceAll('\u2060', '')).toBe(whole);
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});
