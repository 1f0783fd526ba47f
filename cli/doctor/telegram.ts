// Never getUpdates: that would take the poll from a running gateway.
import { botApi } from '../../adapters/telegram/client.ts';
import { type GrammySignal, isRefusal, toDeliveryError } from '../../adapters/telegram/errors.ts';
import { type Check, failed, ok, type Setup, skipped, type Verdict, warning } from './check.ts';

async function lookAtBot({ config }: Setup, signal: GrammySignal): Promise<Verdict> {
  const { botToken, apiRoot, webhookUrl } = config.telegram;
  if (!botToken) return skipped('Not set up.');
  const api = botApi(botToken, apiRoot);
  const bot = await api.getMe(signal);
  const webhook = await api.getWebhookInfo(signal);
  const name = `@${bot.username}`;
  if (webhook.url && !webhookUrl)
    return failed(
      `${name} sends its messages to a webhook at ${URL.parse(webhook.url)?.host}.`,
      'Give Patchbay a bot of its own, or remove the webhook with the Bot API’s deleteWebhook.',
    );
  if (webhookUrl && webhook.last_error_message && webhook.pending_update_count > 0)
    return warning(
      `Telegram cannot deliver to the webhook: ${webhook.last_error_message}`,
      'Check that Patchbay is running, and that TELEGRAM_WEBHOOK_URL leads to it.',
    );
  const deaf = bot.can_read_all_group_messages === false;
  return ok(`The bot is ${name}.${deaf ? ' To hear mentions in groups, it needs /setprivacy at @BotFather.' : ''}`);
}

export const telegramCheck = (setup: Setup): Check => ({
  name: 'Telegram',
  fix: 'Check this machine’s network, and TELEGRAM_API_ROOT if you set it.',
  run: (signal) =>
    lookAtBot(setup, signal as GrammySignal).catch((error) => {
      if (!isRefusal(error, /unauthorized|^not found/i)) throw toDeliveryError(error);
      return failed(
        'Telegram refused the token.',
        'Set TELEGRAM_BOT_TOKEN to the one that @BotFather shows for /token.',
      );
    }),
});
