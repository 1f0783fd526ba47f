// `start`, `gateway` and `worker`: the same wiring, with one part or both.
import { hostname } from 'node:os';
import { join } from 'node:path';
import { SECOND_MS } from '../base/clock.ts';
import { createLogger, type Logger, UserError } from '../base/log.ts';
import { Redactor } from '../base/redact.ts';
import { newToken } from '../gateway/tokens.ts';
import { forbidCoreDumps } from '../worker/process/core-dumps.ts';
import { credentialOf, resolveRepos } from '../worker/workspace/repos.ts';
import { localUrl } from './address.ts';
import { adviceFor, gatewayGaps, workerGaps } from './advice.ts';
import { type Config, loadConfig } from './config.ts';
import { ADMIN_TOKEN_FILE, GATEWAY_URL_FILE, gatewayIdOf, homePath, prepareHome, record, remember } from './home.ts';
import { commandLine } from './invocation.ts';
import { lockHome } from './lock.ts';
import { writeLogLine } from './log-output.ts';
import { tuneForTurns } from './tuning.ts';

const SHUTDOWN_MS = 10 * SECOND_MS;

interface Setup {
  home: string;
  config: Config;
  log: Logger;
  redactor: Redactor;
}

export async function serve(roles: ('gateway' | 'worker')[], _options: { join?: boolean } = {}): Promise<void> {
  forbidCoreDumps();
  const home = homePath(process.env);
  prepareHome(home);
  const { config, secrets, environment } = await loadConfig(home, process.env);
  const repos = roles.includes('worker') ? resolveRepos(config.repos, process.cwd(), config.inPlace) : undefined;
  const databasePassword = config.databaseUrl && new URL(config.databaseUrl).password;
  const redactor = new Redactor([...secrets, ...(repos ?? []).map(credentialOf)]);
  // Not masked bare: a password such as `postgres` is also an ordinary word in a repo.
  if (databasePassword) redactor.add(`:${databasePassword}@`);
  const log = createLogger(config.logLevel, redactor, writeLogLine);
  const setup = { home, config, log, redactor };
  process.on('unhandledRejection', (err) => log.error({ err }, 'A background task failed'));

  const closers: (() => Promise<void>)[] = [];
  for (const role of roles) closers.push(await lockHome(home, role));
  const gateway = roles.includes('gateway') ? await launchGateway(setup) : undefined;
  const report: string[] = [];
  if (gateway) {
    closers.push(gateway.close);
    const platforms = [config.slack.botToken && 'Slack', config.telegram.botToken && 'Telegram'].filter(Boolean);
    report.push(
      `Patchbay is listening on ${gateway.url}${platforms.length > 0 ? `, for ${platforms.join(' and ')}` : ''}.`,
    );
    const code = platforms.length > 0 && (await gateway.offerFirstAdmin());
    if (code)
      report.push(
        `To become its first admin, send the bot this in a DM: ${config.telegram.botToken ? '' : '@bot '}/pair ${code}`,
      );
  }
  if (repos) {
    const gatewayUrl = gateway?.url ?? config.gatewayUrl ?? localUrl(config.host, config.port);
    const token = gateway ? await gateway.enrolLocalWorker(hostname()) : (config.workerToken ?? noWorkerToken(home));
    redactor.add(token);
    const { startWorker } = await import('../worker/worker.ts');
    const worker = startWorker({ ...setup, gatewayUrl, token, repos, environment });
    closers.push(worker.close);
    if (gateway) await worker.linked;
    else void worker.linked.then(() => log.info(`Linked to the gateway at ${gatewayUrl}`));
    report.push(`The worker has ${repos.map(({ name }) => name).join(', ') || 'no repo'}, and uses ${config.model}.`);
    const problem = await worker.sandboxProblem;
    if (problem) report.push(`Commands run with no sandbox. ${problem}`);
  }
  if (gateway) report.push(`To talk to it from another terminal: ${commandLine(home, 'chat')}`);
  // Until here a signal simply kills. The listeners stay, because under npm each signal arrives twice.
  const stopRequested = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  const gaps = [...(repos ? workerGaps(config, repos) : []), ...(gateway ? gatewayGaps(config) : [])];
  process.stdout.write(`${report.join('\n')}\n${adviceFor(gaps, join(home, '.env'))}`);

  tuneForTurns();
  await stopRequested;
  // Being killed loses nothing either, so a tidy stop is worth only a short wait.
  setTimeout(() => process.exit(), SHUTDOWN_MS);
  for (const close of closers.reverse()) await close();
  process.exit();
}

async function launchGateway({ home, config, log, redactor }: Setup) {
  const adminToken = config.adminToken ?? remember(home, ADMIN_TOKEN_FILE, () => newToken('admin'));
  redactor.add(adminToken);
  const { startGateway } = await import('../gateway/gateway.ts');
  const gateway = await startGateway({
    id: gatewayIdOf(home),
    config,
    adminToken,
    dataFolder: join(home, 'data'),
    log,
    redactor,
  });
  return { ...gateway, url: record(home, GATEWAY_URL_FILE, localUrl(config.host, gateway.port)) };
}

function noWorkerToken(home: string): never {
  throw new UserError(
    `A worker needs PATCHBAY_WORKER_TOKEN, and PATCHBAY_GATEWAY_URL if the gateway is elsewhere. Add them to ${join(home, '.env')}.\n` +
      `Create the token on the gateway with POST /api/v1/workers. Or run both on one machine with: ${commandLine(home, 'start')}`,
  );
}
