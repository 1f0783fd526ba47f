import { LogLevel, type Logger as SdkLogger, type WebClientOptions } from '@slack/web-api';
import { SECOND_MS } from '../../base/clock.ts';
import { request } from '../../base/http.ts';

export const TIMING = {
  callMs: 15 * SECOND_MS,
  /** For a preview, which holds up the final behind it, and for what an acknowledgement waits on. */
  hastyCallMs: 5 * SECOND_MS,
  /** How long a message waits for a look-up. Slack wants its acknowledgement within three seconds. */
  lookUpMs: SECOND_MS,
  /** A socket that answers no ping for this long is replaced. */
  silenceMs: 15 * SECOND_MS,
};
export type Timing = typeof TIMING;

const nothing = () => {};

/** The SDKs log whole payloads, and every failure that matters reaches us as an error anyway. */
export const SILENT: SdkLogger = {
  debug: nothing,
  info: nothing,
  warn: nothing,
  error: nothing,
  setLevel: nothing,
  setName: nothing,
  getLevel: () => LogLevel.ERROR,
};

/** Left alone, the SDK never times out, retries for half an hour, and lets one 429 pause every conversation. */
export const clientOptions = (apiUrl: string, timeoutMs: number): WebClientOptions => ({
  slackApiUrl: apiUrl,
  timeout: timeoutMs,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  logger: SILENT,
  fetch: (url, { body, ...init } = {}) =>
    typeof body === 'object' ? fetch(url, { ...init, body }) : request(url, { ...init, body }),
});

const SLACK_HOST = /(?:^|\.)slack(?:-gov|-files|-edge)?\.com$/;

/** For addresses that come in payloads. The configured API counts as Slack, wherever it is. */
export function isSlackUrl(address: string, apiUrl: string): boolean {
  const url = URL.parse(address);
  return url?.origin === new URL(apiUrl).origin || (url?.protocol === 'https:' && SLACK_HOST.test(url.hostname));
}
