import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startFakeModel } from '../fakes/model/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { serveOnLoopback } from '../support/loopback.ts';
import { startStack } from '../support/stack.ts';
import { sees } from '../support/talk.ts';

test('the model and Telegram are reached through the proxy, and loopback is not', { tags: ['slow'] }, async () => {
  const [model, telegram] = await Promise.all([startFakeModel(), startFakeTelegram({})]);
  const behindProxy = { 'model.invalid:80': model.url, 'telegram.invalid:80': telegram.env.TELEGRAM_API_ROOT };
  const asked = new Set<string>();
  const proxy = await serveOnLoopback(({ url }, _body, response) => asked.add(url) && response.writeHead(502).end());
  proxy.server.on('connect', ({ url }, socket) => {
    asked.add(url);
    if (!behindProxy[url]) return socket.destroy();
    const onward = connect(Number(new URL(behindProxy[url]).port), '127.0.0.1');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    for (const [from, to] of [
      [socket, onward],
      [onward, socket],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  });
  const stack = await startStack({
    chats: [telegram],
    env: {
      HTTP_PROXY: proxy.url,
      ANTHROPIC_BASE_URL: 'http://model.invalid',
      TELEGRAM_API_ROOT: 'http://telegram.invalid',
    },
  });
  onTestFinished(async () => void (await Promise.all([stack.close(), proxy.close(), model.close()])));

  const chat = stack.open(telegram);
  chat.say('read this', { files: [{ name: 'note.txt', mediaType: 'text/plain', content: Buffer.from('walrus') }] });
  await sees(chat, 'Echo: read this');
  expect(model.requests.at(-1).said.join()).toContain('note.txt');
  expect([...asked].sort()).toEqual(Object.keys(behindProxy));
});
