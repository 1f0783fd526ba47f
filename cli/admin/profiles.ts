import type { Command } from 'commander';
import { commaList } from '../../protocol/api/comma-list.ts';
import { pathOf } from '../../protocol/api/paths.ts';
import { NamedProfile } from '../../protocol/api/team/profiles.ts';
import { Effort } from '../../protocol/profiles.ts';
import { ask, listOf, send } from './client.ts';
import { choiceOption, clearable, isOn, noun, ON_OFF, printing } from './command.ts';
import { type Columns, done, listing, outcome, table } from './output.ts';

const COLUMNS: Columns<NamedProfile> = {
  name: ({ name }) => name,
  model: ({ model }) => model,
  effort: ({ effort }) => effort,
  small: ({ smallModel }) => smallModel,
  fallbacks: ({ fallbacks }) => fallbacks?.join(','),
  tools: ({ textOnly }) => (textOnly ? 'no' : 'yes'),
};

type Fields = { model?: string; effort?: string; small?: string; fallbacks?: string[]; textOnly?: string };

async function set(name: string, { model, effort, small, fallbacks, textOnly }: Fields) {
  const profile = await ask(NamedProfile, 'PATCH', pathOf`profiles/${name}`, {
    model: clearable(model),
    effort: clearable(effort?.toLowerCase()),
    smallModel: clearable(small),
    fallbacks,
    textOnly: isOn(textOnly),
  });
  const warning =
    profile.unreachable.length > 0 ? `\n\nNo worker can reach ${profile.unreachable.join(' or ')} yet.` : '';
  return outcome(profile, (await table([profile], COLUMNS)) + warning);
}

export function addProfileCommands(admin: Command): void {
  const [profiles, list] = noun(admin, 'profiles', 'list and set model profiles');
  list.action(
    printing(async () =>
      listing(
        await listOf(NamedProfile, 'profiles'),
        COLUMNS,
        'There are no profiles. Make one with: patchbay admin profiles set NAME --model VENDOR/MODEL',
      ),
    ),
  );
  profiles
    .command('set <name>')
    .description('make or change one; "" clears a field, and the one named default serves everyone')
    .option('--model <vendor/model>', 'such as anthropic/claude-opus-5-6')
    .option('--effort <effort>', Effort.options.join(', '))
    .option('--small <vendor/model>', 'for summaries and other chores')
    .option('--fallbacks <a,b>', 'tried in order when the model cannot be reached', commaList)
    .addOption(choiceOption('--text-only <on|off>', 'give the model no tools', ON_OFF))
    .action(printing(set));
  profiles
    .command('remove <name>')
    .description('remove one')
    .action(printing((name: string) => send('DELETE', pathOf`profiles/${name}`).then(() => done(`Removed ${name}.`))));
}
