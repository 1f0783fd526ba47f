// How a worker on its own reaches its gateways, and remembers them.
import { X509Certificate } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getProxyForUrl } from 'proxy-from-env';
import { messageOf, UserError } from '../base/log.ts';
import type { GatewayAddress } from '../worker/link/link.ts';
import { isLoopback } from '../worker/sandbox/hosts.ts';
import { localUrl } from './address.ts';
import type { Config } from './config.ts';
import { record } from './home.ts';

const urlsOf = (config: Config) => config.gatewayUrl ?? [localUrl(config.host, config.port)];

export async function gatewayAddresses(config: Config): Promise<GatewayAddress[]> {
  const ca = config.gatewayCa && readCertificates(config.gatewayCa);
  async function addressOf(url: string): Promise<GatewayAddress> {
    const { protocol, hostname, host } = new URL(url);
    if (isLoopback(hostname)) return { url, ca };
    if (protocol === 'http:' && !config.allowPlainHttp)
      throw new UserError(
        `The worker’s token, and all its work, would travel to ${host} unencrypted. Use an https:// address in PATCHBAY_GATEWAY_URL or, on a network that you trust, set PATCHBAY_ALLOW_PLAIN_HTTP=true.`,
      );
    const proxy = getProxyForUrl(url);
    if (!proxy) return { url, ca };
    if (!/^https?:/i.test(proxy) || !URL.canParse(proxy))
      throw new UserError(
        `The proxy for ${host} must be a URL such as http://proxy:3128. Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY.`,
      );
    const { HttpsProxyAgent } = await import('https-proxy-agent');
    return { url, ca, agent: new HttpsProxyAgent(proxy) };
  }
  return Promise.all(urlsOf(config).map(addressOf));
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

/** Writes what the link needs into the home's .env, in place of any earlier values. Returns the file's path. */
export function rememberGateway(home: string, config: Config): string {
  const settings = Object.entries({
    PATCHBAY_GATEWAY_URL: urlsOf(config).join(),
    PATCHBAY_WORKER_TOKEN: config.workerToken,
    PATCHBAY_GATEWAY_CA: config.gatewayCa && resolve(config.gatewayCa),
    PATCHBAY_ALLOW_PLAIN_HTTP: config.allowPlainHttp,
  }).filter(([, value]) => value);
  const path = join(home, '.env');
  const replaced = new RegExp(`^\\s*(export\\s+)?(${settings.map(([name]) => name).join('|')})\\s*[=:]`, 'i');
  const earlier = existsSync(path)
    ? readFileSync(path, 'utf8')
        .trimEnd()
        .split(/\r\n?|\n/)
    : [];
  const lines = [
    ...earlier.filter((line) => !replaced.test(line)),
    ...settings.map(([name, value]) => `${name}="${value}"`),
  ];
  record(home, '.env', lines.join('\n'));
  return path;
}
