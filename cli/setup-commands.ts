import { type Command, Option } from 'commander';
import type { DoctorOptions } from './doctor/doctor.ts';
import type { InitOptions } from './init/unattended.ts';

/** Adds `init`, `doctor` and `schema`. */
export function addSetupCommands(program: Command, start: () => Promise<void>): void {
  program
    .command('init')
    .description('set up a model, a repo and a bot, and check each')
    .option('-y, --yes', 'ask nothing, as with any other option; keys and tokens come from the environment')
    .option('--model <name>', 'such as anthropic/claude-sonnet-5-6')
    .option('--repo <repos...>', 'paths or git URLs to add')
    .option('--admin <ids...>', 'admins to add, such as telegram:123456')
    .addOption(new Option('--import <from...>', 'copy MCP servers, skills and rules').choices(['claude', 'codex']))
    .option('--force', 'replace saved values that differ')
    .option('--skip-checks', 'save without trying anything')
    .option('--dry-run', 'check and preview, but save nothing')
    .action(async (options: InitOptions) => {
      const outcome = await (await import('./init/init.ts')).init(options);
      // A check that ran out of time may still hold a connection.
      return outcome === 'start' ? start() : process.exit(outcome);
    });
  program
    .command('doctor')
    .description('check the tokens, model, repos, sandbox, database and workers, and say how to fix each')
    .addOption(new Option('--only <part>', 'for a machine that runs just one part').choices(['gateway', 'worker']))
    .option('--timeout <seconds>', 'the time limit of each check (default: 30)')
    .option('--json', 'print the findings as JSON')
    .action(async (options: DoctorOptions) => process.exit(await (await import('./doctor/doctor.ts')).doctor(options)));
  program
    .command('schema')
    .description('print the JSON Schema of config.yaml')
    .action(async () => console.log(JSON.stringify((await import('./config-schema.ts')).configSchema(), null, 2)));
}
