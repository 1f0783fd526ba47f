// Making and changing jobs, for chat, the tool and the API alike. What cannot be done throws a `UserError`, in Markdown.
import { randomBytes } from 'node:crypto';
import { UserError } from '../../base/log.ts';
import {
  changeJob,
  deleteJobs,
  findJob,
  insertJob,
  type Job,
  listJobs,
  type NewJob,
  readClock,
} from '../../db/queries/schedules.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import { lockSettings } from '../../db/queries/settings.ts';
import { readCommandLine } from '../../protocol/command-line.ts';
import { inlineCode, plural } from '../../protocol/markdown.ts';
import type { Person } from '../../protocol/policy.ts';
import { HTTP_USAGE, JOB_LIMITS, type JobRequest, readHttpCall } from '../../protocol/schedules.ts';
import { commandNamed } from '../commands/index.ts';
import { atLeast, identitiesOf, roleOf } from '../people/accounts.ts';
import { reposFor } from '../sessions/repos.ts';
import type { Session } from '../sessions/session.ts';
import type { Work } from '../sessions/work.ts';
import { needsZone, runAfter, type Timetable, timetableFor } from './timing.ts';
import { readWhen, WHEN_EXAMPLES, type When } from './when.ts';
import { zoneOf } from './zones.ts';

/** Where a job's results go, and how its sessions are set up. */
export type Setup = Pick<SessionRow, 'conversationId' | 'placeId' | 'private' | 'model' | 'mode'> & { repo: string };
export interface Order {
  owner: Person;
  setup: Setup;
  when: When;
  task: string;
  /** In place of the owner's. */
  timeZone?: string;
}
type Draft = Omit<NewJob, 'key'> & Setup & Timetable & { now: Date };

export class ZoneUnknown extends UserError {}

export const ownerOf = (job: Job): Person => ({ id: job.ownerId, name: job.ownerName });

export const isFinished = ({ nextAt, timing }: Timetable) => !nextAt && timing.kind !== 'webhook';

export async function setupOf(
  session: Session,
  owner: Person,
  conversationId = session.row.conversationId,
): Promise<Setup> {
  const [repo, ...others] = await reposFor(session, owner);
  if (!repo || others.length > 0) throw new UserError('Pick the job’s repo with /repo first.');
  const { placeId, model, mode } = session.row;
  return { conversationId, placeId, private: session.row.private, repo, model, mode };
}

/** For a time that is given apart from its task. */
export function readRequest({ when: typed, task }: JobRequest): { when: When; task: string } {
  const { when, rest } = readWhen(typed);
  if (rest)
    throw new UserError(`I cannot read ${inlineCode(rest)} as part of a time. Use one such as ${WHEN_EXAMPLES}.`);
  return { when, task };
}

/** Checks everything and stores nothing. */
export async function draftJob(work: Work, { owner, setup, ...request }: Order): Promise<Draft> {
  if (!atLeast(await roleOf(work, owner, setup.repo), 'member'))
    throw new UserError(`Only members of ${inlineCode(setup.repo)} can schedule jobs there. Ask an admin.`);
  const task = work.context.redactor.text(request.task.trim()).toWellFormed();
  checkTask(task);
  const zone = request.timeZone ?? (await zoneOf(work, owner));
  if (!zone && needsZone(request.when))
    throw new ZoneUnknown(
      'Which time zone are you in? Tell me once, as in `/timezone Berlin` or `/timezone America/New_York`.',
    );
  const now = await readClock(work.tx);
  const timetable = await timetableFor(request.when, zone ?? 'UTC', now);
  return { ...setup, ...timetable, ownerId: owner.id, ownerName: owner.name, task, now };
}

function checkTask(task: string): void {
  if (!task) throw new UserError('Say what to do after the time: a request, `/run COMMAND` or `/http GET URL`.');
  if (task.length > JOB_LIMITS.taskChars)
    throw new UserError(
      `A task can have ${plural(JOB_LIMITS.taskChars, 'character')}. Put the rest in a file in the repo.`,
    );
  const { name = '', argument = '' } = readCommandLine(task) ?? {};
  if (name === 'http' && !readHttpCall(argument)) throw new UserError(HTTP_USAGE);
  if (name === 'run' && !argument) throw new UserError('Put the command after `/run`.');
  if (name !== 'run' && commandNamed(name))
    throw new UserError(`A job cannot use /${name}. Give a request, a skill, \`/run COMMAND\` or \`/http GET URL\`.`);
}

/** The same `key` gives the same job again, with `fresh` false. */
export async function createJob(work: Work, key: string, order: Order): Promise<{ job: Job; fresh: boolean }> {
  await lockSettings(work.tx, `jobs of ${order.owner.id}`);
  const known = await findJob(work.tx, { key });
  if (known) return { job: known, fresh: false };
  const { now: _, ...draft } = await draftJob(work, order);
  const own = await listJobs(work.tx, { ownerIds: await identitiesOf(work, order.owner) });
  const finished = own.filter(isFinished).map(({ id }) => id);
  if (own.length - finished.length >= JOB_LIMITS.perPerson)
    throw new UserError(
      `You have ${JOB_LIMITS.perPerson} jobs, which is the limit. Delete one first: /schedule lists them.`,
    );
  await deleteJobs(work.tx, finished.slice(JOB_LIMITS.perPerson));

  const job = await insertJob(work.tx, {
    ...draft,
    key,
    secret: draft.timing.kind === 'webhook' ? newSigningKey() : null,
  });
  auditJob(work, job, ownerOf(job), 'created', { when: job.timing.words, task: job.task, mode: job.mode });
  work.signal({ type: 'scheduled' });
  return { job, fresh: true };
}

const newSigningKey = () => randomBytes(24).toString('base64');

export function auditJob(work: Work, job: Job, person: Person, to: string, more = {}): void {
  work.audit({ action: 'changed', person, repo: job.repo, detail: { job: job.id, to, ...more } });
}

export async function pauseJob(work: Work, job: Job, by: Person, because = `${by.name} paused it`): Promise<void> {
  if (job.pausedBecause || isFinished(job)) return;
  await changeJob(work.tx, job, { pausedBecause: because });
  auditJob(work, job, by, 'paused', { because });
}

/** What fell into the pause is left out, except for a job that has no other run. */
export async function resumeJob(work: Work, job: Job, by: Person): Promise<void> {
  if (!job.pausedBecause) return;
  const nextAt = (await runAfter(job, job.now)) ?? job.nextAt;
  await changeJob(work.tx, job, { pausedBecause: null, failuresInARow: 0, nextAt });
  auditJob(work, job, by, 'resumed');
  work.signal({ type: 'scheduled' });
}

export async function deleteJob(work: Work, job: Job, by: Person): Promise<void> {
  await deleteJobs(work.tx, [job.id]);
  auditJob(work, job, by, 'deleted');
}

export async function replaceSecret(work: Work, job: Job, by: Person): Promise<void> {
  if (!job.secret) throw new UserError(`Job ${job.id} has no webhook.`);
  await changeJob(work.tx, job, { secret: newSigningKey() });
  auditJob(work, job, by, 'a new secret');
}
