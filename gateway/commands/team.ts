import { Grant, type Teammate } from '../../protocol/api/team/people.ts';
import { describeApprovers } from '../../protocol/api/team/repos.ts';
import { platformOf } from '../../protocol/ids.ts';
import { inlineCode, literal } from '../../protocol/markdown.ts';
import { type Person, Role } from '../../protocol/policy.ts';
import { APPROVERS } from '../approvals/approvers.ts';
import { API_PLATFORM } from '../identity.ts';
import { roleOf } from '../people/accounts.ts';
import { hashCode } from '../people/codes.ts';
import { confirmLink, offerLink, unlink } from '../people/linking.ts';
import { answerJoin, claimFirstAdmin } from '../people/pairing.ts';
import { personNamed, setApprovers, setGrant, setRole, teamIds, teammate } from '../people/roster.ts';
import { knownRepos } from '../sessions/repos.ts';
import type { Command, Invocation } from './command.ts';
import { typedOneOf } from './offers.ts';
import { replyingToRefusals } from './refusals.ts';

const MAX_LISTED = 100;
const USAGE = [
  '`/team add telegram:123 member` (or `viewer`, `admin`)',
  '`/team grant telegram:123 REPO viewer` (or `member`, `none`, `default`)',
  '`/team remove telegram:123`',
  '`/pair CODE` admits someone who has written to me',
].join('\n');

export const team: Command = {
  name: 'team',
  summary: 'List, add and remove people',
  role: 'admin',
  anywhere: true,
  run: replyingToRefusals(async (invocation, argument) => {
    const { work, sender, reply } = invocation;
    const [verb = '', who = '', ...rest] = argument.split(/\s+/);
    const action = typedOneOf(['add', 'remove', 'grant'], verb);
    if (!action) return reply(`${await roster(invocation)}\n\n${USAGE}`);
    const person = await personNamed(work, who);
    if (!person)
      return reply(
        `I do not know who ${inlineCode(who || '?')} is. Use an id such as \`telegram:123\` or \`slack:U0ABC\`.`,
      );
    if (action === 'grant') return grant(invocation, person, rest);

    const role = action === 'remove' ? 'removed' : typedOneOf(Role.options, rest[0] ?? 'member');
    if (!role) return reply(`The roles are ${Role.options.join(', ')}.`);
    await setRole(work, person, role, sender);
    const grants = role === 'admin' ? '' : grantsText(await teammate(work, person.id));
    reply(
      role === 'removed'
        ? `${literal(person.name)} is removed. Their running and queued work stops.`
        : `${literal(person.name)} is now ${role === 'admin' ? 'an' : 'a'} ${role}${grants}.`,
    );
  }),
};

const grantsText = ({ grants }: Teammate) =>
  Object.entries(grants)
    .map(([repo, role]) => `, ${role} in ${inlineCode(repo)}`)
    .join('');

async function grant(
  { work, reply }: Invocation,
  person: Person,
  [typedRepo = '', typedRole = '']: string[],
): Promise<void> {
  const repos = await knownRepos(work);
  const repo = typedOneOf(repos, typedRepo);
  const role = typedOneOf([...Grant.options, 'default'], typedRole);
  if (!repo || !role)
    return reply(`Name a repo (${repos.map(inlineCode).join(', ')}), then viewer, member, none or default.`);
  await setGrant(work, person, repo, role === 'default' ? undefined : role);
  const held = await roleOf(work, person, repo);
  reply(`In ${inlineCode(repo)}, ${literal(person.name)} now has ${held ? `the role ${held}` : 'no access'}.`);
}

async function roster({ work }: Invocation): Promise<string> {
  const people = await teamIds(work);
  const lines = (await Promise.all(people.slice(0, MAX_LISTED).map((id) => teammate(work, id)))).map(
    (each) =>
      `- ${each.name === each.id ? '' : literal(each.name)} ${each.identities.map(inlineCode).join(', ')}: ${each.role ?? 'no role'}${grantsText(each)}`,
  );
  const more = people.length > MAX_LISTED ? `\n\n…and ${people.length - MAX_LISTED} more.` : '';
  return lines.join('\n') + more || 'Nobody is listed yet.';
}

export const pair: Command = {
  name: 'pair',
  summary: 'Admit someone by their pairing code',
  anywhere: true,
  async run({ work, sender, role, reply }, argument) {
    const [, code = '', typedRole = 'member'] = argument.match(/^(.*?)(?:\s(viewer|member|admin))?$/is) ?? [];
    if (!code) return reply('Put the code after it: `/pair ABCD-EFGH`, and `viewer` after that for read-only.');
    if (role !== 'admin') return reply(await claimFirstAdmin(work, sender, code));
    reply(
      (await answerJoin(work, hashCode(code), typedOneOf(Role.options, typedRole), sender)) ??
        'That code is unknown or has expired. They can write to me for another.',
    );
  },
};

export const link: Command = {
  name: 'link',
  summary: 'Join your Slack and Telegram accounts',
  anywhere: true,
  async run({ work, session, conversationId, sender, reply }, argument) {
    if (!session.row.private || platformOf(sender.id) === API_PLATFORM)
      return reply('Send me that in a DM on Slack or Telegram.');
    if (!argument) return reply(await offerLink(work, sender, conversationId));
    if (argument.toLowerCase() !== 'off') return work.post(conversationId, await confirmLink(work, argument));
    await unlink(work, sender);
    reply('Your accounts are separate again.');
  },
};

export const approvers: Command = {
  name: 'approvers',
  summary: 'Choose who must approve commands in a repo',
  role: 'admin',
  anywhere: true,
  async run(invocation, argument) {
    const { work, reply } = invocation;
    const [typedRepo = '', ...words] = argument.split(/[\s,]+/);
    const repo = typedOneOf(await knownRepos(work), typedRepo);
    const people = await Promise.all(
      words.filter((word) => !/^(second|off)$/i.test(word)).map((word) => personNamed(work, word)),
    );
    const isClear = words.length === 1 || (words.length > 1 && !typedOneOf(words, 'off'));
    if (repo && isClear && people.every((person) => person !== undefined))
      await setApprovers(work, repo, people, typedOneOf(words, 'second') !== undefined);
    else if (argument) reply('I changed nothing: that is not a repo followed by ids, `second` or `off`.');

    const lines = [...(await APPROVERS.all(work))].map(
      ([name, rule]) => `- ${inlineCode(name)}: ${describeApprovers({ ...rule, named: rule.named.map(inlineCode) })}`,
    );
    const usage =
      '`/approvers REPO slack:U0ABC …` names them, `second` among them rules out whoever asked, and `off` ends it.';
    reply(`${lines.join('\n') || 'In every repo, people approve their own requests.'}\n\n${usage}`);
  },
};
