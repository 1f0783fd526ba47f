// No socket is opened: Slack would deal it some of a running gateway's events.
import { WebClient } from '@slack/web-api';
import { clientOptions } from '../../adapters/slack/client.ts';
import { BAD_TOKEN, errorCodeOf, toDeliveryError } from '../../adapters/slack/errors.ts';
import { HOUR_MS } from '../../base/clock.ts';
import { neededScopes } from '../slack-manifest.ts';
import { type Check, failed, ok, type Setup, skipped, type Verdict, warning } from './check.ts';

const ADD_SCOPES = 'On the app’s OAuth & Permissions page, add them as Bot Token Scopes, then reinstall the app.';

async function lookAtBot(client: WebClient): Promise<Verdict> {
  const { team, team_id, response_metadata } = await client.auth.test();
  const installed = `The app is installed in ${team ?? team_id}`;
  const granted = response_metadata?.scopes;
  if (!granted)
    return warning(
      `${installed}, but its scopes are unknown.`,
      'Have SLACK_API_URL pass on the header x-oauth-scopes.',
    );
  const missing = neededScopes().filter((scope) => !granted.includes(scope));
  return missing.length > 0
    ? failed(`${installed}, without the scopes ${missing.join(', ')}.`, ADD_SCOPES)
    : ok(`${installed}, with every scope that it needs.`);
}

async function askForSocket(client: WebClient): Promise<Verdict> {
  await client.apps.connections.open();
  return ok('The app-level token works.');
}

export function slackChecks({ config }: Setup): Check[] {
  const { botToken, appToken, apiUrl } = config.slack;
  const check = (name: string, token: string | undefined, look: typeof lookAtBot, tokenFix: string): Check => ({
    name,
    fix: 'Check this machine’s network, and SLACK_API_URL if you set it.',
    async run() {
      if (!token) return skipped('Not set up.');
      return look(new WebClient(token, clientOptions(apiUrl, HOUR_MS))).catch((error) => {
        const code = errorCodeOf(error) ?? '';
        if (!BAD_TOKEN.includes(code)) throw toDeliveryError(error);
        return failed(`Slack refused the token (${code}).`, tokenFix);
      });
    },
  });
  const botFix = 'Set SLACK_BOT_TOKEN to the Bot User OAuth Token on the app’s OAuth & Permissions page.';
  const appFix = 'Set SLACK_APP_TOKEN to a token with connections:write, from the app’s Basic Information page.';
  return [
    check('Slack', botToken, lookAtBot, botFix),
    ...(appToken ? [check('Slack socket', appToken, askForSocket, appFix)] : []),
  ];
}
