// How a worker on its own reaches its gateways, and remembers them.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { tunnels } from '../base/http.ts';
import { messageOf, UserError } from '../base/log.ts';
import { localUrl } from '../gateway/address.ts';
import type { GatewayAddress } from '../worker/link/link.ts';
import { refuseCleartext } from './cleartext.ts';
import type { Config } from './config.ts';

const urlsOf = (config: Config) => config.gatewayUrl ?? [localUrl(config.host, config.port)];

export function gatewayAddresses(config: Config): GatewayAddress[] {
  const ca = config.gatewayCa && readCertificates(config.gatewayCa);
  return urlsOf(config).map((url) => {
    refuseCleartext(url, config);
    return { url, ca, agent: tunnels.to?.(url) };
  });
}

function readCertificates(path: string): string {
  try {
    const pem = readFileSync(path, 'utf8');
    // TLS would pass over a file with no certificate in it, and then trust nobody.
    new X509Certificate(pem);
    return pem;
  } catch (error) {
    throw new UserError(`PATCHBAY_GATEWAY_CA: cannot read a PEM certificate from ${path}: ${messageOf(error)}`);
  }
}

/** Saves what the link needs in the home, in place of any earlier values. */
export async function rememberGateway(home: string, config: Config, token: string): Promise<void> {
  const { Draft } = await import('./init/draft.ts');
  const draft = await new Draft(home, {}).with({
    PATCHBAY_GATEWAY_URL: urlsOf(config),
    PATCHBAY_WORKER_TOKEN: token,
    ...(config.gatewayCa && { PATCHBAY_GATEWAY_CA: resolve(config.gatewayCa) }),
    ...(config.allowPlainHttp && { PATCHBAY_ALLOW_PLAIN_HTTP: 'true' }),
  });
  draft.save();
}
