import { expect, onTestFinished } from 'vitest';
import type { AdapterHost } from '../../../adapters/adapter.ts';
import { SlackAdapter } from '../../../adapters/slack/adapter.ts';
import { TIMING, type Timing } from '../../../adapters/slack/client.ts';
import { SlackConfig } from '../../../adapters/slack/config.ts';
import { addressOf } from '../../../protocol/ids.ts';
import { emptySlot, liveOf, StubHost } from '../../contract/stub-host.ts';
import { startFakeSlack } from './index.ts';

/** The real adapter, configured by a fake's variables. */
export function adapterFor({ env }: { env: Record<string, string> }, host: AdapterHost, timing: Partial<Timing> = {}) {
  const config = SlackConfig.parse({
    botToken: env.SLACK_BOT_TOKEN,
    appToken: env.SLACK_APP_TOKEN,
    signingSecret: env.SLACK_SIGNING_SECRET,
    apiUrl: env.SLACK_API_URL,
  });
  return new SlackAdapter(config, host, { ...TIMING, ...timing });
}

/**
 * A fake of its own with an adapter listening to it, until the test ends. The fake must have refused nothing. A
 * concurrent test passes its context.
 */
export async function listeningAdapter(
  { mode = 'socket', rateLimits = false, timing = {}, env = {} } = {},
  context = { onTestFinished },
) {
  const slack = await startFakeSlack({ mode, rateLimits });
  const host = new StubHost();
  host.commands = ['stop', 'new', 'status', 'mode', 'search', 'help'].map((name) => ({ name, summary: name }));
  const newAdapter = () => adapterFor({ env: { ...slack.env, ...env } }, host, timing);
  const adapter = newAdapter();
  const stop = await host.run(adapter, slack);
  context.onTestFinished(async () => {
    await stop();
    await slack.close();
    expect(slack.violations).toEqual([]);
  });
  return { slack, host, adapter, newAdapter, stop, ann: slack.person(1), bob: slack.person(2) };
}

export const liveWith = (fields = {}) => liveOf({ principalId: 'slack:U00000001', ...fields });

/** One thread, and the calls that the outbox would make for it. */
export function threadOn({ slack, adapter, newAdapter, ann }, chat = slack.open(ann)) {
  chat.write('hello');
  const address = addressOf(chat.id);
  const slot = emptySlot();
  return Object.assign(chat, {
    slot,
    texts: () => chat.messages().map(({ text }) => text),
    preview: (text: string, fields = {}) => adapter.preview(address, liveWith({ text, ...fields }), slot),
    send: (message, { index = 0, ...delivery } = {}) =>
      adapter.send(address, adapter.render(message)[index], { id: `d.${index}`, unsure: false, ...delivery }),
    restart() {
      adapter = newAdapter();
    },
  });
}
