import { z } from 'zod';
import type { AdapterHost } from '../adapters/adapter.ts';
import { DAY_MS } from '../base/clock.ts';
import { renamePlace } from '../db/queries/conversations.ts';
import { recentConversations } from '../db/queries/inbox.ts';
import { addressOf, conversationId } from '../protocol/ids.ts';
import { COMMANDS } from './commands/index.ts';
import type { Context } from './context.ts';
import { readFile } from './files.ts';
import type { Inbox } from './intake/inbox.ts';
import { atBotHolder } from './peers/deliveries.ts';
import { transact } from './sessions/transact.ts';
import { BINDINGS } from './settings/kinds.ts';
import { Setting } from './settings/setting.ts';

const NOTES = new Setting('adapter-note', z.string());
const RECENT = { withinMs: 3 * DAY_MS, limit: 200 };

/** All that one platform's adapter may ask of the gateway. */
export function hostFor(context: Context, inbox: Inbox, platform: string): AdapterHost {
  const { db, log } = context;
  return {
    log,
    commands: COMMANDS,
    receive: (batch) => inbox.receive(batch),
    atListener: (store) => atBotHolder(context, platform, store),
    readFile: (file) => readFile(db, file),
    moved: (fromAddress, toAddress) =>
      transact(context, async (work) => {
        const [from, to] = [conversationId(platform, fromAddress), conversationId(platform, toAddress)];
        await renamePlace(work.tx, from, to);
        const repo = await BINDINGS.get(work, from);
        if (repo) await BINDINGS.update(work, to, (current) => current ?? repo);
        work.signal({ type: 'sweep' });
      }),
    recentAddresses: async () =>
      (await db.query((tx) => recentConversations(tx, platform, RECENT.withinMs, RECENT.limit))).map(addressOf),
    recall: () => transact(context, (work) => NOTES.get(work, platform)),
    remember: (note) => transact(context, (work) => NOTES.set(work, platform, note)),
  };
}
