/** Plain text with styled ranges. Nothing in it is markup, so nothing needs escaping and any cut is well formed. */
export interface RichText {
  text: string;
  /** In order of start, outer before inner. Offsets are UTF-16 units. */
  spans: Span[];
}

export type Style =
  | { type: 'bold' | 'italic' | 'strike' | 'code' | 'quote' }
  | { type: 'pre'; language?: string }
  | { type: 'link'; url: string };

export type Span = Style & { start: number; end: number };

export const plain = (text: string): RichText => ({ text, spans: [] });

export const styled = (type: 'bold' | 'italic', text: string): RichText => ({
  text,
  spans: text ? [{ type, start: 0, end: text.length }] : [],
});

export const inOrder = (spans: Span[]) => spans.toSorted((a, b) => a.start - b.start || b.end - a.end);

export function slice({ text, spans }: RichText, start: number, end: number): RichText {
  return {
    text: text.slice(start, end),
    spans: spans
      .filter((span) => span.start < end && span.end > start)
      .map((span) => ({ ...span, start: Math.max(span.start, start) - start, end: Math.min(span.end, end) - start })),
  };
}

export function joinParagraphs(first: RichText, second: RichText): RichText {
  const before = first.text && second.text ? `${first.text}\n\n` : first.text;
  const moved = second.spans.map((span) => ({
    ...span,
    start: span.start + before.length,
    end: span.end + before.length,
  }));
  return { text: before + second.text, spans: [...first.spans, ...moved] };
}
