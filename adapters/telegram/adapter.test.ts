import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { addressOf } from '../../protocol/ids.ts';
import { codeBlock } from '../../protocol/markdown.ts';
import { emptySlot, liveOf, StubHost } from '../../test/contract/stub-host.ts';
import { startFakeTelegram } from '../../test/fakes/telegram/index.ts';
import { sendJson, serveOnLoopback } from '../../test/support/loopback.ts';
import { withoutSpace } from '../../test/support/markdown.ts';
import { until } from '../../test/support/until.ts';
import { TelegramAdapter } from './adapter.ts';
import { TelegramConfig } from './config.ts';
import { LISTEN_TIMING } from './health.ts';

const ANSWER = { kind: 'answer', markdown: 'Done.' };
const IMPATIENT = { holdSeconds: 1, graceMs: 500 };

/** A fake, an adapter and a DM, for one test. */
async function setUp({ onTestFinished }, { timing = LISTEN_TIMING, config = {}, webhook = false } = {}) {
  const fake = await startFakeTelegram({ webhook });
  const host = new StubHost();
  const create = (more = {}) =>
    new TelegramAdapter({ ...fake.config, apiRoot: `${fake.config.apiRoot}/`, ...config, ...more }, host, timing);
  const adapter = create();
  const chat = fake.open(fake.person(1));
  const stops = [];
  onTestFinished(async () => {
    await Promise.all(stops.map((stop) => stop()));
    await fake.close();
  });

  return {
    fake,
    host,
    adapter,
    chat,
    create,
    async listen(listener = adapter) {
      stops.push(await host.run(listener, fake));
      return stops.at(-1);
    },
    async send(message, { to = chat, preview = undefined } = {}) {
      for (const part of adapter.render(message)) await adapter.send(addressOf(to.id), part, { preview });
    },
    /** Offers a preview as the outbox does, until it is shown. */
    async show(to, slot, fields = {}) {
      return until(async () => {
        const pace = await adapter.preview(addressOf(to.id), liveOf(fields), slot);
        return pace.shown && pace;
      });
    },
    problem: (pattern: RegExp) => until(() => pattern.test(adapter.problem() ?? ''), `the problem ${pattern}`),
    healthy: () => until(() => adapter.problem() === undefined),
    heard: () => host.offered(chat.id).map(({ text, action }) => text ?? action),
  };
}

