// Keeps full-text search up to date, away from any turn's path: in the background, and just before a search.
import { readEventPage } from '../../db/queries/events.ts';
import { savePassage } from '../../db/queries/passages.ts';
import { claimUnindexed, type Visibility } from '../../db/queries/sessions.ts';
import { wordsOf } from '../../db/words.ts';
import { type SessionEvent, textOf } from '../../protocol/events.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Session } from './session.ts';
import type { Work } from './work.ts';

const SESSIONS_AT_ONCE = 50;
/** A search must miss nothing, and this is far more than change between two rounds in the background. */
const SESSIONS_BEFORE_SEARCH = 5000;

/** What was said, as against what tools printed. */
function spokenText(event: SessionEvent | null): string {
  if (event?.type === 'user') return event.text;
  return event?.type === 'assistant' ? textOf(event.blocks) : '';
}

export const searchWords = (typed: string) => wordsOf(typed).slice(0, 20);

export function excerptOf(event: SessionEvent | null, [word = '']: string[]): string {
  const text = spokenText(event);
  const start = Math.max(0, text.toLowerCase().indexOf(word) - 40);
  return shorten(`${start > 0 ? '…' : ''}${text.slice(start, start + 200).toWellFormed()}`, 120).trim();
}

export async function retitle({ row, work }: Session, title: string): Promise<void> {
  row.title = title;
  await savePassage(work.tx, row.id, 0, title);
  work.signal({ type: 'changed', topic: 'sessions', sessionId: row.id });
}

/** Returns whether there may be more to do. */
export async function indexSessions(work: Work, searched?: Visibility): Promise<boolean> {
  const claimed = await claimUnindexed(work.tx, searched, searched ? SESSIONS_BEFORE_SEARCH : SESSIONS_AT_ONCE);
  for (const { row } of claimed.map((each) => work.adopt(each))) {
    for (
      let page = await readEventPage(work.tx, row.id, row.indexedSeq);
      page.length > 0;
      page = await readEventPage(work.tx, row.id, row.indexedSeq)
    ) {
      for (const event of page) {
        const text = spokenText(event);
        row.indexedSeq++;
        if (text) await savePassage(work.tx, row.id, row.indexedSeq, text);
      }
    }
  }
  return claimed.length === SESSIONS_AT_ONCE;
}
