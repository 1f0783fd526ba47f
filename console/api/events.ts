import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { z } from 'zod';

/** A response's server-sent events. Those of a kind that this console does not know are skipped. */
export async function* eventsOf<Schema extends z.ZodType>({ body }: Response, schema: Schema) {
  if (!body) return;
  // Safari cannot iterate over a stream.
  const reader = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    const parsed = schema.safeParse(JSON.parse(next.value.data));
    if (parsed.success) yield { id: next.value.id, event: parsed.data as z.output<Schema> };
  }
}

const RETRY_MS = { first: 500, longest: 5000 };

export const pauseAfter = (failures: number) =>
  new Promise((resolve) => setTimeout(resolve, Math.min(RETRY_MS.longest, RETRY_MS.first * 2 ** failures)));