describe.concurrent('receiving', () => {
  test('health is good only once Telegram has answered, and the log names the bot', async (context) => {
    const { adapter, host, listen, healthy } = await setUp(context);
    expect(adapter.problem()).toBeUndefined();
    await listen();
    expect(adapter.problem()).toMatch(/connecting/);
    await healthy();
    await until(() => host.logged.join().includes('as @patchbay_test_bot'));
  });

  test('polling does not wait to learn the name or set the menu', async (context) => {
    const { fake, host, chat, listen, heard } = await setUp(context);
    fake.hanging.add('getMe').add('setMyCommands');
    const arrival = chat.say('hello');
    await listen();
    await until(() => arrival.acknowledged);
    expect(heard()).toEqual(['hello']);
    expect(host.logged).toEqual([]);
  });

  test('a poll that hangs shows in health and is made again, and the update comes once', async (context) => {
    const { fake, chat, listen, problem, healthy, heard } = await setUp(context, { timing: IMPATIENT });
    await listen();
    await healthy();
    fake.updates.deaf = true;
    await problem(/stalled/);
    const arrival = chat.say('anyone?');
    fake.updates.deaf = false;
    await until(() => arrival.acknowledged);
    await healthy();
    expect(heard()).toEqual(['anyone?']);
  });

  test('a commit that hangs or fails shows in health', async (context) => {
    const { host, chat, listen, problem, healthy } = await setUp(context, { timing: IMPATIENT });
    let fail;
    host.beforeNextCommit(chat.id, () => new Promise((_, reject) => (fail = reject)));
    chat.say('hello');
    await listen();
    await problem(/database is slow/);
    fail(new Error('disk full'));
    await until(() => host.logged.join().includes('cannot be stored: disk full'));
    await healthy();
  });

  test('a rival poller shows in health until it has gone', async (context) => {
    const { fake, adapter, chat, create, listen, problem, healthy } = await setUp(context);
    const stop = await listen();
    await until(() => fake.updates.polls.length === 2);
    const stopRival = await listen(create());
    await problem(/another program is polling/);
    await stopRival();
    const arrival = chat.say('a poll that succeeds');
    await until(() => arrival.acknowledged);
    expect(adapter.problem()).toMatch(/another program/);
    await stop();
    await healthy();
  });

  test('health recovers by itself once a webhook or a rival has gone', async (context) => {
    const { fake, host, create, listen, problem, healthy } = await setUp(context, { timing: IMPATIENT });
    fake.updates.webhookUrl = 'https://example.com/hook';
    await listen();
    await problem(/deleteWebhook/);
    fake.updates.webhookUrl = undefined;
    await healthy();
    const stopRival = await listen(create());
    await until(() => host.logged.join().includes('another program'));
    await stopRival();
    await healthy();
  });

  test('taps arrive though the last user of the token asked only for messages', async (context) => {
    const { fake, host, chat, listen, send, heard } = await setUp(context);
    fake.updates.allowed = ['message'];
    const hello = chat.say('hello');
    await listen();
    await until(() => hello.acknowledged);
    await send({ kind: 'card', markdown: 'Run it?', buttons: [{ label: 'Allow', action: 'yes' }] });

    const taken = chat.click(chat.messages()[0], 'Allow');
    expect(await until(() => taken.answer)).toEqual({});
    host.beforeNextCommit(chat.id, () => ({ outcome: 'refused', privately: 'No. '.repeat(100) }));
    const refused = chat.click(chat.messages()[0], 'Allow');
    expect(await until(() => refused.answer)).toEqual({ text: `${'No. '.repeat(49)}No.…`, show_alert: true });
    expect(heard()).toEqual(['hello', 'yes', 'yes']);
    expect(fake.violations).toEqual([]);
  });

  test('a formatted paste with no text is heard', async (context) => {
    const { chat, listen, heard } = await setUp(context);
    const paste = chat.post({ rich_message: { blocks: [{ type: 'paragraph', text: 'fix this' }] } });
    await listen();
    await until(() => paste.acknowledged);
    expect(heard()).toEqual(['fix this']);
  });

  test('updates that are not for us are confirmed, and ids may start again lower', async (context) => {
    const { fake, chat, listen, heard } = await setUp(context, { timing: IMPATIENT });
    const odd = fake.updates.add('message', { nonsense: true });
    await listen();
    await until(() => odd.acknowledged && fake.updates.polls.at(-1).offset === undefined);
    fake.updates.nextId = 3;
    const arrival = chat.say('a week later');
    await until(() => arrival.acknowledged);
    expect(heard()).toEqual(['a week later']);
  });
});

