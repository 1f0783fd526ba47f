// A running gateway is asked over HTTP how it and its workers are.
import { once } from 'node:events';
import { WebSocket } from 'ws';
import { z } from 'zod';
import { codeOf, messageOf } from '../../base/log.ts';
import { localUrl } from '../address.ts';
import { ADMIN_TOKEN_FILE, GATEWAY_URL_FILE, recall } from '../home.ts';
import { type Check, failed, ok, runCommand, type Setup, skipped, type Verdict, warning } from './check.ts';

const Readiness = z.object({
  status: z.enum(['ready', 'not ready']),
  problems: z.record(z.string(), z.string()).default({}),
});
const Workers = z.object({ items: z.array(z.object({ name: z.string(), status: z.string() })) });

const OTHER_PORT = 'Stop that program, or set PATCHBAY_PORT to a free port.';
const ELSEWHERE = 'Check that the gateway is running, and that PATCHBAY_GATEWAY_URL leads to it.';

/** Nothing, if the gateway takes any free port and has never run. */
function addressOf({ home, config: { gatewayUrl, host, port } }: Setup): string | undefined {
  return (gatewayUrl ?? recall(home, GATEWAY_URL_FILE) ?? (port ? localUrl(host, port) : undefined))?.replace(
    /\/+$/,
    '',
  );
}

async function readinessAt(url: string | undefined, signal: AbortSignal) {
  if (!url) return 'stopped';
  try {
    const response = await fetch(`${url}/readyz`, { signal, redirect: 'manual' });
    return Readiness.safeParse(await response.json().catch(() => undefined)).data ?? 'stranger';
  } catch (error) {
    if (codeOf(error) === 'ECONNREFUSED') return 'stopped';
    throw new Error(`Cannot reach ${url} (${codeOf(error) ?? messageOf(error)}).`);
  }
}

export const isRunning = async (setup: Setup, signal: AbortSignal) =>
  typeof (await readinessAt(addressOf(setup), signal).catch(() => 'stopped')) === 'object';

async function lookAtGateway(setup: Setup, signal: AbortSignal): Promise<Verdict> {
  const url = addressOf(setup);
  const { gatewayUrl } = setup.config;
  const readiness = await readinessAt(url, signal);
  if (readiness === 'stranger')
    return failed(`What answers at ${url} is not Patchbay.`, gatewayUrl ? ELSEWHERE : OTHER_PORT);
  if (readiness === 'stopped')
    return gatewayUrl
      ? failed(`Nothing listens at ${url}.`, ELSEWHERE)
      : warning('Not running.', runCommand(setup, 'start'));
  const problems = Object.entries(readiness.problems).map(([part, problem]) => `${part}: ${problem}`);
  return readiness.status === 'ready'
    ? ok(`Running at ${url}, and its database answers.`)
    : failed(
        `Running at ${url}, but not ready. ${problems.join(' ')}`,
        'Mend that. After a change of settings, restart it.',
      );
}

async function lookAtWorkers(setup: Setup, url: string, signal: AbortSignal): Promise<Verdict> {
  const token = setup.config.adminToken ?? recall(setup.home, ADMIN_TOKEN_FILE);
  if (!token && setup.config.gatewayUrl) return skipped('Listing them takes PATCHBAY_ADMIN_TOKEN.');
  const headers = { authorization: `Bearer ${token}` };
  const response = token ? await fetch(`${url}/api/v1/workers`, { headers, signal }) : undefined;
  if (!response || response.status === 401)
    return failed(
      `The gateway at ${url} does not take this home’s admin token.`,
      'Set PATCHBAY_ADMIN_TOKEN to its token. If it is another Patchbay, give this one its own PATCHBAY_PORT.',
    );
  if (!response.ok) throw new Error(`The gateway answered HTTP ${response.status}.`);
  const { items } = Workers.parse(await response.json());
  const named = (status: string) => items.flatMap((worker) => (worker.status === status ? worker.name : [])).join(', ');
  if (!named('online')) return failed('None is online.', `Start one: ${runCommand(setup, 'worker')}`);
  const online = `Online: ${named('online')}.`;
  return named('offline')
    ? warning(`${online} Offline: ${named('offline')}.`, 'Start those, or revoke them.')
    : ok(online);
}

/** It leaves without a hello, which would displace the worker that has this token. */
async function tryWorkerToken({ config }: Setup, url: string, signal: AbortSignal): Promise<Verdict> {
  const headers = { authorization: `Bearer ${config.workerToken}` };
  const socket = new WebSocket(`${url.replace(/^http/, 'ws')}/worker`, { headers }).on('error', () => {});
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
  const url = addressOf(setup);
  const fix = setup.config.gatewayUrl
    ? ELSEWHERE
    : 'Look at the gateway’s log. If another program has its port, set PATCHBAY_PORT.';
  // No token goes to whatever else may have the port.
  const ifRunning = (name: string, look: typeof lookAtWorkers): Check => ({
    name,
    fix,
    run: async (signal) =>
      url && (await isRunning(setup, signal)) ? look(setup, url, signal) : skipped('Only a running gateway can tell.'),
  });
  return [
    { name: 'Gateway', fix, run: (signal) => lookAtGateway(setup, signal) },
    ifRunning('Workers', lookAtWorkers),
    ...(setup.config.workerToken ? [ifRunning('Worker token', tryWorkerToken)] : []),
  ];
}
