// The audit log, and the messages that could not be delivered.
import type { Command } from 'commander';
import { pathOf } from '../../protocol/api/paths.ts';
import { gistOf, Undelivered } from '../../protocol/api/team/undelivered.ts';
import { AuditAction, AuditEntry, type AuditFilter } from '../../protocol/audit.ts';
import { describeDetail } from '../../protocol/audit-detail.ts';
import { listOf, send } from './client.ts';
import { choiceOption, count, noun, printing } from './command.ts';
import { type Columns, done, listing, when } from './output.ts';

const AUDIT: Columns<AuditEntry> = {
  'time (utc)': ({ at }) => at.slice(0, 19).replace('T', ' '),
  person: ({ person }) => person.name,
  action: ({ action }) => action,
  repo: ({ repo }) => repo,
  detail: describeDetail,
};

const UNDELIVERED: Columns<Undelivered> = {
  id: ({ id }) => id,
  to: ({ conversationId }) => conversationId,
  written: ({ createdAt }) => when(createdAt),
  error: ({ error }) => error,
  message: gistOf,
};

export function addRecordCommands(admin: Command): void {
  admin
    .command('audit')
    .description('show who asked, what ran and who allowed it, newest first')
    .addOption(choiceOption('--action <action>', 'only these', AuditAction.options))
    .option('--person <id>', 'only this person’s')
    .option('--repo <name>', 'only this repo’s')
    .option('--session <id>', 'only this session’s')
    .option('--since <date>', 'such as 2027-01-31')
    .option('-n, --limit <count>', 'at most this many', count, 50)
    .action(
      printing(async (filter: AuditFilter & { limit: number }) =>
        listing(await listOf(AuditEntry, 'audit', filter), AUDIT, 'Nothing matches.'),
      ),
    );

  const [undelivered, list] = noun(
    admin,
    'undelivered',
    'list messages that could not be delivered, and send them again',
  );
  list.action(
    printing(async () =>
      listing(await listOf(Undelivered, 'undelivered'), UNDELIVERED, 'No message has been given up on.'),
    ),
  );
  const verb = (name: string, summary: string) =>
    undelivered.command(name).description(summary).argument('<id>', 'its number', count);
  verb('retry', 'send one again').action(
    printing((id: number) => send('POST', pathOf`undelivered/${id}/retry`).then(() => done('Queued.'))),
  );
  verb('discard', 'give up on one').action(
    printing((id: number) => send('DELETE', pathOf`undelivered/${id}`).then(() => done('Discarded.'))),
  );
}
