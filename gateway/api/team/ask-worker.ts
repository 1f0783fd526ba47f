// Some questions only a worker can answer. An errand needs a session, so each is asked in a stand-in that never has a
// turn. The answer comes through the database, whichever gateway holds the worker's link.
import { formatDuration, MINUTE_MS } from '../../../base/clock.ts';
import { hasErrands } from '../../../db/queries/errands.ts';
import { readEventPage } from '../../../db/queries/events.ts';
import { messagesAfter } from '../../../db/queries/outbox.ts';
import { dropStandIn } from '../../../db/queries/stand-ins.ts';
import type { WorkerChoice } from '../../../protocol/api/team/extensions.ts';
import { lastEvent } from '../../../protocol/events.ts';
import { conversationId as conversationOf, newId } from '../../../protocol/ids.ts';
import type { Person } from '../../../protocol/policy.ts';
import type { Context } from '../../context.ts';
import { API_PLATFORM } from '../../identity.ts';
import { sendErrand } from '../../link/errands.ts';
import { workersInService } from '../../link/presence.ts';
import { reposOpenTo } from '../../sessions/repos.ts';
import type { Work } from '../../sessions/work.ts';
import { type ApiRequest, asCaller, fail } from '../routing.ts';
import { checkRepo, plainText, refuseWith } from './shared.ts';

const PATIENCE_MS = 2 * MINUTE_MS;

interface Question extends WorkerChoice {
  errand: string;
  argument?: object;
}

/**
 * Returns the question, with the value that the worker reported for it. `prepare` shares the errand's transaction, so
 * what it writes is undone if no worker can be asked.
 */
export async function askWorker<Asked extends Question>(
  context: Context,
  c: ApiRequest,
  prepare: (work: Work) => Promise<Asked>,
): Promise<{ question: Asked; value: unknown }> {
  const id = newId('ses');
  const conversationId = conversationOf(API_PLATFORM, id);
  const question = await asCaller(context, c, async (work, { person }) => {
    const question = await prepare(work);
    const repo = question.repo ?? (await anyServedRepo(work, person, question.worker));
    await checkRepo(work, person, repo);
    const session = await work.newSession(conversationId, person, { id: person.id, private: true }, { id, repo });
    if (question.worker && !(await workersInService(work.tx)).some((each) => each.id === question.worker))
      fail(404, `There is no worker ${question.worker}. GET /api/v1/workers lists them.`);
    session.row.workerId = question.worker ?? null;
    const reply = () => fail(503, `That needs an online worker with the repo ${repo}. Start one, then try again.`);
    const argument = question.argument && JSON.stringify(question.argument);
    await sendErrand({ work, session, conversationId, sender: person, reply }, question.errand, argument);
    return question;
  }).catch(refuseWith(400));

  await untilAnswered(context, conversationId);
  const { messages, log } = await context.db.transaction(async (tx) => {
    const answer = { ...(await messagesAfter(tx, conversationId, 0)), log: await readEventPage(tx, id, 0) };
    await dropStandIn(tx, id, conversationId);
    return answer;
  });
  const failure = messages.find(({ message }) => message.kind === 'error');
  if (failure) fail(409, plainText(failure.message.markdown));
  return { question, value: lastEvent(log, 'state')?.value };
}

async function anyServedRepo(work: Work, person: Person, workerId: string | undefined): Promise<string> {
  const served = (await workersInService(work.tx)).flatMap(({ id, online, info }) =>
    online && id === (workerId ?? id) ? (info?.repos ?? []) : [],
  );
  const repo = (await reposOpenTo(work, person)).find((each) => served.includes(each));
  return repo ?? fail(503, 'That needs an online worker with a repo. Start one, then try again.');
}

async function untilAnswered({ db, signals, closing }: Context, conversationId: string): Promise<void> {
  const waiting = new AbortController();
  const giveUp = () => waiting.abort();
  const deadline = setTimeout(giveUp, PATIENCE_MS);
  let wake = () => {};
  closing.addEventListener('abort', giveUp, { signal: waiting.signal });
  waiting.signal.addEventListener('abort', () => wake());
  signals.on('posted', waiting.signal, (signal) => signal.conversationId === conversationId && wake());
  signals.on('sweep', waiting.signal, () => wake());
  try {
    while (!waiting.signal.aborted) {
      const woken = new Promise<void>((resolve) => (wake = resolve));
      if (!(await db.query((tx) => hasErrands(tx, conversationId)))) return;
      await woken;
    }
  } finally {
    clearTimeout(deadline);
    giveUp();
  }
  const cause = closing.aborted ? 'The gateway is stopping' : `No answer came within ${formatDuration(PATIENCE_MS)}`;
  fail(504, `${cause}. The worker may still finish, so look before you try again.`);
}