describe.concurrent('sending', () => {
  test.for(['answer', 'notice', 'error'])('a long %s with an emoji at the limit is whole', async (kind, context) => {
    const { fake, chat, send } = await setUp(context);
    const words = `${'a'.repeat(4093)}👩‍👩‍👧${'b'.repeat(2800)}`;
    const code = Array.from({ length: 250 }, (_, index) => `  call(${index}, '<&>');`).join('\n');
    chat.say('hello');
    await send({ kind, markdown: `${words}\n\n${codeBlock(code, 'ts')}` });

    const shown = chat.messages();
    expect(shown[1].text.startsWith('👩‍👩‍👧b')).toBe(true);
    expect(withoutSpace(shown.map(({ text }) => text).join(''))).toBe(withoutSpace(words + code));
    expect(shown.flatMap(({ codeBlocks }) => codeBlocks).join('\n')).toBe(code);
    expect(fake.violations).toEqual([]);
  });

  test('when its styles are refused, a message still arrives and still pings nobody', async (context) => {
    const { fake, adapter, chat } = await setUp(context);
    chat.say('hello');
    const [part] = adapter.render({ kind: 'answer', markdown: '**Ask** @someone or [@other](https://example.com)' });
    part.entities.at(-1).url = 'not an address';
    await adapter.send(addressOf(chat.id), part, {});
    expect(chat.messages()).toMatchObject([{ text: 'Ask @someone or @other' }]);
    expect(fake.violations).toEqual([expect.stringContaining('Wrong HTTP URL')]);
  });

  test('previews leave part of the bot’s rate to finals', async (context) => {
    const { adapter, chat } = await setUp(context);
    chat.say('hello');
    const offer = () => adapter.preview(addressOf(chat.topic().id), liveOf({ text: 'so far' }), emptySlot());
    const paces = await Promise.all(Array.from({ length: 30 }, offer));
    expect(paces.filter(({ shown }) => shown).length).toBeLessThan(30);
    expect(paces[0].shown).toBe(true);
  });

  test('a picture goes as a photo, unless it is too big for one', async (context) => {
    const { fake, host, chat, send } = await setUp(context);
    chat.say('hello');
    const png = (bytes) => Buffer.concat([Buffer.from('89504e47', 'hex')], bytes);
    for (const bytes of [100, 11_000_000])
      await send({ kind: 'answer', markdown: '', file: host.addFile('a;\r\n.png', 'image/png', png(bytes)) });
    expect(chat.calls().map(({ method }) => method)).toEqual(['sendPhoto', 'sendDocument']);
    expect(chat.messages()[0].file.name).toBe('a___.png');
    expect(fake.violations).toEqual([]);
  });

  test('a 429 silences every topic of its chat', async (context) => {
    const { adapter, chat, send } = await setUp(context);
    const topic = chat.topic();
    chat.say('hello');
    chat.fail({ kind: 'limited', retryAfterSeconds: 35, times: 1 });
    await expect(send(ANSWER)).rejects.toMatchObject({ failure: { kind: 'limited', retryAfterMs: 35_000 } });
    await expect(send(ANSWER, { to: topic })).rejects.toMatchObject({ failure: { kind: 'limited' } });
    expect(await adapter.preview(addressOf(topic.id), liveOf(), emptySlot())).toMatchObject({ shown: false });
    expect(topic.calls()).toEqual([]);
  });

  test.for(['block', 'delete'])('after a person’s %s, sends are refused and previews stop', async (action, context) => {
    const { adapter, chat, send, show } = await setUp(context);
    const topic = chat.topic();
    topic.say('hello');
    topic[action]();
    await expect(show(topic, emptySlot())).rejects.toMatchObject({ failure: { kind: 'refused' } });
    expect(await adapter.preview(addressOf(topic.id), liveOf(), emptySlot())).toMatchObject({ shown: false });
    await expect(send(ANSWER, { to: topic })).rejects.toMatchObject({ failure: { kind: 'refused' } });
    expect(topic.calls()).toHaveLength(2);
    expect(chat.messages()).toEqual([]);
  });

  test('a send that finds its group moved says where to, and an old card is not mistaken there', async (context) => {
    const { fake, host, adapter, send } = await setUp(context);
    const group = fake.group(fake.person(1), { type: 'group' });
    const [card] = adapter.render({ kind: 'card', markdown: 'Run it?' });
    const ref = await adapter.send(addressOf(group.id), card, {});
    const moved = group.migrate({ silently: true });
    await expect(send(ANSWER, { to: group })).rejects.toMatchObject({ failure: { kind: 'limited', retryAfterMs: 0 } });
    expect(host.moves).toEqual([[addressOf(group.id), addressOf(moved.id)]]);
    await send(ANSWER, { to: moved });
    await adapter.edit(addressOf(moved.id), ref, card);
    expect(moved.messages().map(({ text }) => text)).toEqual(['Done.', 'Run it?']);
  });
});

