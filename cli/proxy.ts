// Sends this process's requests through the proxy that the environment names. Loopback is always reached directly.
import type { Agent } from 'node:http';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { EnvHttpProxyAgent, setGlobalDispatcher } from 'undici';
import { tunnels } from '../base/http.ts';
import { UserError } from '../base/log.ts';
import { isLoopback } from '../worker/sandbox/hosts.ts';

export function followProxy(): void {
  const [httpProxy, httpsProxy] = ['http', 'https'].map((scheme) => {
    const proxy = getProxyForUrl(`${scheme}://any-host`);
    if (proxy && !(/^https?:/i.test(proxy) && URL.canParse(proxy)))
      throw new UserError(
        'A proxy must be a URL such as http://proxy:3128. Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY.',
      );
    return proxy;
  });
  const { no_proxy, NO_PROXY } = process.env;
  const noProxy = [no_proxy ?? NO_PROXY, 'localhost', '127.0.0.1', '[::1]'].join();
  setGlobalDispatcher(new EnvHttpProxyAgent({ httpProxy, httpsProxy, noProxy }));

  const agents = new Map<string, Agent>();
  tunnels.to = (url) => {
    const proxy = isLoopback(new URL(url).hostname) ? '' : getProxyForUrl(url);
    if (proxy && !agents.has(proxy)) agents.set(proxy, new HttpsProxyAgent(proxy, { keepAlive: true }));
    return agents.get(proxy);
  };
}
