// Errands are commands that only a worker can answer, and that wait for no turn. Each is a row until it is answered.
import { MINUTE_MS } from '../../base/clock.ts';
import {
  type ErrandRow,
  errandsOf,
  insertErrand,
  takeErrand,
  takeOverdueErrands,
  workersWithErrands,
} from '../../db/queries/errands.ts';
import type { WorkerRow } from '../../db/queries/workers.ts';
import { MOVE, SHELVE } from '../../protocol/checkpoints.ts';
import type { WorkerFrameOf } from '../../protocol/frames.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import type { Invocation } from '../commands/command.ts';
import { COMMANDS } from '../commands/index.ts';
import { withOffers } from '../commands/offers.ts';
import type { Context } from '../context.ts';
import { takeShelvingReport } from '../housekeeping/shelving.ts';
import { identitiesOf, roleOf } from '../people/accounts.ts';
import { briefingFor } from '../sessions/briefing.ts';
import { canServe } from '../sessions/explain-wait.ts';
import { moveIfStranded, workerOf } from '../sessions/moves.ts';
import { noAccessTo, reposFor } from '../sessions/repos.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';
import { workersInService } from './presence.ts';
import { isOpenTo } from './routing.ts';
import type { WorkerLink } from './worker-link.ts';

const OVERDUE_MS = 5 * MINUTE_MS;

/** The worker's report goes to the conversation. With `quietly`, nobody hears if no worker can take it. */
export async function sendErrand(
  invocation: Pick<Invocation, 'work' | 'session' | 'conversationId' | 'sender' | 'reply'>,
  name: string,
  argument = '',
  { quietly = false, repo: named }: { quietly?: boolean; repo?: string } = {},
): Promise<void> {
  const { work, session, conversationId, sender, reply } = invocation;
  const repos = named ? [named] : await reposFor(session, sender);
  const own = named || quietly || name === MOVE ? undefined : await workerOf(session);
  if (own?.revokedAt) await moveIfStranded(session, own);
  const ids = await identitiesOf(work, sender);
  // Those that are sent quietly, and a move, run nothing of the sender's choosing.
  const isOpen = (worker: WorkerRow) => isOpenTo(worker, ids) || (!!session.row.workerId && (quietly || name === MOVE));
  if (own && !own.revokedAt && !isOpen(own))
    return reply('This session is on someone else’s private worker, which answers only them.');
  const candidates = (await workersInService(work.tx)).filter(
    (worker) => worker.online && isOpen(worker) && (named || canServe(session.row, worker.id, worker.info)),
  );
  const worker = candidates.find(({ info }) => repos.some((repo) => info?.repos.includes(repo)));
  const repo = repos.find((each) => worker?.info?.repos.includes(each));
  if (!worker || !repo)
    return quietly
      ? undefined
      : reply('That needs this session’s worker, which is offline. Try again when /status shows it online, or /move.');

  const role = await roleOf(work, sender, repo);
  if (!role) return quietly ? undefined : reply(noAccessTo(repo));

  const sessionId = session.row.id;
  const frame = {
    type: 'errand',
    sessionId,
    name,
    argument,
    ...(await briefingFor(session, repo, sender, role)),
  } as const;
  await insertErrand(work.tx, { sessionId, conversationId, workerId: worker.id, frame });
  work.signal({ type: 'errand', workerId: worker.id });
}

export async function feedErrands({ db, log }: Context, link: WorkerLink): Promise<void> {
  try {
    for (const { id, frame } of await db.query((tx) => errandsOf(tx, link.workerId))) link.sendErrand({ ...frame, id });
  } catch (err) {
    log.error({ err }, 'Could not send errands');
  }
}

/** For those whose signal was lost. */
export async function feedAllErrands(context: Context): Promise<void> {
  if (context.links.size === 0) return;
  for (const workerId of await context.db.query(workersWithErrands).catch(() => [])) {
    const link = context.links.get(workerId);
    if (link) await feedErrands(context, link);
  }
}

export async function takeReport(
  context: Context,
  link: WorkerLink,
  { errandId, report }: WorkerFrameOf<'report'>,
): Promise<void> {
  await transact(context, async (work) => {
    const errand = await takeErrand(work.tx, errandId, link.workerId);
    if (!errand) return;
    if (errand.frame.name === SHELVE) return takeShelvingReport(work, errand, report.value);
    work.actor = errand.frame.policy.principal;
    const { messages, offers, value } = report;
    for (const message of messages)
      work.post(errand.conversationId, message === messages.at(-1) && offers ? withOffers(message, offers) : message);
    if (value !== undefined)
      await COMMANDS.find(({ name }) => name === errand.frame.name)?.onReport?.(work, errand, value);
    work.signal({ type: 'posted', conversationId: errand.conversationId });
  });
  link.errandDone(errandId);
}

export async function giveUpOnErrands(work: Work): Promise<void> {
  const apologise = ({ conversationId, frame }: ErrandRow) =>
    work.post(conversationId, {
      kind: 'error',
      markdown: `The worker did not answer ${inlineCode(`/${frame.name}`)} in time. Try again.`,
    });
  (await takeOverdueErrands(work.tx, OVERDUE_MS)).filter(({ frame }) => frame.name !== SHELVE).forEach(apologise);
}
