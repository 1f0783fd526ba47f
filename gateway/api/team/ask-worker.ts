// Some questions only a worker can answer. An errand needs a session, so each is asked in a stand-in that never has a
// turn. The answer comes through the database, whichever gateway holds the worker's link.

import { readEventPage } from '../../../db/queries/events.ts';
import { deleteSession } from '../../../db/queries/housekeeping.ts';
import { messagesAfter } from '../../../db/queries/outbox.ts';
import type { WorkerChoice } from '../../../protocol/api/team/extensions.ts';
import { lastEvent } from '../../../protocol/events.ts';
import { newId } from '../../../protocol/ids.ts';
import type { Person } from '../../../protocol/policy.ts';
import type { Context } from '../../context.ts';
import { STAND_IN } from '../../housekeeping/leftovers.ts';
import { sendErrand } from '../../link/errands.ts';
import { workersInService } from '../../link/presence.ts';
import { reposOpenTo } from '../../sessions/repos.ts';
import type { Work } from '../../sessions/work.ts';
import { failOnError, untilAnswered } from '../errand.ts';
import { refuseWith } from '../refusals.ts';
import { type ApiRequest, asCaller, fail } from '../routing.ts';
import { placeOf } from '../session-access.ts';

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
  const conversationId = STAND_IN + id;
  const question = await asCaller(context, c, async (work, { person }) => {
    const question = await prepare(work);
    if (question.worker && !(await workersInService(work.tx)).some((each) => each.id === question.worker))
      fail(404, `There is no worker ${question.worker}. GET /api/v1/workers lists them.`);
    const repo = question.repo ?? (await anyServedRepo(work, person, question.worker));
    const session = await work.newSession(conversationId, person, placeOf(person), { id, repo });
    session.row.workerId = question.worker ?? null;
    const reply = () =>
      fail(503, `That needs an online worker that may serve you on ${repo}. Start one, then try again.`);
    const argument = question.argument && JSON.stringify(question.argument);
    await sendErrand({ work, session, conversationId, sender: person, reply }, question.errand, argument);
    return question;
  }).catch(refuseWith(400));

  // If this gives up, the stand-in stays for a late answer to take effect, and a sweep removes it.
  await untilAnswered(context, conversationId);
  const { messages, log } = await context.db.transaction(async (tx) => {
    const answer = { ...(await messagesAfter(tx, conversationId, 0)), log: await readEventPage(tx, id, 0) };
    await deleteSession(tx, id, conversationId);
    return answer;
  });
  failOnError(messages.map(({ message }) => message));
  return { question, value: lastEvent(log, 'state')?.value };
}

async function anyServedRepo(work: Work, person: Person, workerId: string | undefined): Promise<string> {
  const served = (await workersInService(work.tx)).flatMap(({ id, online, info }) =>
    online && id === (workerId ?? id) ? (info?.repos ?? []) : [],
  );
  const repo = (await reposOpenTo(work, person)).find((each) => served.includes(each));
  return repo ?? fail(503, 'That needs an online worker with a repo. Start one, then try again.');
}
