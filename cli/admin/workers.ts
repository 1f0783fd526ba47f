import type { Command } from 'commander';
import { commaList } from '../../protocol/api/comma-list.ts';
import { pathOf } from '../../protocol/api/paths.ts';
import { Worker, type WorkerChange, WorkerCredentials } from '../../protocol/api/workers.ts';
import { ask, listOf, send } from './client.ts';
import { clearable, noun, printing } from './command.ts';
import { named } from './named.ts';
import { type Columns, done, listing, oneRow, outcome, when } from './output.ts';

const COLUMNS: Columns<Worker> = {
  id: ({ id }) => id,
  name: ({ name }) => name,
  status: ({ status }) => status,
  turns: ({ running, capacity }) => `${running}/${capacity}`,
  repos: ({ repos }) => repos.join(','),
  labels: ({ labels, ownLabels }) => [...new Set([...labels, ...ownLabels])].join(','),
  seen: ({ seenAt }) => when(seenAt) ?? 'never',
};

interface Fields {
  name?: string;
  labels?: string[];
  repos?: string[];
  owner?: string;
}

const withFields = (command: Command) =>
  command
    .option('--labels <a,b>', 'its labels', commaList)
    .option('--repos <a,b>', 'the only repos that it may serve, or "" for any', commaList)
    .option('--owner <id>', 'the only person that it serves, or "" for all');

const changeOf = ({ name, labels, repos, owner }: Fields): WorkerChange => ({
  name,
  labels,
  allowedRepos: repos?.length === 0 ? null : repos,
  ownerId: clearable(owner),
});

const pathTo = async (typed: string) => pathOf`workers/${(await named(Worker, 'workers', typed)).id}`;

const howToJoin = (credentials: WorkerCredentials) =>
  outcome(
    credentials,
    `Run this on the worker’s machine. It holds the token, which is shown only now.\n\n${credentials.command}`,
  );

const shown = (worker: Worker) => oneRow(worker, COLUMNS);

export function addWorkerCommands(admin: Command): void {
  const [workers, list] = noun(admin, 'workers', 'list, add, drain and revoke workers');
  list.action(
    printing(async () =>
      listing(
        await listOf(Worker, 'workers'),
        COLUMNS,
        'There are no workers. Add one with: patchbay admin workers add NAME',
      ),
    ),
  );
  withFields(workers.command('add <name>'))
    .description('add one, and print the command by which it joins')
    .action(
      printing(async (name: string, fields: Fields) =>
        howToJoin(await ask(WorkerCredentials, 'POST', 'workers', changeOf({ ...fields, name }))),
      ),
    );
  withFields(workers.command('set <worker>').option('--name <name>', 'a new name'))
    .description('change its name, labels, repos or owner')
    .action(
      printing(async (typed: string, fields: Fields) =>
        shown(await ask(Worker, 'PATCH', await pathTo(typed), changeOf(fields))),
      ),
    );
  for (const [verb, summary] of Object.entries({ drain: 'give it no new turns', undrain: 'give it turns again' }))
    workers
      .command(`${verb} <worker>`)
      .description(summary)
      .action(printing(async (typed: string) => shown(await ask(Worker, 'POST', `${await pathTo(typed)}/${verb}`))));
  workers
    .command('rotate <worker>')
    .description('replace its token')
    .action(
      printing(async (typed: string) =>
        howToJoin(await ask(WorkerCredentials, 'POST', `${await pathTo(typed)}/rotate`)),
      ),
    );
  workers
    .command('revoke <worker>')
    .description('cut it off for good')
    .action(
      printing(async (typed: string) => {
        await send('DELETE', await pathTo(typed));
        return done(`Revoked ${typed}.`);
      }),
    );
}
