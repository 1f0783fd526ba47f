import { and, asc, count, desc, eq, getTableColumns, gt, inArray, isNull, lt, lte, min, or, sql } from 'drizzle-orm';
import type { RunOutcome, Trigger } from '../../protocol/schedules.ts';
import type { Tx } from '../database.ts';
import { fromNow, now, only } from '../prepared.ts';
import { events, jobRuns, jobs, sessions } from '../schema.ts';
import type { Visibility } from './sessions.ts';

/** `now` is the database's clock as the row was read. */
export type Job = typeof jobs.$inferSelect & { now: Date };
export type NewJob = typeof jobs.$inferInsert;
export type JobChanges = Partial<Pick<Job, 'nextAt' | 'pausedBecause' | 'failuresInARow' | 'secret'>>;
export type JobRun = Awaited<ReturnType<typeof listRuns>>[number];

const withNow = { ...getTableColumns(jobs), now: now() };
const unpaused = isNull(jobs.pausedBecause);

export async function readClock(tx: Tx): Promise<Date> {
  return only(await tx.select({ now: now() }).from(sql`(select) as nothing`)).now;
}

export async function insertJob(tx: Tx, job: NewJob): Promise<Job> {
  return only(await tx.insert(jobs).values(job).returning(withNow));
}

export async function findJob(tx: Tx, by: { id: number } | { key: string }): Promise<Job | undefined> {
  return (
    await tx
      .select(withNow)
      .from(jobs)
      .where('id' in by ? eq(jobs.id, by.id) : eq(jobs.key, by.key))
  )[0];
}

export async function lockJob(tx: Tx, id: number): Promise<Job | undefined> {
  return (await tx.select(withNow).from(jobs).where(eq(jobs.id, id)).for('update'))[0];
}

/** Changes the row, and the object that was read from it. */
export async function changeJob(tx: Tx, job: Job, changes: JobChanges): Promise<void> {
  await tx.update(jobs).set(changes).where(eq(jobs.id, job.id));
  Object.assign(job, changes);
}

export async function deleteJobs(tx: Tx, ids: number[]): Promise<void> {
  await tx.delete(jobs).where(inArray(jobs.id, ids));
}

/** Newest first. */
export function listJobs(tx: Tx, { ownerIds, placeId }: Visibility): Promise<Job[]> {
  return tx
    .select(withNow)
    .from(jobs)
    .where(and(ownerIds && inArray(jobs.ownerId, ownerIds), placeId ? eq(jobs.placeId, placeId) : undefined))
    .orderBy(desc(jobs.id));
}

/** Jobs that are due, or whose run has ended and is not logged as such yet. The longest overdue come first. */
export async function jobsToAttend(tx: Tx): Promise<number[]> {
  const goesOn = sql`${sessions.turn} = 1 and ${sessions.status} in ('queued', 'running', 'waiting')`;
  const ended = tx
    .select({ id: jobRuns.jobId })
    .from(jobRuns)
    .leftJoin(sessions, eq(sessions.id, jobRuns.sessionId))
    .where(sql`${jobRuns.outcome} = 'active' and (${goesOn}) is not true`);
  const rows = await tx
    .select({ id: jobs.id })
    .from(jobs)
    .where(or(and(unpaused, lte(jobs.nextAt, now())), inArray(jobs.id, ended)))
    .orderBy(asc(jobs.nextAt));
  return rows.map(({ id }) => id);
}

export async function msUntilNextJob(tx: Tx): Promise<number> {
  const row = only(
    await tx
      .select({ at: min(jobs.nextAt), now: now() })
      .from(jobs)
      .where(unpaused),
  );
  return row.at ? row.at.getTime() - row.now.getTime() : Infinity;
}

/** Newest first, with what each run's session is doing and has been allowed. */
export function listRuns(tx: Tx, jobId: number) {
  return tx
    .select({ ...getTableColumns(jobRuns), status: sessions.status, allowRules: sessions.allowRules })
    .from(jobRuns)
    .leftJoin(sessions, eq(sessions.id, jobRuns.sessionId))
    .where(eq(jobRuns.jobId, jobId))
    .orderBy(desc(jobRuns.id));
}

/** Keeps the newest `kept`, and the newest that has a session, however many were skipped after it. */
export async function logRun(tx: Tx, run: typeof jobRuns.$inferInsert, kept: number): Promise<void> {
  await tx.insert(jobRuns).values(run);
  const runs = await listRuns(tx, run.jobId);
  const lastStarted = runs.find(({ sessionId }) => sessionId);
  const old = runs.slice(kept).flatMap((each) => (each === lastStarted ? [] : each.id));
  if (old.length > 0) await tx.delete(jobRuns).where(inArray(jobRuns.id, old));
}

export async function closeRun(tx: Tx, id: number, outcome: RunOutcome): Promise<void> {
  await tx.update(jobRuns).set({ outcome }).where(eq(jobRuns.id, id));
}

export async function countRuns(tx: Tx, jobId: number, trigger: Trigger, withinMs: number): Promise<number> {
  const recent = and(eq(jobRuns.jobId, jobId), eq(jobRuns.trigger, trigger), gt(jobRuns.createdAt, fromNow(-withinMs)));
  return only(await tx.select({ runs: count() }).from(jobRuns).where(recent)).runs;
}

/** The end of a session's first turn, if it has ended, and then that turn's last tool result. */
export async function endOfFirstTurn(tx: Tx, sessionId: string) {
  const rows = await tx
    .select({ body: events.body })
    .from(events)
    .where(
      and(eq(events.sessionId, sessionId), lt(events.turn, 2), inArray(events.type, ['turn_ended', 'tool_result'])),
    )
    .orderBy(desc(events.seq))
    .limit(2);
  return rows.map(({ body }) => body);
}
