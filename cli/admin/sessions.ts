import type { Command } from 'commander';
import { pathOf } from '../../protocol/api/paths.ts';
import { ListedSession, type SessionChange, SessionSummary } from '../../protocol/api/sessions.ts';
import { formatUsd, SessionStatus } from '../../protocol/events.ts';
import { ask, listOf, send } from './client.ts';
import { choiceOption, count, noun, printing } from './command.ts';
import { type Columns, done, facts, listing, outcome, when } from './output.ts';

const COLUMNS: Columns<ListedSession> = {
  id: ({ id }) => id,
  status: ({ status }) => status,
  repo: ({ repo }) => repo,
  owner: ({ owner }) => owner.name,
  cost: ({ costUsd }) => formatUsd(costUsd),
  updated: ({ updatedAt }) => when(updatedAt),
  title: ({ title }) => title,
};

const shown = (session: SessionSummary) =>
  outcome(
    session,
    facts({
      Session: session.id,
      Title: session.title,
      Status: [session.status, session.pinned && 'pinned', session.archived && 'archived'].filter(Boolean).join(', '),
      Owner: `${session.owner.name} (${session.owner.id})`,
      Repo: session.repo,
      Worker: session.workerId,
      Model: session.model ?? 'the default',
      Mode: session.mode,
      Turns: session.turns,
      Cost: formatUsd(session.costUsd),
      Updated: when(session.updatedAt),
    }),
  );

const change = async (id: string, fields: SessionChange) =>
  shown(await ask(SessionSummary, 'PATCH', pathOf`sessions/${id}`, fields));

type Filter = { search?: string; repo?: string; status?: string; owner?: string; archived?: true; limit: number };

export function addSessionCommands(admin: Command): void {
  const [sessions, list] = noun(admin, 'sessions', 'list, search, stop, archive and delete sessions');
  list
    .option('-s, --search <words>', 'only those that hold all these words')
    .option('--repo <name>', 'only those of this repo')
    .option('--owner <id>', 'only this person’s')
    .addOption(choiceOption('--status <status>', 'only those in this state', SessionStatus.options))
    .option('--archived', 'the archived ones')
    .option('-n, --limit <count>', 'at most this many', count, 20)
    .action(
      printing(async ({ search: q, ...filter }: Filter) =>
        listing(await listOf(ListedSession, 'sessions', { q, ...filter }), COLUMNS, 'No sessions match.'),
      ),
    );
  sessions
    .command('show <id>')
    .description('show its settings and cost')
    .action(printing(async (id: string) => shown(await ask(SessionSummary, 'GET', pathOf`sessions/${id}`))));
  sessions
    .command('stop <id>')
    .description('stop its turn')
    .action(
      printing((id: string) => send('POST', pathOf`chat/${id}/abort`).then(() => done(`Nothing runs in ${id} now.`))),
    );
  sessions
    .command('rename <id> <title>')
    .description('give it a title')
    .action(printing((id: string, title: string) => change(id, { title })));
  sessions
    .command('archive <id>')
    .description('take it off the list')
    .option('--undo', 'put it back')
    .action(printing((id: string, { undo }: { undo?: true }) => change(id, { archived: !undo })));
  sessions
    .command('delete <id>')
    .description('delete it, with its log and files, for good')
    .action(printing((id: string) => send('DELETE', pathOf`sessions/${id}`).then(() => done(`Deleted ${id}.`))));
}
