// Fits styled text to Telegram's entities, and to what Telegram finds in plain text by itself.
import type { MessageEntity } from 'grammy/types';
import { inOrder, type RichText, type Span } from '../markdown/rich-text.ts';

const ENTITY_TYPES = {
  bold: 'bold',
  italic: 'italic',
  strike: 'strikethrough',
  code: 'code',
  quote: 'blockquote',
} as const;

/**
 * Makes code of whatever `pattern` finds outside code and links, since Telegram looks for nothing in code. Code may
 * lie in a quote and in nothing else, so emphasis steps round it, and a link's label gives it up.
 */
export function defuse({ text, spans }: RichText, pattern: RegExp): RichText {
  const inLink = cover(text, spans, ['link']);
  const kept = spans.filter(({ type, start }) => type !== 'code' || !inLink[start]);
  for (const { start, end } of uncovered(cover(text, kept, ['code', 'pre', 'link']), 0, text.length)) {
    // What follows new code is read afresh, so that a second pass over the same text finds nothing.
    for (let at = start; ; ) {
      const match = pattern.exec(text.slice(at, end));
      if (!match) break;
      at += match.index + match[0].length;
      kept.push({ type: 'code', start: at - match[0].length, end: at });
    }
  }

  const inCode = cover(text, kept, ['code']);
  const fitted = kept.flatMap((span) =>
    span.type === 'bold' || span.type === 'italic' || span.type === 'strike'
      ? uncovered(inCode, span.start, span.end).map((range) => ({ ...span, ...range }))
      : span,
  );
  return { text, spans: inOrder(fitted) };
}

/** A 1 for each character that has one of these styles. */
function cover(text: string, spans: Span[], types: Span['type'][]): Uint8Array {
  const covered = new Uint8Array(text.length);
  for (const { type, start, end } of spans) if (types.includes(type)) covered.fill(1, start, end);
  return covered;
}

function uncovered(covered: Uint8Array, from: number, to: number): { start: number; end: number }[] {
  const ranges = [];
  for (let end = from; end < to; end++) {
    const start = end;
    while (end < to && !covered[end]) end++;
    if (end > start) ranges.push({ start, end });
  }
  return ranges;
}

export function toEntity(span: Span): MessageEntity {
  const range = { offset: span.start, length: span.end - span.start };
  if (span.type === 'link') return { type: 'text_link', url: span.url, ...range };
  if (span.type === 'pre') return { type: 'pre', language: span.language, ...range };
  return { type: ENTITY_TYPES[span.type], ...range };
}

/** The fewest entities that still keep a text from pinging anyone. */
export const codeOnly = (entities: MessageEntity[]): MessageEntity[] =>
  entities.flatMap((entity) => {
    if (entity.type === 'text_link') return { type: 'code', offset: entity.offset, length: entity.length };
    return entity.type === 'code' || entity.type === 'pre' ? entity : [];
  });
