import { UserError } from '../base/log.ts';
import { isLoopback } from '../worker/sandbox/hosts.ts';
import type { Config } from './config.ts';

/** Call it before sending any token to a gateway's address that the user gave. */
export function refuseCleartext(url: string, { allowPlainHttp }: Pick<Config, 'allowPlainHttp'>): void {
  const { protocol, hostname, host } = new URL(url);
  if (protocol === 'https:' || isLoopback(hostname) || allowPlainHttp) return;
  throw new UserError(
    `The token would travel to ${host} unencrypted. Use an https:// address in PATCHBAY_GATEWAY_URL or, on a network that you trust, set PATCHBAY_ALLOW_PLAIN_HTTP=true.`,
  );
}
