import { platformOf } from '../../protocol/ids.ts';
import { LINK_MINUTES, newSignInLink } from '../access/issue.ts';
import { localUrl } from '../address.ts';
import { API_PLATFORM } from '../identity.ts';
import type { Command } from './command.ts';

const LOCAL_ONLY = 'It may open only on the gateway’s own machine, until an admin sets `PATCHBAY_PUBLIC_URL`.';

export const openConsole: Command = {
  name: 'console',
  summary: 'Sign in to the web console',
  bare: true,
  anywhere: true,
  async run({ work, session, conversationId, sender, reply }) {
    if (!session.row.private || platformOf(conversationId) === API_PLATFORM)
      return reply('Send me that in a DM on Slack or Telegram. Whoever opens the link is signed in as you.');
    const { publicUrl, host, port } = work.context.config;
    const { url } = await newSignInLink(work, sender, publicUrl ?? localUrl(host, port));
    const terms = `This link signs you in. It works once, within ${LINK_MINUTES} minutes.`;
    reply([terms, `<${url}>`, !publicUrl && LOCAL_ONLY].filter(Boolean).join('\n\n'));
  },
};
