// How a worker on its own reaches its gateways, and remembers them.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { messageOf, UserError } from '../base/log.ts';
import type { GatewayAddress } from '../worker/link/link.ts';
import { isLoopback } from '../worker/sandbox/hosts.ts';
import { localUrl } from './address.ts';
import { refuseCleartext } from './cleartext.ts';
import type { Config } from './config.ts';

const urlsOf = (config: Config) => config.gatewayUrl ?? [localUrl(config.host, config.port)];

export function gatewayAddresses(config: Config): GatewayAddress[] {
  const ca = config.gatewayCa && readCertificates(config.gatewayCa);
  function addressOf(url: string): GatewayAddress {
    refuseCleartext(url, config);
    const { hostname, host } = new URL(url);
    const proxy = !isLoopback(hostname) && getProxyForUrl(url);
    if (!proxy) return { url, ca };
    if (!/^https?:/i.test(proxy) || !URL.canParse(proxy))
      throw new UserError(
        `The proxy for ${host} must be a URL such as http://proxy:3128. Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY.`,
      );
    return { url, ca, agent: new HttpsProxyAgent(proxy) };
  }
  return urlsOf(config).map(addressOf);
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