describe.concurrent('previews', () => {
  const methodsIn = (chat) => chat.calls().map(({ method }) => method);

  test.for(['DM', 'group'])(
    'in a %s, neither the first sign nor a status holds up the first words',
    async (kind, context) => {
      const { fake, adapter, chat: dm } = await setUp(context);
      const chat = kind === 'DM' ? dm : fake.group(fake.person(1));
      chat.say('hello');
      const slot = emptySlot();
      const offer = (fields) => adapter.preview(addressOf(chat.id), liveOf(fields), slot);
      expect(await offer({})).toMatchObject({ shown: true, waitMs: 0 });
      expect(methodsIn(chat)).toEqual([kind === 'DM' ? 'sendMessageDraft' : 'sendChatAction']);
      expect(await offer({ activity: 'Cloning' })).toMatchObject({ shown: true, waitMs: 0 });
      expect(await offer({ text: 'First' })).toMatchObject({ shown: true });
      expect(chat.history().at(-1)).toBe('First');
    },
  );

  test.for(['the person', 'the bot'])(
    'a draft’s stop counts, with a string id and the chat of %s',
    async (whose, context) => {
      const { fake, host, chat, listen, show } = await setUp(context);
      chat.say('hello');
      await listen();
      await show(chat, emptySlot(), { text: 'One' });
      const { id: turnTag } = chat.draft();
      const chatId = whose === 'the bot' ? Number.parseInt(fake.config.botToken, 10) : Number(addressOf(chat.id));
      fake.updates.add('stopped_message_generation', { chat: { id: chatId, type: 'private' }, draft_id: `${turnTag}` });
      const stop = await until(() => host.offered(chat.id)[1]);
      expect(stop).toMatchObject({ text: '/stop', turnTag, sender: { id: chat.id } });
    },
  );

  test('long work leaves its draft for a message, so that a phone can write again', async (context) => {
    const { chat, send, show } = await setUp(context);
    chat.say('hello');
    const [slot, startedAtMs] = [emptySlot(), Date.now() - 60_000];
    await show(chat, slot, { startedAtMs, text: 'A long answer' });
    await show(chat, slot, { startedAtMs, activity: 'Running the tests' });
    expect(methodsIn(chat)).toEqual(['sendMessageDraft', 'sendMessage']);
    expect(chat.messages()).toMatchObject([{ silent: true, buttons: [{ label: 'Stop' }] }]);
    await send(ANSWER, { preview: slot });
    expect(methodsIn(chat).slice(2)).toEqual(['deleteMessage', 'sendMessage']);
  });

  test('where drafts are refused, one silent message is edited, and becomes the answer', async (context) => {
    const { chat, send, show } = await setUp(context);
    chat.say('hello');
    chat.refuseDrafts();
    const preview = emptySlot();
    await show(chat, preview, { text: 'One' });
    await show(chat, preview, { text: 'One two' });
    expect(chat.messages()).toMatchObject([{ text: 'One two', silent: true, buttons: [{ label: 'Stop' }] }]);
    await send(ANSWER, { preview });
    expect(chat.messages()).toMatchObject([{ text: 'Done.', buttons: [] }]);
    expect(methodsIn(chat)).toEqual(['sendMessageDraft', 'sendMessage', 'editMessageText', 'editMessageText']);
  });

  test.for([
    ['must notify', { ...ANSWER, notify: true }, () => {}],
    ['is a card', { ...ANSWER, kind: 'card' }, () => {}],
    ['follows another message', ANSWER, (group, send) => send({ kind: 'notice', markdown: 'Noted.' }, { to: group })],
    ['finds the preview deleted', ANSWER, (group) => group.remove(group.messages()[0])],
  ])('a final that %s is a new message, and no preview stays', async ([, message, meanwhile], context) => {
    const { fake, send, show } = await setUp(context);
    const group = fake.group(fake.person(1));
    const preview = emptySlot();
    await show(group, preview, { text: 'So far' });
    await meanwhile(group, send);
    await send(message, { to: group, preview });
    expect(group.messages().at(-1)).toMatchObject({ text: 'Done.', silent: false });
    expect(group.messages().map(({ text }) => text)).not.toContain('So far');
    expect(fake.violations).toEqual([]);
  });

  test('a preview that may or may not have been posted is not posted again', async (context) => {
    const { fake, adapter, show } = await setUp(context);
    const group = fake.group(fake.person(1));
    group.fail({ kind: 'unanswered', times: 1 });
    await expect(show(group, emptySlot(), { text: 'So' })).rejects.toMatchObject({ failure: { kind: 'unclear' } });
    await adapter.preview(addressOf(group.id), liveOf({ text: 'So far' }), emptySlot());
    expect(group.messages()).toHaveLength(1);
  });
});

