import { and, eq, isNull } from 'drizzle-orm';
import type { Person } from '../../protocol/policy.ts';
import type { Tx } from '../database.ts';
import { now } from '../prepared.ts';
import { approvals, sessions } from '../schema.ts';
import { withNow } from './sessions.ts';

export type ApprovalRow = typeof approvals.$inferSelect;
type ApprovalOutcome = NonNullable<ApprovalRow['outcome']>;

export async function insertApproval(tx: Tx, approval: typeof approvals.$inferInsert): Promise<void> {
  await tx.insert(approvals).values(approval);
}

export async function findApproval(tx: Tx, id: string): Promise<ApprovalRow | undefined> {
  return (await tx.select().from(approvals).where(eq(approvals.id, id)))[0];
}

export async function findOpenApproval(tx: Tx, sessionId: string): Promise<ApprovalRow | undefined> {
  const open = and(eq(approvals.sessionId, sessionId), isNull(approvals.outcome));
  return (await tx.select().from(approvals).where(open))[0];
}

export function openApprovals(tx: Tx, sessionId?: string) {
  return tx
    .select({ approval: approvals, session: withNow })
    .from(approvals)
    .innerJoin(sessions, eq(sessions.id, approvals.sessionId))
    .where(and(isNull(approvals.outcome), sessionId === undefined ? undefined : eq(approvals.sessionId, sessionId)));
}

/** Whom each open request was put to. */
export function openAudiences(tx: Tx) {
  return tx
    .select({ id: approvals.id, copiedTo: approvals.copiedTo, principal: sessions.principal })
    .from(approvals)
    .innerJoin(sessions, eq(sessions.id, approvals.sessionId))
    .where(isNull(approvals.outcome));
}

export async function closeApproval(tx: Tx, id: string, outcome: ApprovalOutcome, decidedBy: Person): Promise<void> {
  await tx.update(approvals).set({ outcome, decidedBy, decidedAt: now() }).where(eq(approvals.id, id));
}
