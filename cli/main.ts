#!/usr/bin/env node
import { Command } from 'commander';
import { UserError } from '../base/log.ts';
import manifest from '../package.json' with { type: 'json' };
import type { RestoreFlags } from './backup/restore.ts';
import type { ChatOptions } from './chat/chat.ts';
import { addSetupCommands } from './setup-commands.ts';

const serve =
  (...roles: ('gateway' | 'worker')[]) =>
  async (options: { join?: boolean }) =>
    (await import('./serve.ts')).serve(roles, options);

const program = new Command('patchbay')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Run patchbay --help to see what there is.')
  .hook('preAction', async () => {
    if (Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name)))
      (await import('./proxy.ts')).followProxy();
  });

const start = () => serve('gateway', 'worker')({});

program
  .command('start')
  .description('run a gateway and one worker')
  .action(async () => {
    if (process.stdin.isTTY) await (await import('./init/init.ts')).offerInit();
    await start();
  });
addSetupCommands(program, start);
program
  .command('gateway')
  .description('run only the gateway: the bots, the database and the API')
  .action(serve('gateway'));
program
  .command('worker')
  .description('run only a worker, which dials PATCHBAY_GATEWAY_URL')
  .option('--join', 'once linked, save the gateway’s address and the token in the home’s .env')
  .action(serve('worker'));
program
  .command('chat')
  .description('talk to the agent from this terminal')
  .option('-p, --print <message>', 'send one message, print the answer and leave')
  .option('-s, --session <id>', 'go on with an earlier session')
  .option('-r, --repo <name>', 'the repo for a new session')
  .action(async (options: ChatOptions) => {
    process.exitCode = await (await import('./chat/chat.ts')).chat(options);
  });
program
  .command('backup')
  .description('save the database to one file, even while Patchbay runs')
  .argument('[path]', 'a new file, or a folder (default: this folder)')
  .action(async (path?: string) => (await import('./backup/backup.ts')).backup(path));
program
  .command('restore')
  .description('load a backup into the embedded database, or into PATCHBAY_DATABASE_URL')
  .argument('<file>', 'what patchbay backup wrote')
  .option('--check', 'only check that the file is whole')
  .option('--replace', 'delete what the database holds, but for its audit log')
  .option('--resume', 'Patchbay has not run since the backup, so unfinished turns go on without asking')
  .action(async (file: string, flags: RestoreFlags) => (await import('./backup/restore.ts')).restore(file, flags));
const admin = program.command('admin').description('run the gateway from a shell: workers, people, budgets and more');
if (process.argv.includes('admin')) (await import('./admin/admin.ts')).addAdminCommands(admin);

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof UserError ? error.message : error);
  process.exit(1);
}
