import { randomBytes } from 'node:crypto';
import { sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { only, prepared } from '../prepared.ts';
import { settings } from '../schema.ts';

/** PostgreSQL refuses a payload of 8,000 bytes or more. */
export const MAX_PAYLOAD_BYTES = 7999;

/** Any role that can connect may listen and notify on a channel that it can name, so the name is kept in a table. */
export async function secretChannel(tx: Tx): Promise<string> {
  const rows = await tx
    .insert(settings)
    .values({ kind: 'gateways', name: 'channel', value: `patchbay_${randomBytes(16).toString('hex')}` })
    .onConflictDoUpdate({ target: [settings.kind, settings.name], set: { value: sql`${settings.value}` } })
    .returning({ value: settings.value });
  return String(only(rows).value);
}

const notifyAll = prepared((tx) =>
  tx
    .select({ sent: sql`pg_notify(${sql.placeholder('channel')}, payload)` })
    .from(sql`json_array_elements_text(${sql.placeholder('payloads')}::text::json) payload`),
);

/** They are heard when and only if the transaction commits: together, in order, and equal ones only once. */
export async function notify(tx: Tx, channel: string, payloads: string[]): Promise<void> {
  await notifyAll(tx, { channel, payloads: JSON.stringify(payloads) });
}
