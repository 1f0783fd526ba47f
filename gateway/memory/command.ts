import { listMemories } from '../../db/queries/memories.ts';
import { inlineCode, literal, plural, shorten } from '../../protocol/markdown.ts';
import { type Fact, FactId } from '../../protocol/memory.ts';
import type { Command, Invocation } from '../commands/command.ts';
import type { Offer } from '../commands/offers.ts';
import { atLeast, roleOf } from '../people/accounts.ts';
import { reposFor } from '../sessions/repos.ts';
import { forgetFacts, searchWordsOf } from './facts.ts';
import { factOf, personalScopes, repoScopes, VIEWERS_CANNOT } from './scopes.ts';

const PAGE_FACTS = 8;
const FORGET = /^(?:forget|delete|remove)\b\s*(.*)$/is;
const PAGE = /^(.*?)\s*\bpage ([1-9]\d{0,2})$/is;

interface Reach {
  repo: string | undefined;
  mayChangeRepo: boolean;
  personal: string[];
}

export const memory: Command = {
  name: 'memory',
  summary: 'List, search or forget what I remember',
  anywhere: true,
  async run(invocation, argument) {
    const { work, session, sender } = invocation;
    const repos = await reposFor(session, sender);
    const role = repos.length === 1 ? await roleOf(work, sender, repos[0]) : undefined;
    const reach = {
      repo: role && repos[0],
      mayChangeRepo: atLeast(role, 'member'),
      personal: await personalScopes(work, session.row, sender),
    };
    const numbers = argument.match(FORGET)?.[1];
    await (numbers === undefined ? list(invocation, reach, argument) : forget(invocation, reach, numbers));
  },
};

async function forget(
  { work, sender, reply }: Invocation,
  { repo, mayChangeRepo, personal }: Reach,
  numbers: string,
): Promise<void> {
  const ids = FactId.array()
    .min(1)
    .max(PAGE_FACTS)
    .safeParse(numbers.match(/[^\s,#.]+/g)?.map(Number)).data;
  if (!ids) return reply(`Give up to ${PAGE_FACTS} numbers that /memory shows: \`/memory forget 12\`.`);
  const gone = await forgetFacts(work, [...personal, ...(mayChangeRepo ? repoScopes(repo) : [])], ids, sender);
  const missing = ids.filter((id) => !gone.some((row) => row.id === id));
  const lines = [
    ...gone.map(({ text }) => `I forgot: ${literal(text)}`),
    ...missing.map((id) => `I have no fact ${id} that you can remove here.`),
    ...(missing.length > 0 && repo && !mayChangeRepo ? [VIEWERS_CANNOT] : []),
  ];
  reply(lines.join('\n'), [{ label: 'Show the rest', command: '/memory' }]);
}

async function list(
  { work, reply }: Invocation,
  { repo, mayChangeRepo, personal }: Reach,
  argument: string,
): Promise<void> {
  const [, query = argument, page = '1'] = argument.slice(0, 300).match(PAGE) ?? [];
  const words = /^list$/i.test(query) ? [] : searchWordsOf(query);
  const facts = (await listMemories(work.tx, [...repoScopes(repo), ...personal], words, true)).map(factOf);
  const hints = [
    !repo && 'Pick a repo with /repo to see what I know about it.',
    personal.length === 0 && 'What I know about you shows only in your own DM.',
  ].filter(Boolean);
  if (facts.length === 0) {
    const none =
      words.length > 0
        ? `I remember nothing with ${inlineCode(shorten(query, 100))}.`
        : 'I remember nothing yet. Tell me, such as “remember that we use pnpm”.';
    return reply([none, ...hints].join(' '));
  }

  const start = Math.min(Number(page) - 1, Math.floor((facts.length - 1) / PAGE_FACTS)) * PAGE_FACTS;
  const shown = facts.slice(start, start + PAGE_FACTS);
  const offers: Offer[] = shown
    .filter((fact) => fact.personal || mayChangeRepo)
    .map(({ id }) => ({ label: `Forget ${id}`, command: `/memory forget ${id}` }));
  if (start + shown.length < facts.length)
    offers.push({ label: 'More', command: `/memory ${words.join(' ')} page ${start / PAGE_FACTS + 2}` });
  const range = facts.length > PAGE_FACTS ? `, ${start + 1} to ${start + shown.length}` : '';
  const entries = shown.map((fact) => entryOf(fact, repo));
  reply([`**${plural(facts.length, 'fact')}**${range}`, ...entries, ...hints].join('\n\n'), offers);
}

const entryOf = ({ id, text, personal, by, date }: Fact, repo: string | undefined) =>
  `**${id}** ${literal(text)}\n_${literal(personal ? `About you · ${date}` : `${repo} · ${by} · ${date}`)}_`;
