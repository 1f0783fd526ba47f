// Finding sessions again.
import { formatDuration } from '../../base/clock.ts';
import { type Found, searchPassages } from '../../db/queries/passages.ts';
import { recentSessions } from '../../db/queries/sessions.ts';
import { isActive } from '../../protocol/events.ts';
import { inlineCode, literal } from '../../protocol/markdown.ts';
import { roleOf } from '../people/accounts.ts';
import { excerptOf, indexSessions, retitle, searchWords } from '../sessions/search-index.ts';
import { titleOf } from '../sessions/turns.ts';
import { visibilityFor } from '../sessions/visibility.ts';
import type { Command, Invocation } from './command.ts';

const LISTED = 8;

export const sessions: Command = {
  name: 'sessions',
  summary: 'List recent sessions',
  bare: true,
  anywhere: true,
  async run(invocation) {
    const rows = await recentSessions(invocation.work.tx, await visibilityFor(invocation), LISTED);
    const found = await openTo(
      invocation,
      rows.map((session) => ({ session, event: null })),
    );
    if (found.length === 0) return invocation.reply('There are no sessions here yet.');
    list(invocation, found);
  },
};

export const search: Command = {
  name: 'search',
  summary: 'Search what was said in earlier sessions',
  anywhere: true,
  async run(invocation, argument) {
    const { work, reply } = invocation;
    const words = searchWords(argument);
    if (words.length === 0) return reply('Put some words after it: `/search date test`.');
    const visibility = await visibilityFor(invocation);
    await indexSessions(work, visibility);
    const found = await openTo(invocation, await searchPassages(work.tx, words, visibility, LISTED));
    if (found.length === 0)
      return reply(`No session that I can show here has a message with all of ${inlineCode(words.join(' '))}.`);
    list(invocation, found, words);
  },
};

export const rename: Command = {
  name: 'rename',
  summary: 'Give this session a title',
  changesSession: true,
  async run({ session, reply }, argument) {
    const title = titleOf(argument);
    if (!title) return reply('Put the title after it: `/rename Date bug`.');
    await retitle(session, title);
    reply(`This session is now “${literal(title)}”.`);
  },
};

/** A session goes on after its owner has lost its repo, and what is said in it then is not theirs to read. */
async function openTo({ work, sender }: Invocation, found: Found[]): Promise<Found[]> {
  const open: Found[] = [];
  for (const each of found) if (await roleOf(work, sender, each.session.repo)) open.push(each);
  return open;
}

function list({ session: current, threadless, reply }: Invocation, found: Found[], words: string[] = []): void {
  const entries = found.map(({ session, event }, index) => {
    const age = `${formatDuration(current.now.getTime() - session.statusAt.getTime())} ago`;
    const facts = [
      session.repo,
      isActive(session.status) ? session.status : age,
      session.id === current.row.id && 'this one',
    ];
    const excerpt = excerptOf(event, words);
    const heading = `${index + 1}. **${literal(session.title ?? 'Untitled').trim()}** · ${literal(facts.filter(Boolean).join(' · '))}`;
    return [heading, excerpt && `   “${literal(excerpt)}”`, threadless && `   ${inlineCode(`/resume ${session.id}`)}`]
      .filter(Boolean)
      .join('\n');
  });
  const offers = found.flatMap(({ session: { id, title } }, index) =>
    threadless || id === current.row.id
      ? []
      : { label: `${index + 1}. ${title ?? 'Untitled'}`, command: `/resume ${id}` },
  );
  reply(`${entries.join('\n')}${offers.length > 0 ? '\n\nTap one to go on with it here.' : ''}`, offers);
}
