import { and, asc, eq, getTableColumns, isNull, type SQL, sql } from 'drizzle-orm';
import type { PgUpdateSetSource } from 'drizzle-orm/pg-core';
import type { WorkerInfo } from '../../protocol/frames.ts';
import type { Tx } from '../database.ts';
import { fromNow, now, prepared } from '../prepared.ts';
import { workers } from '../schema.ts';

/** A worker is online if it has a socket and has lately been heard on it. */
export type WorkerRow = typeof workers.$inferSelect & { online: boolean };
export type WorkerSettings = Partial<Pick<WorkerRow, 'name' | 'labels' | 'allowedRepos' | 'ownerId' | 'draining'>>;

const inService = isNull(workers.revokedAt);
const online = sql<boolean>`${workers.linkId} is not null and ${workers.onlineUntil} > now()`;
const withOnline = { ...getTableColumns(workers), online };
const unlinked = { linkId: null, gatewayId: null };
const heardFrom = (silenceMs: number) => ({ seenAt: now(), onlineUntil: fromNow(silenceMs) });

/** Adds a worker, or gives a known one a new name and token. */
export async function saveWorker(tx: Tx, { id, ...fields }: Pick<WorkerRow, 'id' | 'name' | 'tokenHash'>) {
  await tx
    .insert(workers)
    .values({ id, ...fields })
    .onConflictDoUpdate({ target: workers.id, set: { ...fields, revokedAt: null } });
}

const where = (tx: Tx, ...conditions: SQL[]) =>
  tx
    .select(withOnline)
    .from(workers)
    .where(and(...conditions))
    .orderBy(asc(workers.createdAt));

const all = prepared((tx) => where(tx, inService));
const byId = prepared((tx) => where(tx, eq(workers.id, sql.placeholder('id'))));

export const listWorkers = (tx: Tx): Promise<WorkerRow[]> => all(tx, {});

/** Also one that is revoked. */
export async function findWorker(tx: Tx, id: string): Promise<WorkerRow | undefined> {
  return (await byId(tx, { id }))[0];
}

export async function findWorkerByToken(tx: Tx, tokenHash: string): Promise<WorkerRow | undefined> {
  return (await where(tx, eq(workers.tokenHash, tokenHash), inService))[0];
}

export async function lockWorkerByToken(tx: Tx, tokenHash: string): Promise<WorkerRow | undefined> {
  return (await where(tx, eq(workers.tokenHash, tokenHash), inService).for('no key update'))[0];
}

/** Returns nothing if there is no such worker in service. */
async function change(tx: Tx, which: SQL, fields: PgUpdateSetSource<typeof workers>): Promise<WorkerRow | undefined> {
  return (await tx.update(workers).set(fields).where(and(which, inService)).returning(withOnline))[0];
}

export const saveWorkerSettings = (tx: Tx, id: string, settings: WorkerSettings) =>
  change(tx, eq(workers.id, id), { id, ...settings });

export const saveWorkerInfo = (tx: Tx, id: string, info: WorkerInfo) => change(tx, eq(workers.id, id), { info });

export const replaceToken = (tx: Tx, id: string, tokenHash: string) =>
  change(tx, eq(workers.id, id), { ...unlinked, tokenHash });

export const markRevoked = (tx: Tx, id: string) => change(tx, eq(workers.id, id), { ...unlinked, revokedAt: now() });

export const markLinked = (
  tx: Tx,
  id: string,
  link: Pick<WorkerRow, 'linkId' | 'gatewayId' | 'process' | 'info'>,
  silenceMs: number,
) => change(tx, eq(workers.id, id), { ...link, ...heardFrom(silenceMs) });

/** Returns nothing if this is no longer the worker's link. */
export const markSeen = (tx: Tx, linkId: string, silenceMs: number) =>
  change(tx, eq(workers.linkId, linkId), heardFrom(silenceMs));

/** Returns nothing if this was no longer the worker's link. */
export const markUnlinked = (tx: Tx, linkId: string) =>
  change(tx, eq(workers.linkId, linkId), { ...unlinked, seenAt: now() });

export async function unlinkAllOf(tx: Tx, gatewayId: string): Promise<void> {
  await tx.update(workers).set(unlinked).where(eq(workers.gatewayId, gatewayId));
}

/** Until the transaction ends, a statement that waits longer for a lock fails. */
export async function limitLockWaits(tx: Tx, ms: number): Promise<void> {
  await tx.execute(sql`select set_config('lock_timeout', ${String(ms)}, true)`);
}
