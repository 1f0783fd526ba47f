import type { WorkerRow } from '../../db/queries/workers.ts';
import { BUNDLE_KEY, Bundle, MOVE } from '../../protocol/checkpoints.ts';
import { straighten } from '../../protocol/command-line.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { dropReplacedPacks } from '../housekeeping/bundles.ts';
import { sendErrand } from '../link/errands.ts';
import { labelsOf, statusOf } from '../link/presence.ts';
import { fleetOf, hasRepo, isOpenTo, type Loaded } from '../link/routing.ts';
import { identitiesOf } from '../people/accounts.ts';
import { destinationsOf, moveSession, workerOf, worksInPlace } from '../sessions/moves.ts';
import { settledRepo } from '../sessions/repos.ts';
import type { Command, Invocation } from './command.ts';
import { mayChange } from './ownership.ts';

export const move: Command = {
  name: MOVE,
  summary: 'Take this session to another worker',
  changesSession: true,
  async run(invocation, argument) {
    const { session, reply } = invocation;
    if (!mayChange(invocation)) return;
    const typed = straighten(argument).replace(/^["'`](.*)["'`]$/, '$1');
    const own = await workerOf(session);
    if (typed.toLowerCase() === 'wait') return stay(invocation, own);
    const refusal = own && (await whyItStays(invocation, own));
    return refusal ? reply(refusal) : send(invocation, own, typed);
  },

  /** The old worker has stored the files. */
  async onReport(work, { sessionId, conversationId, workerId, frame }, value) {
    const say = (markdown: string) => work.post(conversationId, { kind: 'notice', markdown });
    const session = await work.session(sessionId);
    const own = session && (await workerOf(session));
    if (!session || own?.id !== workerId) return;
    if (session.row.status === 'running' || session.row.lastSeq !== frame.lastSeq)
      return say('This session went on while I was packing it, so it has not moved. Send /move again.');
    const to = (await fleetOf(work)).find(({ worker }) => worker.id === frame.argument);
    if (!to) return say('That worker has been revoked, so this session has not moved.');
    const bundle = Bundle.safeParse(value).data;
    if (bundle) await dropReplacedPacks(session, bundle);
    if (bundle) session.append({ type: 'state', key: BUNDLE_KEY, value: bundle });
    await moveSession(session, own, to, { whole: true, say });
  },
};

function stay({ session: { row }, reply }: Invocation, own: WorkerRow | undefined): void {
  const waiting = own && row.status === 'queued';
  if (waiting) row.staysPut = true;
  reply(
    waiting
      ? `I will wait for worker ${inlineCode(own.name)}. If you change your mind, send /move.`
      : 'This session is not waiting for its worker any more.',
  );
}

async function whyItStays({ work, session: { row }, sender, role }: Invocation, own: WorkerRow) {
  const name = inlineCode(own.name);
  if (worksInPlace(own, row.repo))
    return `This session works in a checkout on ${name}, so it cannot move. /new starts one that can go elsewhere.`;
  if (role !== 'admin' && !isOpenTo(own, await identitiesOf(work, sender)))
    return `${name} is someone’s private worker, so only they or an admin can move this session.`;
  if (own.online && row.status === 'running')
    return `I am at work on ${name}. Let me finish, or /stop, and then /move.`;
  return undefined;
}

/** `typed` is a worker's name or id, a label, or nothing for the best worker that there is. */
async function send(invocation: Invocation, own: WorkerRow | undefined, typed: string): Promise<void> {
  const { work, session, sender, reply } = invocation;
  const { row } = session;
  const word = typed.toLowerCase();
  const isNamed = ({ worker }: Loaded) => worker.id === word || worker.name.toLowerCase() === word;
  const fleet = await fleetOf(work);
  const named = fleet.find(isNamed)?.worker;
  const isLabel = !named && fleet.some(({ worker }) => labelsOf(worker).includes(word));
  if (word && !named && !isLabel)
    return reply(`No worker has the name or the label ${inlineCode(typed)}. /workers lists them.`);
  if (!word && !own) return reply('This session has no worker yet. `/move NAME` or `/move LABEL` chooses one.');

  const label = isLabel ? word : named ? null : row.label;
  if (isLabel && !own) {
    row.label = label;
    return reply(`This session will run on a worker that is labelled ${inlineCode(word)}.`);
  }
  const principal = row.status === 'queued' || row.status === 'waiting' ? row.principal : sender;
  const open = await destinationsOf(session, { label, principal, repo: await settledRepo(session) });
  const to = named ? open.find(isNamed) : open[0];
  if (!to) {
    const instead = open.map(({ worker }) => ({ label: worker.name, command: `/move ${worker.id}` }));
    return reply(
      whyNowhere(named, own),
      instead.length > 0 || named ? instead : [{ label: 'Try again', command: `/move ${word}` }],
    );
  }

  row.label = label;
  if (!own) {
    row.workerId = to.worker.id;
    reply(`This session will run on worker ${inlineCode(to.worker.name)}.`);
  } else if (own.online && hasRepo(own.info, row.repo)) await sendErrand(invocation, MOVE, to.worker.id);
  else await moveSession(session, own, to, { say: reply });
}

function whyNowhere(named: WorkerRow | undefined, own: WorkerRow | undefined): string {
  if (!named) return 'No other worker can take this session just now, so it stays where it is. /workers lists them.';
  const name = inlineCode(named.name);
  if (named.id === own?.id) return `This session is on ${name} already.`;
  const status = statusOf(named);
  if (status !== 'online') return `Worker ${name} is ${status}, so it cannot take this session.`;
  return `Worker ${name} cannot take this session: it lacks the repo or a label, works in place, or is someone else’s.`;
}
