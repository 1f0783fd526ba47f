import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

type Handler = (request: IncomingMessage, body: Buffer, response: ServerResponse) => unknown;

/** An HTTP server on a free loopback port. */
export async function serveOnLoopback(handle: Handler) {
  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    // A client that is killed mid-request sends no whole body, and the real services ignore that too.
    const body = await buffer(request).catch(() => undefined);
    if (body) await handle(request, body, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    server,
    port,
    url: `http://127.0.0.1:${port}`,
    async close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export async function freePort() {
  const { port, close } = await serveOnLoopback(() => {});
  await close();
  return port;
}
