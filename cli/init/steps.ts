import { log } from '@clack/prompts';
import { repoChecks } from '../doctor/repos.ts';
import { slackChecks } from '../doctor/slack.ts';
import { telegramCheck } from '../doctor/telegram.ts';
import { newAppUrl } from '../slack-manifest.ts';
import { askSecret, askText, type Step } from './dialogue.ts';
import { type Draft, entriesOf } from './draft.ts';
import { repoEntry, repoHere, valuesIn } from './values.ts';

const groupIn = ({ env }: Draft, group: string) => valuesIn(env, ({ path }) => path[0] === group);

export const repoStep: Step = {
  async ask(draft) {
    const typed = await askText('Which repo will it work on? Give a path or a git URL', repoHere());
    const entries = [...entriesOf(draft.env.PATCHBAY_REPOS ?? []), typed].map(repoEntry);
    return { PATCHBAY_REPOS: await draft.listWith('PATCHBAY_REPOS', entries) };
  },
  doing: 'Reading the repo',
  checks: repoChecks,
};

export const telegramStep: Step = {
  async ask(draft) {
    log.message('Send /newbot to @BotFather, at https://t.me/BotFather, and choose a name. It answers with a token.');
    const token = await askSecret(draft, 'TELEGRAM_BOT_TOKEN', 'Paste the bot’s token');
    return { ...groupIn(draft, 'telegram'), TELEGRAM_BOT_TOKEN: token };
  },
  doing: 'Asking Telegram',
  checks: (setup) => [telegramCheck(setup)],
};

export const slackStep: Step = {
  async ask(draft) {
    log.message('1. Open this link, pick your workspace, and create the app. The form is filled in.');
    // With no border beside it, so that it can be copied whole.
    console.log(`\n${newAppUrl()}\n`);
    log.message('2. Under Basic Information, App-Level Tokens, generate one with the scope connections:write.');
    const appToken = await askSecret(draft, 'SLACK_APP_TOKEN', 'Paste the app-level token (xapp-…)');
    log.message('3. Under OAuth & Permissions, install the app in your workspace.');
    const botToken = await askSecret(draft, 'SLACK_BOT_TOKEN', 'Paste the Bot User OAuth Token (xoxb-…)');
    return { ...groupIn(draft, 'slack'), SLACK_APP_TOKEN: appToken, SLACK_BOT_TOKEN: botToken };
  },
  doing: 'Asking Slack',
  checks: slackChecks,
};
