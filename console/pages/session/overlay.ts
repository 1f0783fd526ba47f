// The chat stream and the transcript tell of some of the same things. These decide what the stream adds.
import type { TranscriptItem } from '../../../protocol/api/transcript.ts';
import type { Extra } from './exchange.ts';

/** The latest items whose words the stream may repeat. */
const RECENT_ITEMS = 12;

const squeezed = (text: string) => text.replace(/\s+/g, '');

function wordsOf(item: TranscriptItem): string {
  if (item.type === 'assistant' || item.type === 'notice') return item.markdown;
  return (item.type === 'turn_ended' && item.error) || '';
}

/** Whether the transcript shows this itself. */
export function isInTranscript(extra: Extra, items: TranscriptItem[]): boolean {
  const place = items.findIndex(({ id }) => id === extra.afterItemId);
  if (extra.type === 'sent') {
    return items.slice(place + 1).some((item) => item.type === 'user' && squeezed(item.text) === squeezed(extra.text));
  }
  if (extra.file) return items.some((item) => item.type === 'file' && item.file.id === extra.file?.id);
  // An answer of several blocks is several items.
  const near = items.slice(Math.max(0, place - RECENT_ITEMS), place + RECENT_ITEMS);
  return squeezed(near.map(wordsOf).join('')).includes(squeezed(extra.markdown));
}

/** A preview can outlast the moment when its words are stored. */
export function isStale(preview: string, type: 'assistant' | 'thinking', items: TranscriptItem[]): boolean {
  const turn = items.slice(items.findLastIndex((item) => item.type === 'user' && !item.agentId) + 1);
  const last = turn.findLast((item) => item.type === type && !item.agentId);
  const stored = squeezed(last?.type === 'thinking' ? last.text : last ? wordsOf(last) : '');
  return stored.startsWith(squeezed(preview));
}
