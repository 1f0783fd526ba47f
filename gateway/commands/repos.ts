import { straighten } from '../../protocol/command-line.ts';
import { inlineCode, literal } from '../../protocol/markdown.ts';
import { START_KEY } from '../../protocol/repos.ts';
import { ADDED_REPOS } from '../link/added-repos.ts';
import { sendErrand } from '../link/errands.ts';
import { workersInService } from '../link/presence.ts';
import { knownRepos } from '../sessions/repos.ts';
import { addRepo, removeRepo, storeRepo } from '../settings/repos.ts';
import type { Command } from './command.ts';
import { replaceSession } from './new.ts';
import { mayChange } from './ownership.ts';
import { replyingToRefusals } from './refusals.ts';

const USAGE = '`/repos add URL [name]` adds one for every worker, and `/repos remove NAME` takes it away.';

export const repos: Command = {
  name: 'repos',
  summary: 'List, add and remove repos',
  role: 'admin',
  anywhere: true,
  run: replyingToRefusals(async (invocation, argument) => {
    const { work, reply } = invocation;
    const [verb = '', subject = '', name] = straighten(argument).split(/\s+/);
    if (verb.toLowerCase() === 'add')
      return sendErrand(invocation, 'repos', '', { repo: await addRepo(work, subject, name) });
    if (verb.toLowerCase() === 'remove')
      return reply(`Removed ${inlineCode(await removeRepo(work, subject))}. Its sessions wait until it is back.`);
    const added = await ADDED_REPOS.all(work);
    const workers = await workersInService(work.tx);
    const lines = (await knownRepos(work)).map((repo) => {
      const holders = workers.filter(({ info }) => info?.repos.includes(repo)).map((worker) => literal(worker.name));
      const source = added.get(repo)?.source;
      return `- ${inlineCode(repo)}${source ? ` from ${inlineCode(source)}` : ''}, on ${holders.join(', ')}`;
    });
    reply(`${lines.join('\n') || 'There are none yet.'}\n\n${USAGE}`);
  }),
  /** The worker could not fetch it. */
  onReport: (work, { frame }) => storeRepo(work, frame.repo, undefined),
};

export const branch: Command = {
  name: 'branch',
  summary: 'Start a new session from a branch, a tag or a pull request',
  changesSession: true,
  async run(invocation, argument) {
    const { session, reply } = invocation;
    const [, typed = '', request = ''] = argument.match(/^(\S*)\s*(.*)$/s) ?? [];
    const pull = typed.match(/^(?:[#!]|https?:\/\/\S+\/(?:pull|merge_requests)\/)(\d{1,9})(?:[/#?]\S*)?$/)?.[1];
    const start = pull ? `#${pull}` : typed.replace(/^origin\//, '');
    if (!pull && !/^(?!.*(\.\.|@\{))[^-#\s~^:?*[\\\p{Cc}][^\s~^:?*[\\\p{Cc}]{0,199}$/u.test(start)) {
      return reply('Put a branch, a tag or a pull request after it: `/branch fix-dates`, `/branch #123`.');
    }
    if (!mayChange(invocation)) return;
    const target = session.row.turn > 0 ? await replaceSession(invocation) : session;
    target.append({ type: 'state', key: START_KEY, value: start });
    reply(`${target === session ? 'This session' : 'A new session'} begins from ${inlineCode(start)}.`);
    if (request) await invocation.tellAgent(request);
  },
};
