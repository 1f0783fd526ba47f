// `patchbay doctor`: every check at once, and the fix for each that fails.
import { join } from 'node:path';
import { UserError } from '../../base/log.ts';
import { wholeNumber } from '../../protocol/settings.ts';
import { botsOf, loadConfig } from '../config.ts';
import { ENV_FILE, YAML_FILE } from '../config-files.ts';
import { homePath } from '../home.ts';
import { withProgress } from '../progress.ts';
import {
  CHECK_SECONDS,
  type Check,
  type Finding,
  failed,
  hasFailed,
  ok,
  runChecks,
  type Setup,
  warning,
} from './check.ts';
import { gatewayChecks } from './gateway.ts';
import { gatewaySetupChecks, workerSetupChecks } from './parts.ts';
import { describeFindings } from './report.ts';

export interface DoctorOptions {
  only?: 'gateway' | 'worker';
  json?: boolean;
  timeout?: string;
}

function setupChecks(setup: Setup, only?: DoctorOptions['only']): Check[] {
  const { config } = setup;
  const isWorker = only ? only === 'worker' : config.workerToken && config.gatewayUrl && botsOf(config).length === 0;
  return [...(only === 'gateway' ? [] : workerSetupChecks(setup)), ...(isWorker ? [] : gatewaySetupChecks(setup))];
}

async function examine(home: string, only: DoctorOptions['only'], limitSeconds: number): Promise<Finding[]> {
  const name = 'Settings';
  let setup: Setup;
  try {
    setup = { home, ...(await loadConfig(home, process.env)) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return error.message.split('\n').map((fix) => ({ name, ...failed('Patchbay cannot start with these.', fix) }));
  }
  const settings = setup.doubts.map((doubt) => warning(doubt, 'Rename it, unless it is for another program.'));
  if (settings.length === 0) settings.push(ok(`Nothing is wrong in ${join(home, ENV_FILE)} or ${YAML_FILE}.`));
  const findings = await runChecks(setup, [...setupChecks(setup, only), ...gatewayChecks(setup)], limitSeconds);
  return [...settings.map((verdict) => ({ name, ...verdict })), ...findings];
}

/** Returns the exit code. */
export async function doctor({ only, json, timeout }: DoctorOptions): Promise<number> {
  const limit = wholeNumber(1, 600).default(CHECK_SECONDS).safeParse(timeout);
  if (!limit.success) throw new UserError(`--timeout: ${limit.error.issues[0]?.message}.`);
  const look = () => examine(homePath(process.env), only, limit.data);
  const checks = await (json ? look() : withProgress('Checking', look));
  const failures = checks.filter(({ status }) => status === 'failed').length;
  const summary = failures === 0 ? 'No check failed.' : `${failures} of ${checks.length} checks failed.`;
  console.log(
    json ? JSON.stringify({ ok: failures === 0, checks }, null, 2) : `${describeFindings(checks)}\n\n${summary}`,
  );
  return hasFailed(checks) ? 1 : 0;
}