describe.concurrent('a webhook', () => {
  test('needs a secret, and takes nothing without it', async (context) => {
    const { fake, host, adapter, chat } = await setUp(context, { webhook: true });
    expect(TelegramConfig.safeParse({ ...fake.config, webhookSecret: undefined }).error.message).toContain(
      'needs this',
    );
    const message = {
      date: 1,
      text: 'hi',
      chat: { id: 100_001, type: 'private' },
      from: { id: 1, is_bot: false, first_name: 'A' },
    };
    const post = async (secret, body = JSON.stringify({ update_id: 1, message })) => {
      const headers = secret ? { 'x-telegram-bot-api-secret-token': secret } : {};
      return (await adapter.webhook.handle(new Request('http://localhost', { method: 'POST', headers, body }))).status;
    };
    expect([await post(undefined), await post('wrong'), await post(fake.config.webhookSecret, '{')]).toEqual([
      401, 401, 400,
    ]);
    expect(host.offered(chat.id)).toEqual([]);
    expect(await post(fake.config.webhookSecret)).toBe(200);
    expect(host.offered(chat.id)).toHaveLength(1);
  });

  test('keeps order, and is removed when polling is configured again', async (context) => {
    const { fake, chat, create, listen, heard } = await setUp(context, { webhook: true });
    const words = Array.from({ length: 10 }, (_, index) => `word ${index}`);
    const arrivals = words.map((word) => chat.say(word));
    const stop = await listen();
    await until(() => arrivals.every(({ acknowledged }) => acknowledged));
    await stop();
    const missed = chat.say('meanwhile');
    await listen(create({ webhookUrl: undefined }));
    await until(() => missed.acknowledged);
    expect(heard()).toEqual([...words, 'meanwhile']);
    expect(fake.updates.webhookUrl).toBeUndefined();
  });

  test('that Telegram cannot reach, or has lost, shows in health until it works again', async (context) => {
    const { fake, host, chat, listen, problem, healthy } = await setUp(context, { webhook: true, timing: IMPATIENT });
    await listen();
    await healthy();
    const { gatewayUrl } = fake.updates;
    fake.deliverTo(`${gatewayUrl}/wrong`);
    const arrival = chat.say('hello');
    await problem(/cannot reach the webhook .*404/);
    fake.deliverTo(gatewayUrl);
    await until(() => arrival.acknowledged);
    await healthy();
    fake.updates.deleteWebhook();
    await until(() => fake.updates.webhookUrl && host.logged.join().includes('has changed this bot’s webhook'));
    await healthy();
  });
});

describe.concurrent('a download', () => {
  test.for([
    [
      'passes the size limit',
      { content: Buffer.alloc(21 * 1024 * 1024), unsized: true },
      /over my limit of 20 MB/,
      'refused',
    ],
    ['is gone', { failure: 404 }, /404/, 'refused'],
    ['breaks off', { failure: 'cut' }, /broke off/, 'unavailable'],
  ])('that %s says so, without the token', async ([, fields, reason, kind], context) => {
    const { fake, adapter } = await setUp(context);
    const { document } = fake.files.add({
      name: 'a.log',
      mediaType: 'text/plain',
      content: Buffer.from('a'),
      ...fields,
    });
    const error = await adapter
      .download({ ref: document.file_id }, new AbortController().signal)
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ message: expect.stringMatching(reason), failure: { kind } });
    expect(inspect(error, { depth: 9 })).not.toContain(fake.config.botToken);
  });
});

describe.concurrent('the token is in no error, log or health report', () => {
  const botToken = '4242:another-made-up-token';
  const timeout = { ok: false, error_code: 504, description: 'Gateway Timeout' };

  test.for([
    ['is refused', undefined, /Set TELEGRAM_BOT_TOKEN/, 'unavailable'],
    ['meets a cut connection', (_, __, response) => response.destroy(), /ECONNRESET/, 'unclear'],
    ['meets a web page', ({ url }, _, response) => response.end(`<p>No ${url}`), /not the Bot API/, 'unclear'],
    ['meets a timeout', (_, __, response) => sendJson(response, 504, timeout), /504/, 'unclear'],
  ])('when it %s', async ([, handle, problemPattern, kind], context) => {
    const server = handle && (await serveOnLoopback(handle));
    context.onTestFinished(() => server?.close());
    const config = server ? { botToken, apiRoot: server.url } : { botToken };
    const { adapter, host, listen, send, problem } = await setUp(context, { config });
    await listen();
    await problem(problemPattern);
    const error = await send({ kind: 'answer', markdown: 'hello' }).catch((thrown) => thrown);
    expect(error.failure).toEqual({ kind });
    expect(inspect([error, host.logged, adapter.problem()], { depth: 9 })).not.toContain('made-up-token');
  });
});
