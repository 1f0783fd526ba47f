import { readAudit } from '../../db/queries/audit.ts';
import { AuditAction, type AuditEntry, AuditFilter } from '../../protocol/audit.ts';
import { describeDetail } from '../../protocol/audit-detail.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import { storeFile } from '../files.ts';
import type { Command } from './command.ts';

const SHOWN = 15;
const EXPORTED = 2000;
const USAGE = `Narrow it with \`person=telegram:123\`, \`repo=NAME\`, \`session=ID\`, \`since=2027-01-31\` or \`action=\` and one of ${AuditAction.options.join(', ')}. Add \`export\` for a file.`;

function line(entry: AuditEntry): string {
  const { at, action, person, repo } = entry;
  return `- ${at.slice(5, 16).replace('T', ' ')} **${literal(person.name)}** ${action}${repo ? ` in ${literal(repo)}` : ''}: ${inlineCode(shorten(describeDetail(entry), 160))}`;
}

export const audit: Command = {
  name: 'audit',
  summary: 'Show who asked, what ran, and who allowed it',
  role: 'admin',
  anywhere: true,
  async run({ work, session, conversationId, reply }, argument) {
    if (!session.row.private) return reply('The audit log covers private chats too, so ask me for it in a DM.');
    const words = argument.split(/\s+/).filter(Boolean);
    const terms = words
      .filter((word) => word.toLowerCase() !== 'export')
      .map((word) => [word.split('=')[0]?.toLowerCase(), word.slice(word.indexOf('=') + 1)]);
    const filter = AuditFilter.strict().safeParse(Object.fromEntries(terms)).data;
    if (!filter) return reply(`I could not read that. ${USAGE}`);

    const exporting = terms.length < words.length;
    const entries = await readAudit(work.tx, filter, exporting ? EXPORTED : SHOWN);
    if (!exporting || entries.length === 0)
      return reply(
        `${entries.map(line).join('\n') || 'Nothing matches.'}\n\nNewest first, in UTC. ${argument ? '' : USAGE}`,
      );
    const content = Buffer.from(entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
    const file = await storeFile(
      work.tx,
      session.row.id,
      { name: 'audit.jsonl', mediaType: 'application/jsonl' },
      content,
    );
    const markdown =
      entries.length < EXPORTED
        ? 'The audit log.'
        : `The newest ${EXPORTED} entries. \`GET /api/v1/audit\` has them all.`;
    work.post(conversationId, { kind: 'notice', markdown, file });
  },
};
