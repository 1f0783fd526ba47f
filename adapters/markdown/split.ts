import { type RichText, type Span, slice } from './rich-text.ts';

export interface PartLimits {
  /** In UTF-16 units. */
  chars: number;
  spans: number;
}

const graphemes = new Intl.Segmenter();

/**
 * Cuts text into parts within the limits, at the best break that each has. Only the white space at a cut is lost.
 * A code block stays whole if it fits in a part, and otherwise goes on as a code block in the next.
 */
export function split({ text, spans }: RichText, limits: PartLimits): RichText[] {
  const parts: RichText[] = [];
  let open: Span[] = [];
  let unread = 0;
  for (let start = 0; start < text.length; ) {
    // Only spans that reach into this part are looked at, which keeps a long text linear.
    open = open.filter((span) => span.end > start);
    for (let span = spans[unread]; span && span.start < start + limits.chars; span = spans[++unread]) open.push(span);

    const limit = Math.max(start + 1, Math.min(start + limits.chars, open[limits.spans]?.start ?? text.length));
    const [end, next] = limit >= text.length ? [text.length, text.length] : cut(text, open, start, limit, limits);
    const part = slice({ text, spans: open }, start, end);
    if (part.text.trim()) parts.push(part);
    start = next;
  }
  return parts;
}

/** Where this part ends, and where the next begins. */
function cut(text: string, spans: Span[], start: number, limit: number, limits: PartLimits): [number, number] {
  const block = spans.find((span) => span.type === 'pre' && span.start < limit && span.end > limit);
  if (block && block.start > start && block.end - block.start <= limits.chars) {
    return [start + text.slice(start, block.start).trimEnd().length, block.start];
  }

  const window = text.slice(start, limit + 1);
  for (const gap of ['\n\n', '\n', ' ']) {
    const at = window.lastIndexOf(gap);
    if (at > window.length / 2) return [start + at, start + at + gap.length];
  }
  const around = text.slice(start, limit + 2);
  const boundary = graphemes.segment(around).containing(limit - start)?.index ?? 0;
  if (boundary > 0) return [start + boundary, start + boundary];
  // A single cluster can be longer than a part. Then any whole code point will do.
  const besidePair = limit - start > 1 ? limit - 1 : limit + 1;
  const end = text.slice(start, limit).isWellFormed() ? limit : besidePair;
  return [end, end];
}
