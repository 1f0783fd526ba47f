import { expect, test } from 'vitest';
import { listeningAdapter } from '../../test/fakes/slack/adapter.ts';
import { eventCallback } from '../../test/fakes/slack/envelope.ts';
import { signedHeaders } from '../../test/fakes/slack/signed-http.ts';

const post = ({ webhook }, body, headers = signedHeaders(body)) =>
  webhook.handle(new Request(`http://127.0.0.1${webhook.path}`, { method: 'POST', body, headers }));

test('only a request that Slack signed just now is taken', async () => {
  const { slack, host, adapter, ann } = await listeningAdapter({ mode: 'http' });
  const chat = slack.open(ann);
  const body = JSON.stringify(eventCallback(chat.write(`${slack.mention()} héllo 👋`)[0]));
  const now = Date.now() / 1000;
  const bad = {
    unsigned: {},
    'another secret': signedHeaders(body, { secret: 'another' }),
    'another body': signedHeaders(`${body} `),
    stale: signedHeaders(body, { seconds: now - 600 }),
    future: signedHeaders(body, { seconds: now + 600 }),
    'no number': signedHeaders(body, { seconds: Number.NaN }),
    'no hash': { ...signedHeaders(body), 'x-slack-signature': 'v0=' },
  };
  for (const [name, headers] of Object.entries(bad)) {
    expect((await post(adapter, body, headers)).status, name).toBe(401);
  }
  expect(host.offered(chat.id)).toEqual([]);
  expect(host.logged).toEqual([expect.stringContaining('check SLACK_SIGNING_SECRET')]);
  expect(adapter.problem()).toBeUndefined();

  expect((await post(adapter, body)).status).toBe(200);
  expect(host.stored(chat.id)).toMatchObject([{ text: 'héllo 👋' }]);
});

test('Slack’s checks of the address are answered, and a body that makes no sense is refused', async () => {
  const { adapter } = await listeningAdapter({ mode: 'http' });
  const verification = JSON.stringify({ type: 'url_verification', challenge: 'abc' });
  expect(await (await post(adapter, verification)).json()).toEqual({ challenge: 'abc' });
  expect((await post(adapter, verification, {})).status).toBe(401);
  for (const headers of [undefined, {}]) expect((await post(adapter, 'ssl_check=1&token=x', headers)).status).toBe(200);
  expect((await post(adapter, JSON.stringify(eventCallback({ type: 'reaction_added' })))).status).toBe(200);
  for (const body of ['{', 'payload=null', 'payload=%7B']) expect((await post(adapter, body)).status, body).toBe(400);
});

test('without a signing secret there is no route', async () => {
  expect((await listeningAdapter({ mode: 'socket' })).adapter.webhook).toBeUndefined();
});
