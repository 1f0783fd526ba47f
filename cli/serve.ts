// `start`, `gateway` and `worker`: the same wiring, with one part or both.
import { hostname } from 'node:os';
import { join } from 'node:path';
import { type Logger, UserError } from '../base/log.ts';
import { createLogger } from '../base/logger.ts';
import { Redactor } from '../base/redact.ts';
import { localUrl } from '../gateway/address.ts';
import { newToken } from '../gateway/tokens.ts';
import { forbidCoreDumps } from '../worker/process/core-dumps.ts';
import type { Worker } from '../worker/worker.ts';
import { credentialOf, type Repo, resolveRepos } from '../worker/workspace/repos.ts';
import { adviceFor, gatewayGaps, workerGaps } from './advice.ts';
import { botsOf, type Config, loadConfig } from './config.ts';
import {
  ADMIN_TOKEN_FILE,
  dataFolderOf,
  GATEWAY_URL_FILE,
  gatewayIdOf,
  homePath,
  prepareHome,
  record,
  remember,
} from './home.ts';
import { commandLine } from './invocation.ts';
import { lockHome } from './lock.ts';
import { writeLogLine } from './log-output.ts';
import { lastAnswersSent, stopOnSignal } from './stopping.ts';
import { tuneForTurns } from './tuning.ts';

interface Setup {
  home: string;
  config: Config;
  log: Logger;
  redactor: Redactor;
}

export async function serve(roles: ('gateway' | 'worker')[], options: { join?: boolean } = {}): Promise<void> {
  forbidCoreDumps();
  const home = homePath(process.env);
  prepareHome(home);
  const { config, secrets, environment, doubts } = await loadConfig(home, process.env);
  const repos = roles.includes('worker') ? resolveRepos(config.repos, process.cwd(), config.inPlace) : undefined;
  const databasePassword = config.databaseUrl && new URL(config.databaseUrl).password;
  const redactor = new Redactor([...secrets, ...(repos ?? []).map(credentialOf)]);
  // Not masked bare: a password such as `postgres` is also an ordinary word in a repo.
  if (databasePassword) redactor.add(`:${databasePassword}@`);
  const log = createLogger(config.logLevel, redactor, writeLogLine);
  for (const doubt of doubts) log.warn(doubt);
  const setup = { home, config, log, redactor };
  process.on('unhandledRejection', (err) => log.error({ err }, 'A background task failed'));

  const closers: (() => Promise<void>)[] = [];
  for (const role of roles) closers.push(await lockHome(home, role));
  const gateway = roles.includes('gateway') ? await launchGateway(setup) : undefined;
  const report: string[] = [];
  if (gateway) {
    closers.push(gateway.close);
    const platforms = botsOf(config);
    report.push(
      `Patchbay is listening on ${gateway.url}${platforms.length > 0 ? `, for ${platforms.join(' and ')}` : ''}.`,
    );
    const code = platforms.length > 0 && (await gateway.offerFirstAdmin());
    if (code)
      report.push(
        `To become its first admin, send the bot this in a DM: ${config.telegram.botToken ? '' : '@bot '}/pair ${code}`,
      );
  }
  const worker = repos && (await launchWorker({ ...setup, repos, environment }, gateway, options));
  if (repos && worker) {
    if (gateway) closers.push(() => lastAnswersSent(gateway.context.db));
    closers.push(worker.close);
    report.push(`The worker has ${repos.map(({ name }) => name).join(', ') || 'no repo'}, and uses ${config.model}.`);
    const problem = await worker.sandboxProblem;
    if (problem) report.push(`Commands run with no sandbox. ${problem}`);
  }
  if (gateway) report.push(`To talk to it from another terminal: ${commandLine(home, 'chat')}`);
  if (gateway && process.stdout.isTTY)
    report.push(await (await import('./console-link.ts')).consoleInvitation(gateway.context, gateway.url));
  async function close(): Promise<void> {
    for (const each of closers.reverse()) await each();
  }
  // Until here a signal simply kills.
  const stopped = stopOnSignal(close, worker, config.drainSeconds);
  const gaps = [...(repos ? workerGaps(config, repos) : []), ...(gateway ? gatewayGaps(config) : [])];
  process.stdout.write(`${report.join('\n')}\n${adviceFor(gaps, join(home, '.env'))}`);

  tuneForTurns();
  await stopped;
}

async function launchWorker(
  setup: Setup & { repos: Repo[]; environment: NodeJS.ProcessEnv },
  gateway: Awaited<ReturnType<typeof launchGateway>> | undefined,
  options: { join?: boolean },
): Promise<Worker> {
  const { home, config, log, redactor } = setup;
  const token = gateway ? await gateway.enrolLocalWorker(hostname()) : (config.workerToken ?? noWorkerToken(home));
  redactor.add(token);
  const { startWorker } = await import('../worker/worker.ts');
  if (gateway) {
    const worker = startWorker({ ...setup, addresses: [{ url: gateway.url }], token });
    await worker.linked;
    return worker;
  }
  const { gatewayAddresses, rememberGateway } = await import('./joining.ts');
  const worker = startWorker({ ...setup, addresses: gatewayAddresses(config), token });
  void worker.linked.then(async () => {
    if (!options.join) return log.info('Linked to the gateway');
    await rememberGateway(home, config, token);
    const saved = `The address and the token are saved in ${home}.`;
    process.stdout.write(`Joined. ${saved}\nFrom now on, start this worker with: ${commandLine(home, 'worker')}\n`);
  });
  return worker;
}

async function launchGateway({ home, config, log, redactor }: Setup) {
  const adminToken = config.adminToken ?? remember(home, ADMIN_TOKEN_FILE, () => newToken('admin'));
  redactor.add(adminToken);
  const { startGateway } = await import('../gateway/gateway.ts');
  const gateway = await startGateway({
    id: gatewayIdOf(home),
    config,
    adminToken,
    dataFolder: dataFolderOf(home),
    log,
    redactor,
  });
  return { ...gateway, url: record(home, GATEWAY_URL_FILE, localUrl(config.host, gateway.port)) };
}

function noWorkerToken(home: string): never {
  throw new UserError(
    `A worker needs PATCHBAY_WORKER_TOKEN, and PATCHBAY_GATEWAY_URL if the gateway is elsewhere. Add them to ${join(home, '.env')}.\n` +
      `Creating a worker in the console, or with POST /api/v1/workers, gives a command that does so. Or run both on one machine with: ${commandLine(home, 'start')}`,
  );
}
