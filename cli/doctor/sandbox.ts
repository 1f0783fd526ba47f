import { existsSync } from 'node:fs';
import { Sandbox } from '../../worker/sandbox/sandbox.ts';
import { atBench } from './bench.ts';
import { type Check, failed, ok, type Setup, warning } from './check.ts';

export const sandboxCheck = ({ config, environment, home }: Setup): Check => ({
  name: 'Sandbox',
  fix: 'See docs/sandbox.md.',
  run: () =>
    atBench(async ({ spawner, scratch }) => {
      const sandbox = new Sandbox({ config, environment, spawner, repos: [], home: existsSync(home) ? home : scratch });
      const problem = await sandbox.problem().finally(() => sandbox.close());
      if (!problem) return ok('A command ran inside it.');
      return (config.sandbox === 'off' ? warning : failed)('Commands run with all the rights of your user.', problem);
    }),
});
