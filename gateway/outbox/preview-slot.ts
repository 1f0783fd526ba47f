import type { PreviewSlot } from '../../adapters/adapter.ts';
import type { Tx } from '../../db/database.ts';
import { savePreview } from '../../db/queries/conversations.ts';
import { platformOf } from '../../protocol/ids.ts';
import { claimOnBot } from '../bot-lease.ts';
import type { Context } from '../context.ts';

/** A gateway that froze in mid-call must not overwrite the note of the one that took over its bot. */
export function saveNote(context: Context, tx: Tx, conversationId: string, note: string | null): Promise<boolean> {
  const claim = context.db.shared ? claimOnBot(context, platformOf(conversationId)) : undefined;
  return savePreview(tx, conversationId, note, claim);
}

export function previewSlot(context: Context, conversationId: string, note: string | null): PreviewSlot {
  const slot = {
    note,
    async save(next: string | null) {
      const saved = await context.db.query((tx) => saveNote(context, tx, conversationId, next));
      if (!saved) throw new Error('This gateway no longer shows previews here');
      slot.note = next;
    },
  };
  return slot;
}
