// A session's only way out: an HTTP proxy of its own.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import { connect, type LookupFunction, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { messageOf } from '../../base/log.ts';
import { type HostRules, parseHost, spell, type Target, targetOfUrl } from './hosts.ts';
import { type Blocked, route } from './route.ts';

const MAX_CONNECTIONS = 512;

export interface ProxyOptions {
  rules(): HostRules;
  onBlocked(blocked: Blocked): void;
  gateways?: Target[];
  /** `user:password`, where other sessions could reach the proxy's port. */
  credentials?: string;
}

class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const statusOf = (error: unknown) => (error instanceof Refusal ? error.status : 502);
const textOf = (error: unknown) => `Patchbay's sandbox: ${messageOf(error)}\n`;

export class SessionProxy {
  readonly server: Server;
  readonly #options: ProxyOptions;
  readonly #clients = new Set<Socket>();

  constructor(options: ProxyOptions) {
    this.#options = options;
    this.server = createServer({ requestTimeout: 0 }, (incoming, response) =>
      this.#relay(incoming, response).catch((error) =>
        response.headersSent ? response.destroy() : response.writeHead(statusOf(error)).end(textOf(error)),
      ),
    );
    this.server.maxConnections = MAX_CONNECTIONS;
    this.server.on('connection', (client) => {
      this.#clients.add(client);
      client.on('error', () => {}).on('close', () => this.#clients.delete(client));
    });
    this.server.on('connect', (incoming, client, head) =>
      this.#tunnel(incoming, client, head).catch((error) => {
        const status = statusOf(error);
        client.resume().end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n${textOf(error)}`);
      }),
    );
  }

  close(): void {
    this.server.close();
    for (const client of this.#clients) client.destroy();
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const { host, port } = parseHost(incoming.url ?? '') ?? {};
    const upstream = await this.#dial(incoming, host && port ? { host, port } : undefined);
    client.write('HTTP/1.1 200 Connected\r\n\r\n');
    upstream.write(head);
    pipeline(client, upstream, client, () => {});
  }

  async #relay(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(incoming.url ?? '');
    const valid = url?.protocol === 'http:' && parseHost(url.host);
    const upstream = await this.#dial(incoming, valid ? targetOfUrl(url) : undefined);
    const headers = Object.entries(incoming.headers).filter(([name]) => !/^(proxy-|connection$|expect$)/.test(name));
    const outgoing = request(url ?? '', {
      method: incoming.method,
      headers: { ...Object.fromEntries(headers), host: url?.host },
      createConnection: () => upstream,
    });
    response.on('close', () => upstream.destroy());
    incoming.pipe(outgoing.on('error', () => {}));
    const [reply]: IncomingMessage[] = await once(outgoing, 'response');
    if (reply) pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.rawHeaders), () => {});
  }

  async #dial({ headers, socket }: IncomingMessage, target: Target | undefined): Promise<Socket> {
    const { rules, gateways, credentials, onBlocked } = this.#options;
    if (credentials && headers['proxy-authorization'] !== `Basic ${btoa(credentials)}`)
      throw new Refusal(407, 'this is the proxy of another session.');
    if (!target) throw new Refusal(400, 'this proxy takes http:// URLs, and CONNECT with a host and a port.');
    const addresses = await route(target, rules(), gateways);
    if (!Array.isArray(addresses)) {
      onBlocked(addresses);
      throw new Refusal(403, `${spell(target)} is not an allowed host.`);
    }
    const lookup: LookupFunction = (_name, _options, found) => process.nextTick(found, null, addresses);
    // Any name will do, since `lookup` has the answer.
    const options = { host: 'checked', port: target.port, lookup, autoSelectFamily: true };
    const upstream = connect({ ...options, allowHalfOpen: true, noDelay: true }).on('error', () => {});
    await once(upstream, 'connect');
    if (socket.destroyed) upstream.destroy();
    return upstream;
  }
}
