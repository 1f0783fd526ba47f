import { formatDuration } from '../../base/clock.ts';
import { straighten } from '../../protocol/command-line.ts';
import { Label } from '../../protocol/frames.ts';
import { inlineCode, literal, someOf } from '../../protocol/markdown.ts';
import { requireLabels } from '../link/manage.ts';
import { labelsOf, statusOf } from '../link/presence.ts';
import { fleetOf, isOpenTo, type Loaded, REPO_LABELS } from '../link/routing.ts';
import { identitiesOf } from '../people/accounts.ts';
import { knownRepos, reposOpenTo } from '../sessions/repos.ts';
import type { Command, Invocation } from './command.ts';
import { typedOneOf } from './offers.ts';

const MAX_LISTED = 20;
const MAX_REPOS_LISTED = 5;
const MARKS = { online: '🟢', draining: '🟡', offline: '⚪' };
const USAGE =
  '`/workers require REPO LABEL…` keeps a repo’s new sessions to workers with those labels. With no label, any will do.';

export const workers: Command = {
  name: 'workers',
  summary: 'Show the machines that I work on',
  anywhere: true,
  run(invocation, argument) {
    const [verb = '', repo = '', ...labels] = straighten(argument)
      .split(/[\s,]+/)
      .filter(Boolean);
    if (!verb) return list(invocation);
    return verb.toLowerCase() === 'require' ? setLabels(invocation, repo, labels) : invocation.reply(USAGE);
  },
};

async function list({ work, session, sender, role, reply }: Invocation): Promise<void> {
  const ids = await identitiesOf(work, sender);
  const repos = role === 'admin' ? await knownRepos(work) : await reposOpenTo(work, sender);
  const isHere = ({ worker }: Loaded) => worker.id === session.row.workerId;
  const fleet = (await fleetOf(work))
    .filter(({ worker }) => role === 'admin' || isOpenTo(worker, ids))
    .sort((a, b) => Number(isHere(b)) - Number(isHere(a)) || Number(b.worker.online) - Number(a.worker.online));
  if (fleet.length === 0) return reply('There are no workers yet. An admin can add one in the console.');

  function describe(each: Loaded): string {
    const { worker, running } = each;
    const { info, seenAt, online } = worker;
    const status = statusOf(worker);
    const absence = seenAt ? `seen ${formatDuration(session.now.getTime() - seenAt.getTime())} ago` : 'never joined';
    const facts = [
      status,
      online ? `${running} of ${info?.capacity} busy` : absence,
      worker.ownerId && 'private',
      info?.pooled && 'pooled',
      isHere(each) && 'has this session',
    ];
    const served = info?.repos.filter((repo) => repos.includes(repo)) ?? [];
    const lines = [
      `${MARKS[status]} **${literal(worker.name)}**: ${facts.filter(Boolean).join(', ')}`,
      served.length > 0 && `Repos: ${someOf(served, MAX_REPOS_LISTED, inlineCode)}`,
      labelsOf(worker).length > 0 && `Labels: ${codeList(labelsOf(worker))}`,
    ];
    return lines.filter(Boolean).join('\n');
  }
  const required = [...(await REPO_LABELS.all(work))].filter(([repo]) => repos.includes(repo));
  const parts = [
    ...fleet.slice(0, MAX_LISTED).map(describe),
    fleet.length > MAX_LISTED && `And ${fleet.length - MAX_LISTED} more, which the console lists.`,
    required.map(([repo, labels]) => `${inlineCode(repo)} needs ${codeList(labels)}.`).join('\n'),
  ];
  reply(parts.filter(Boolean).join('\n\n'));
}

const codeList = (words: string[]) => words.map(inlineCode).join(', ');

async function setLabels({ work, role, reply }: Invocation, typed: string, words: string[]): Promise<void> {
  if (role !== 'admin') return reply('Only admins can change what a repo needs.');
  const repo = typedOneOf([...(await knownRepos(work)), ...(await REPO_LABELS.all(work)).keys()], typed);
  if (!repo) return reply(typed ? `I know no repo ${inlineCode(typed)}. /repos lists them.` : USAGE);
  const parsed = Label.array().safeParse(words);
  if (!parsed.success) return reply(`For a label, ${parsed.error.issues[0]?.message}.`);
  const labels = await requireLabels(work, repo, parsed.data);
  reply(
    `New sessions on ${inlineCode(repo)} go to ${labels.length > 0 ? `workers that are labelled ${codeList(labels)}` : 'any worker that has it'}.`,
  );
}
