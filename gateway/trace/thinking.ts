import { z } from 'zod';

const Words = z.string().nullish();
const Parts = z.array(z.object({ text: Words, summary: Words })).optional();

/** Where each provider keeps what can be read of its reasoning. The rest of a block is signatures and sealed data. */
const Readable = z.object({
  thinking: Words,
  summary: Parts,
  reasoning_content: Words,
  reasoning: Words,
  reasoning_details: Parts,
  inline: Words,
});

export function thinkingIn(block: Record<string, unknown>): string {
  const { thinking, summary, reasoning_content, reasoning, reasoning_details, inline } =
    Readable.safeParse(block).data ?? {};
  const parts = (summary ?? reasoning_details ?? []).map((part) => part.text ?? part.summary ?? '');
  return (
    thinking ||
    reasoning_content ||
    reasoning ||
    inline?.replace(/<\/?think>/g, '') ||
    parts.join('\n\n')
  ).trim();
}
