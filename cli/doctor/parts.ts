// The checks of what each part is set up with, as against those of whatever is running.
import type { Check, Setup } from './check.ts';
import { databaseCheck } from './database.ts';
import { modelChecks } from './models.ts';
import { repoChecks } from './repos.ts';
import { sandboxCheck } from './sandbox.ts';
import { slackChecks } from './slack.ts';
import { telegramCheck } from './telegram.ts';

export const workerSetupChecks = (setup: Setup, sandbox = sandboxCheck(setup)): Check[] => [
  ...modelChecks(setup),
  ...repoChecks(setup),
  sandbox,
];

export const gatewaySetupChecks = (setup: Setup): Check[] => [
  telegramCheck(setup),
  ...slackChecks(setup),
  databaseCheck(setup),
];
