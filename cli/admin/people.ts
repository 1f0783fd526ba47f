import type { Command } from 'commander';
import { pathOf } from '../../protocol/api/paths.ts';
import { Grant, Pairing, Teammate } from '../../protocol/api/team/people.ts';
import { Role } from '../../protocol/policy.ts';
import { ask, listOf, send } from './client.ts';
import { choiceArgument, noun, printing } from './command.ts';
import { type Columns, done, listing, oneRow, when } from './output.ts';

const COLUMNS: Columns<Teammate> = {
  id: ({ id }) => id,
  name: ({ id, name }) => name !== id && name,
  role: ({ role }) => role ?? 'none',
  grants: ({ grants }) =>
    Object.entries(grants)
      .map(([repo, grant]) => `${repo}:${grant}`)
      .join(','),
  linked: ({ identities }) => identities.slice(1).join(','),
};

const WAITING: Columns<Pairing> = {
  id: ({ person }) => person.id,
  name: ({ person }) => person.name,
  expires: ({ expiresAt }) => when(expiresAt),
};

const roleArgument = () => choiceArgument('[role]', 'their role', Role.options).default('member');

const change = async (method: 'POST' | 'PUT' | 'DELETE', path: string, body?: object) =>
  oneRow(await ask(Teammate, method, path, body), COLUMNS);

export function addPeopleCommands(admin: Command): void {
  const [people, list] = noun(admin, 'people', 'list, admit and remove people, and set their roles');
  list.action(
    printing(async () =>
      listing(
        await listOf(Teammate, 'people'),
        COLUMNS,
        'Nobody is listed. Have them write to the bot, then: patchbay admin people pair CODE',
      ),
    ),
  );
  people
    .command('waiting')
    .description('list the strangers who have asked to be let in')
    .action(printing(async () => listing(await listOf(Pairing, 'pairings'), WAITING, 'Nobody is waiting.')));
  people
    .command('pair')
    .description('let one of them in')
    .argument('<code>', 'the code that the bot gave them, or their id')
    .addArgument(roleArgument())
    .action(
      printing((typed: string, role: Role) =>
        change('POST', 'pairings', { [typed.includes(':') ? 'person' : 'code']: typed, role }),
      ),
    );
  people
    .command('refuse <id>')
    .description('refuse one of them')
    .action(printing((id: string) => send('DELETE', pathOf`pairings/${id}`).then(() => done(`Refused ${id}.`))));
  people
    .command('set')
    .alias('add')
    .description('add a person, or change their role')
    .argument('<person>', 'an id such as telegram:123 or slack:U0ABC, or a known name')
    .addArgument(choiceArgument('<role>', 'their role', Role.options))
    .option('--name <name>', 'what to call them')
    .action(
      printing((id: string, role: Role, { name }: { name?: string }) =>
        change('PUT', pathOf`people/${id}`, { role, name }),
      ),
    );
  people
    .command('grant <person> <repo>')
    .description('give them another role in one repo')
    .addArgument(choiceArgument('<role>', 'default takes the grant away', [...Grant.options, 'default']))
    .action(
      printing((id: string, repo: string, grant: string) => {
        const path = pathOf`people/${id}/grants/${repo}`;
        return grant === 'default' ? change('DELETE', path) : change('PUT', path, { grant });
      }),
    );
  people
    .command('remove <person>')
    .description('take away their role and grants, and stop their work')
    .action(printing((id: string) => change('DELETE', pathOf`people/${id}`)));
}
