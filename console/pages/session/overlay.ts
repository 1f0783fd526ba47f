// The chat stream and the transcript tell of some of the same things. These decide what the stream adds.
import type { TranscriptItem } from '../../../protocol/api/transcript.ts';
import type { Extra } from './exchange.ts';

const squeezed = (text: string) => text.replace(/\s+/g, '');

function wordsOf(item: TranscriptItem): string {
  if (item.type === 'assistant' || item.type === 'notice') return item.markdown;
  return (item.type === 'turn_ended' && item.error) || '';
}

/** All that the agent has said. An answer of several blocks is one message, but several items that share a prefix. */
function messagesIn(items: TranscriptItem[]): Set<string> {
  const messages = Map.groupBy(items, ({ id }) => id.split('.', 1)[0]);
  return new Set([...messages.values()].map((parts) => squeezed(parts.map(wordsOf).join(''))));
}

/** The extras that the transcript does not show itself. */
export function missingFrom(items: TranscriptItem[], extras: Extra[]): Extra[] {
  if (extras.length === 0) return extras;
  const said = messagesIn(items);
  return extras.filter((extra) => {
    if (extra.type === 'sent') {
      const since = items.slice(items.findIndex(({ id }) => id === extra.afterItemId) + 1);
      return !since.some((item) => item.type === 'user' && squeezed(item.text) === squeezed(extra.text));
    }
    if (extra.file) return !items.some((item) => item.type === 'file' && item.file.id === extra.file?.id);
    return !said.has(squeezed(extra.markdown));
  });
}

/** A preview can outlast the moment when its words are stored. */
export function isStale(preview: string, type: 'assistant' | 'thinking', items: TranscriptItem[]): boolean {
  const turn = items.slice(items.findLastIndex((item) => item.type === 'user' && !item.agentId) + 1);
  const last = turn.findLast((item) => item.type === type && !item.agentId);
  const stored = squeezed(last?.type === 'thinking' ? last.text : last ? wordsOf(last) : '');
  return stored.startsWith(squeezed(preview));
}
