// `patchbay admin`: the everyday operations, as a client of the HTTP API.
import type { Command } from 'commander';
import { codeOf } from '../../base/log.ts';
import { addAccessCommands } from './access.ts';
import { addApprovalCommands } from './approvals.ts';
import { addPeopleCommands } from './people.ts';
import { addProfileCommands } from './profiles.ts';
import { addRecordCommands } from './records.ts';
import { addRepoCommands } from './repos.ts';
import { addScheduleCommands } from './schedules.ts';
import { addSessionCommands } from './sessions.ts';
import { addSpendingCommands } from './spending.ts';
import { addStatusCommand } from './status.ts';
import { addWorkerCommands } from './workers.ts';

const EXAMPLES = `
A noun by itself lists its things, and “patchbay admin help NOUN” shows what else it does.

Examples:
  patchbay admin status
  patchbay admin people pair ABCD-EFGH
  patchbay admin rules add deny 'Bash(git push:*)' --repo app
  patchbay admin budgets set person 20
  patchbay admin audit --action blocked --json`;

export function addAdminCommands(admin: Command): void {
  admin
    .option('--json', 'print JSON, for scripts')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help to see how it is used.')
    .addHelpText('after', EXAMPLES)
    // A reader such as `head` may leave early.
    .hook(
      'preAction',
      () => void process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1)),
    );
  for (const add of [
    addStatusCommand,
    addAccessCommands,
    addWorkerCommands,
    addSessionCommands,
    addApprovalCommands,
    addPeopleCommands,
    addRepoCommands,
    addSpendingCommands,
    addProfileCommands,
    addScheduleCommands,
    addRecordCommands,
  ])
    add(admin);
}
