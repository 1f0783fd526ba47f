import { and, asc, eq, sql } from 'drizzle-orm';
import { CHECKOUT_KEY } from '../../protocol/checkpoints.ts';
import type { Tx } from '../database.ts';
import { events } from '../schema.ts';

/** Whether the session once worked in this clone, and has since been given another. */
export async function isCheckoutReplaced(tx: Tx, sessionId: string, checkoutId: string): Promise<boolean> {
  const opening = `{"type":"state","key":"${CHECKOUT_KEY}",`;
  const rows = await tx
    .select({ body: events.body })
    .from(events)
    .where(and(eq(events.sessionId, sessionId), eq(events.type, 'state'), sql`starts_with(${events.body}, ${opening})`))
    .orderBy(asc(events.seq));
  const ids = rows.map(({ body }) => body.type === 'state' && body.value);
  return ids.includes(checkoutId) && ids.at(-1) !== checkoutId;
}
