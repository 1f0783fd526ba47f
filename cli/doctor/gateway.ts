// A running gateway is asked how it and its workers are, by the way that a worker would reach it.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { WebSocket } from 'ws';
import { z } from 'zod';
import { codeOf, messageOf } from '../../base/log.ts';
import { localUrl } from '../../gateway/address.ts';
import { Readiness } from '../../protocol/readiness.ts';
import type { GatewayAddress } from '../../worker/link/link.ts';
import { ADMIN_TOKEN_FILE, GATEWAY_URL_FILE, recall } from '../home.ts';
import { commandLine } from '../invocation.ts';
import { gatewayAddresses } from '../joining.ts';
import { type Check, failed, ok, type Setup, skipped, type Verdict, warning } from './check.ts';

const Workers = z.object({
  items: z.array(z.object({ name: z.string(), status: z.string() })),
  nextCursor: z.string().nullish(),
});

const ELSEWHERE = 'Check that the gateway is running, and that PATCHBAY_GATEWAY_URL leads to it.';

async function get({ url, ...transport }: GatewayAddress, path: string, signal: AbortSignal, token?: string) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const request = (/^https/i.test(url) ? https : http).get(url.replace(/\/*$/, path), {
    ...transport,
    headers,
    signal,
  });
  const [response] = await once(request, 'response');
  return { status: response.statusCode, body: await json(response).catch(() => undefined) };
}

interface Sighting {
  address: GatewayAddress;
  /** Only if Patchbay answered. */
  readiness?: Readiness;
  /** Only if nothing did. */
  silence?: string;
}

/** With no address set, it is where it last listened, or else where it would listen now. */
function addressesOf({ home, config }: Setup): GatewayAddress[] {
  if (config.gatewayUrl) return gatewayAddresses(config);
  const urls = new Set([recall(home, GATEWAY_URL_FILE), config.port && localUrl(config.host, config.port)]);
  return [...urls].flatMap((url) => (url ? { url } : []));
}

async function lookFor(setup: Setup, signal: AbortSignal): Promise<Sighting[]> {
  const sight = (address: GatewayAddress) =>
    get(address, '/readyz', signal).then(
      ({ body }) => ({ address, readiness: Readiness.safeParse(body).data }),
      (error) => ({ address, silence: codeOf(error) ?? messageOf(error) }),
    );
  return Promise.all(addressesOf(setup).map(sight));
}

/** No token goes to whatever else may have the port. */
export const runningGateway = async (setup: Setup, signal: AbortSignal) =>
  (await lookFor(setup, signal).catch(() => [])).find(({ readiness }) => readiness)?.address;

function judge({ address: { url }, readiness, silence }: Sighting, fix: string): Verdict {
  if (!readiness)
    return failed(silence ? `Cannot reach ${url} (${silence}).` : `What answers at ${url} is not Patchbay.`, fix);
  if (readiness.status === 'ready') return ok(`Running at ${url}, and its database answers.`);
  const problems = Object.entries(readiness.problems).map(([part, problem]) => `${part}: ${problem}`);
  return failed(
    `Running at ${url}, but not ready. ${problems.join(' ')}`,
    'Mend that. After a change of settings, restart it.',
  );
}

async function lookAtGateway(setup: Setup, signal: AbortSignal): Promise<Verdict> {
  const sightings = await lookFor(setup, signal);
  if (setup.config.gatewayUrl) {
    const verdicts = sightings.map((sighting) => judge(sighting, ELSEWHERE));
    const detail = verdicts.map((verdict) => verdict.detail).join(' ');
    const { fix } = verdicts.find(({ status }) => status !== 'ok') ?? {};
    return fix ? (verdicts.some(({ status }) => status === 'ok') ? warning : failed)(detail, fix) : ok(detail);
  }
  const sighting = sightings.find(({ readiness }) => readiness) ?? (setup.config.port ? sightings.at(-1) : undefined);
  if (!sighting || sighting.silence === 'ECONNREFUSED')
    return warning('Not running.', commandLine(setup.home, 'start'));
  return judge(sighting, 'Check PATCHBAY_HOST. If another program has that port, set PATCHBAY_PORT to a free one.');
}

async function lookAtWorkers(setup: Setup, address: GatewayAddress, signal: AbortSignal): Promise<Verdict> {
  const token = setup.config.adminToken ?? recall(setup.home, ADMIN_TOKEN_FILE);
  if (!token && setup.config.gatewayUrl) return skipped('Listing them takes PATCHBAY_ADMIN_TOKEN.');
  const workers: z.infer<typeof Workers>['items'] = [];
  let query: string | undefined = '';
  while (query !== undefined) {
    const { status, body } = await get(address, `/api/v1/workers${query}`, signal, token);
    if (status === 401)
      return failed(
        `The gateway at ${address.url} does not take this home’s admin token.`,
        'Set PATCHBAY_ADMIN_TOKEN to its token. If it is another Patchbay, give this one its own PATCHBAY_PORT.',
      );
    if (status !== 200) throw new Error(`The gateway answered HTTP ${status}.`);
    const { items, nextCursor } = Workers.parse(body);
    workers.push(...items);
    query = nextCursor ? `?cursor=${encodeURIComponent(nextCursor)}` : undefined;
  }
  const named = (status: string) =>
    workers.flatMap((worker) => (worker.status === status ? worker.name : [])).join(', ');
  const [online, offline] = [named('online'), named('offline')];
  if (!online) return failed('None is online.', `Start one: ${commandLine(setup.home, 'worker')}`);
  return offline
    ? warning(`Offline: ${offline}. Online: ${online}.`, 'Start those, or revoke them.')
    : ok(`Online: ${online}.`);
}

/** It leaves without a hello, which would displace the worker that has this token. */
async function tryWorkerToken(
  { config }: Setup,
  { url, ...transport }: GatewayAddress,
  signal: AbortSignal,
): Promise<Verdict> {
  const headers = { authorization: `Bearer ${config.workerToken}` };
  const socket = new WebSocket(url.replace(/\/*$/, '/worker'), { ...transport, headers }).on('error', () => {});
  try {
    await once(socket, 'open', { signal });
    return ok('The gateway takes this worker’s token.');
  } catch (error) {
    if (!messageOf(error).endsWith(': 401')) throw error;
    return failed(
      'The gateway does not know this worker’s token.',
      'Create a worker, and set PATCHBAY_WORKER_TOKEN to its token.',
    );
  } finally {
    socket.terminate();
  }
}

export function gatewayChecks(setup: Setup): Check[] {
  const fix = setup.config.gatewayUrl
    ? ELSEWHERE
    : 'Look at the gateway’s log. If another program has its port, set PATCHBAY_PORT.';
  const ifRunning = (name: string, look: typeof lookAtWorkers): Check => ({
    name,
    fix,
    async run(signal) {
      const address = await runningGateway(setup, signal);
      return address ? look(setup, address, signal) : skipped('Only a running gateway can tell.');
    },
  });
  return [
    { name: 'Gateway', fix, run: (signal) => lookAtGateway(setup, signal) },
    ifRunning('Workers', lookAtWorkers),
    ...(setup.config.workerToken ? [ifRunning('Worker token', tryWorkerToken)] : []),
  ];
}
