import { resolve } from 'node:path';
import type { Command } from 'commander';
import { commaList } from '../../protocol/api/comma-list.ts';
import { pathOf, withQuery } from '../../protocol/api/paths.ts';
import { Binding, describeApprovers, Repo, RuleEffect, TeamRule } from '../../protocol/api/team/repos.ts';
import { ask, listOf, send } from './client.ts';
import { choiceArgument, choiceOption, clearable, isOn, noun, ON_OFF, printing } from './command.ts';
import { type Columns, done, listing, oneRow, outcome } from './output.ts';

const COLUMNS: Columns<Repo> = {
  name: ({ name }) => name,
  workers: ({ workers }) => workers.map(({ name, online }) => (online ? name : `${name} (offline)`)).join(', '),
  trusted: ({ trusted }) => (trusted ? 'yes' : 'no'),
  model: ({ model }) => model,
  labels: ({ labels }) => labels.join(','),
  approvers: ({ approvers }) => approvers && describeApprovers(approvers),
  source: ({ source }) => source ?? 'PATCHBAY_REPOS',
};
const BINDINGS: Columns<Binding> = { chat: ({ place }) => place, repo: ({ repo }) => repo };
const RULES: Columns<TeamRule> = {
  effect: ({ effect }) => effect,
  repo: ({ repo }) => repo ?? '(all)',
  rule: ({ rule }) => rule,
};

const shown = (repo: Repo) => oneRow(repo, COLUMNS);

/** `.` and `../app` mean something only here. */
const sourceOf = (typed: string) => (typed.startsWith('.') ? resolve(typed) : typed);

export function addRepoCommands(admin: Command): void {
  const [repos, list] = noun(admin, 'repos', 'list, add and trust repos, and bind chats to them');
  list.action(
    printing(async () =>
      listing(await listOf(Repo, 'repos'), COLUMNS, 'There are no repos. Add one with: patchbay admin repos add URL'),
    ),
  );
  repos
    .command('add <source> [name]')
    .description('add one by its git URL or path, once a worker has fetched it')
    .action(
      printing(async (source: string, name?: string) =>
        shown(await ask(Repo, 'POST', 'repos', { source: sourceOf(source), name })),
      ),
    );
  repos
    .command('set <repo>')
    .description('set its trust, its model, or the labels that its workers need')
    .addOption(choiceOption('--trusted <on|off>', 'let its own hooks, MCP servers and allow rules count', ON_OFF))
    .option('--model <name>', 'a profile or vendor/model, or "" for the default')
    .option('--labels <a,b>', 'a worker must have these to be given its sessions', commaList)
    .action(
      printing(
        async (name: string, { trusted, model, labels }: { trusted?: string; model?: string; labels?: string[] }) =>
          shown(
            await ask(Repo, 'PATCH', pathOf`repos/${name}`, {
              trusted: isOn(trusted),
              model: clearable(model),
              labels,
            }),
          ),
      ),
    );
  repos
    .command('approvers <repo>')
    .argument('<people>', 'ids with commas between, or "" for any member', commaList)
    .description('choose who approves its commands')
    .option('--second', 'never whoever asked')
    .action(
      printing(async (name: string, named: string[], { second = false }: { second?: boolean }) =>
        shown(await ask(Repo, 'PATCH', pathOf`repos/${name}`, { approvers: { named, secondPerson: second } })),
      ),
    );
  repos
    .command('remove <repo>')
    .description('remove one that was added')
    .action(
      printing((name: string) =>
        send('DELETE', pathOf`repos/${name}`).then(() => done(`Removed ${name}. Its sessions wait until it is back.`)),
      ),
    );
  repos
    .command('bindings')
    .description('list the chats that are bound to one')
    .action(printing(async () => listing(await listOf(Binding, 'bindings'), BINDINGS, 'No chat is bound to a repo.')));
  repos
    .command('bind <chat> <repo>')
    .description('have new sessions in a chat, such as slack:C0ABC123, use it')
    .action(
      printing(async (place: string, repo: string) => {
        const binding = await ask(Binding, 'PUT', pathOf`bindings/${place}`, { repo });
        return outcome(binding, `New sessions in ${binding.place} use ${repo}.`);
      }),
    );
  repos
    .command('unbind <chat>')
    .description('have them ask for their repo again')
    .action(
      printing((place: string) => send('DELETE', pathOf`bindings/${place}`).then(() => done(`Unbound ${place}.`))),
    );

  addRuleCommands(admin);
}

function addRuleCommands(admin: Command): void {
  const [rules, list] = noun(admin, 'rules', 'list, add and remove permission rules');
  list.action(
    printing(async () =>
      listing(
        await listOf(TeamRule, 'rules'),
        RULES,
        "There are no rules. Add one with: patchbay admin rules add allow 'Bash(npm test:*)'",
      ),
    ),
  );
  const verb = (name: string, summary: string, act: (rule: TeamRule) => ReturnType<typeof add>) =>
    rules
      .command(name)
      .description(summary)
      .addArgument(choiceArgument('<effect>', 'deny beats ask beats allow', RuleEffect.options))
      .argument('<rule>', "such as 'Bash(npm test:*)' or 'Read(secrets/**)'")
      .option('--repo <name>', 'the one repo that it holds in (default: all)')
      .action(printing((effect: RuleEffect, rule: string, { repo }: { repo?: string }) => act({ effect, rule, repo })));
  verb('add', 'add one', add);
  verb('remove', 'remove one', (rule) => send('DELETE', withQuery('rules', rule)).then(() => done('Removed.')));
}

async function add(rule: TeamRule) {
  const added = await ask(TeamRule, 'POST', 'rules', rule);
  return outcome(added, `Added for ${added.repo ?? 'every repo'}: ${added.effect} ${added.rule}`);
}
