import type { Command } from 'commander';
import { PendingApproval } from '../../protocol/api/approvals.ts';
import { pathOf } from '../../protocol/api/paths.ts';
import type { Ask } from '../../protocol/ask.ts';
import { listOf, send } from './client.ts';
import { count, noun, printing } from './command.ts';
import { done, oneLine, outcome, when } from './output.ts';

const numbered = (options: string[]) => options.map((option, index) => `${index + 1}. ${option}`);

/** Whole, so that nobody allows what they have seen only a part of. */
function linesOf(ask: Ask): string[] {
  switch (ask.kind) {
    case 'tool':
      return [ask.title, ask.detail.text, ...ask.notes, ...ask.rules.map((rule) => `--always adds ${rule}`)];
    case 'question':
      return [ask.question, ...numbered(ask.options)];
    case 'repo':
      return ['Which repo?', ...numbered(ask.options)];
    case 'plan':
      return [ask.plan];
    default:
      return [ask.reason];
  }
}

/** The indent keeps a command's own lines from passing for another request. */
const entryOf = ({ id, requestedBy, repo, sessionId, createdAt, ask }: PendingApproval) =>
  [oneLine([id, requestedBy?.name, repo, sessionId, when(createdAt)].filter(Boolean).join(' · ')), ...linesOf(ask)]
    .join('\n')
    .replaceAll('\n', '\n  │ ');

const decide = (id: string, action: string, words: string) =>
  send('POST', pathOf`approvals/${id}`, { action }).then(() => done(words));

export function addApprovalCommands(admin: Command): void {
  const [approvals, list] = noun(admin, 'approvals', 'list what waits for a person, and allow or deny it');
  list.action(
    printing(async () => {
      const pending = await listOf(PendingApproval, 'approvals');
      return outcome(pending, pending.map(entryOf).join('\n\n') || 'Nothing waits for approval.');
    }),
  );
  approvals
    .command('allow <id>')
    .description('allow it')
    .option('--always', 'and add its rule to the session')
    .action(
      printing((id: string, { always }: { always?: true }) => decide(id, always ? 'always' : 'allow', 'Allowed.')),
    );
  approvals
    .command('deny <id>')
    .description('deny it')
    .action(printing((id: string) => decide(id, 'deny', 'Denied.')));
  approvals
    .command('pick <id>')
    .argument('<number>', 'the option’s number in the list', count)
    .description('answer a question')
    .action(printing((id: string, option: number) => decide(id, `pick:${option - 1}`, 'Answered.')));
}
