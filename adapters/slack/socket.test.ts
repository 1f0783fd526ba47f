import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { listeningAdapter } from '../../test/fakes/slack/adapter.ts';
import { until } from '../../test/support/until.ts';

test.concurrent('after many reconnects there is one socket, and nothing said meanwhile is lost', async (context) => {
  const { slack, host, adapter, ann, stop } = await listeningAdapter({}, context);
  const { sockets } = slack;
  const chat = slack.open(ann);
  const said = Array.from({ length: 15 }, (_, round) => `round ${round}`);
  for (const [round, text] of said.entries()) {
    await until(() => sockets.opened > round);
    if (round % 3 === 0) sockets.cut();
    else sockets.disconnect(round % 3 === 1 ? 'warning' : 'refresh_requested');
    chat.say(text);
  }
  await until(() => sockets.opened === 16 && slack.allAcknowledged());
  expect(sockets).toMatchObject({ live: 1, mostAtOnce: 1 });
  expect(host.stored(chat.id).map(({ text }) => text)).toEqual(said);
  expect(adapter.problem()).toBeUndefined();
  await stop();
  await until(() => sockets.live === 0);
});

test.concurrent('a silent socket is replaced, and an idle one is left alone', async (context) => {
  const silenceMs = 3000;
  const [silent, idle] = [
    await listeningAdapter({ timing: { silenceMs } }, context),
    await listeningAdapter({ timing: { silenceMs } }, context),
  ];
  await until(() => silent.slack.sockets.live && idle.slack.sockets.live);
  silent.slack.sockets.silence();
  const arrival = silent.slack.open(silent.ann).say('anyone there?');
  await until(() => arrival.acknowledged);
  await setTimeout(silenceMs / 3);
  expect(silent.slack.sockets).toMatchObject({ opened: 2, live: 1 });
  expect(idle.slack.sockets).toMatchObject({ opened: 1, live: 1 });
});

test.concurrent.for(['SLACK_APP_TOKEN', 'SLACK_BOT_TOKEN'])(
  'a bad %s is reported once, with the fix',
  async (name, context) => {
    const token = name === 'SLACK_APP_TOKEN' ? 'xapp-wrong' : 'xoxb-wrong';
    const { slack, host, adapter, stop } = await listeningAdapter({ env: { [name]: token } }, context);
    await until(() => slack.violations.length >= 2);
    expect(adapter.problem()).toContain(`invalid_auth. Set ${name} to`);
    expect(host.logged).toEqual([expect.stringContaining(adapter.problem())]);
    expect(host.logged[0]).not.toContain(token);
    await stop();
    await slack.close();
    slack.violations.length = 0;
  },
);

test.concurrent.for(['unavailable', 'hung'])(
  'while opening a socket is %s health says so, and then recovers',
  async (kind, context) => {
    const { slack, adapter } = await listeningAdapter({ timing: { callMs: 500 } }, context);
    await until(() => slack.sockets.live);
    const mend = slack.failMethod('apps.connections.open', { kind });
    slack.sockets.cut();
    expect(await until(() => adapter.problem())).toMatch(/503|did not/);
    mend();
    await until(() => !adapter.problem());
    expect(slack.sockets.live).toBe(1);
  },
);

test.concurrent('stopping does not wait for a Slack that hangs, and leaves no socket', async (context) => {
  const { slack, stop } = await listeningAdapter({ timing: { callMs: 600_000, hastyCallMs: 600_000 } }, context);
  const releases = ['auth.test', 'apps.connections.open'].map(slack.holdMethod);
  await until(() => slack.callsTo('apps.connections.open').length);
  await stop();
  for (const release of releases) release();
  await setTimeout(200);
  expect(slack.sockets.opened).toBe(0);
});
