import { sql } from 'drizzle-orm';
import type { Tx } from '../database.ts';
import { blobs, events } from '../schema.ts';

const prefixFor = (sessionId: string) => `blob_${sessionId.slice(-8)}`;

export const forkedBlobId = (id: string, sessionId: string) => prefixFor(sessionId) + id.slice(-8);

/**
 * Copies a session's log and blobs to a new session. A blob belongs to one session, so each copy's id takes its first
 * half from the new session's. The log is rewritten to match, and so are its paths into the workspace.
 * Copies of uploads count as this person's.
 */
export async function copySession(tx: Tx, fromId: string, toId: string, personId: string): Promise<void> {
  const prefix = prefixFor(toId);
  await tx.execute(sql`
    insert into ${blobs} (id, part, session_id, data, uploaded_by)
    select ${prefix}::text || right(id, 8), part, ${toId}::text, data,
      case when uploaded_by is not null then ${personId}::text end
    from ${blobs} where session_id = ${fromId}`);
  await tx.execute(sql`
    insert into ${events} (session_id, seq, turn, attempt, type, body, created_at)
    select ${toId}::text, seq, turn, attempt, type, replace(
      regexp_replace(body, 'blob_[0-9a-z]{8}(?=[0-9a-z]{8}")', ${prefix}::text, 'g'),
      ${`/workspaces/${fromId}`}::text, ${`/workspaces/${toId}`}::text
    ), created_at from ${events} where session_id = ${fromId}`);
}
