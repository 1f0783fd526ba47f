// A page of the log as a reader sees it: each call with its result, and each request with its decision.
import type { TranscriptItem } from '../../protocol/api/transcript.ts';
import type { Block, ToolCall } from '../../protocol/events.ts';
import { shorten } from '../../protocol/markdown.ts';
import { abridge } from '../../protocol/transcript.ts';
import { subjectOf } from './format.ts';
import type { Entry, LogPage } from './page.ts';
import { thinkingIn } from './thinking.ts';

const TOOL_CHARS = 10_000;
const NO_RESULT = { outcome: 'unknown', text: 'The turn ended before this gave a result.' } as const;

export const transcriptItems = (page: LogPage) => page.entries.flatMap((entry) => itemsOf(entry, page));

export const oneLine = (text: string) => shorten(text.slice(0, 1000).replace(/\s+/g, ' ').trim(), 300).toWellFormed();

function itemsOf({ event, position }: Entry, page: LogPage): TranscriptItem | TranscriptItem[] {
  switch (event.type) {
    case 'user': {
      const { type, sender, text, quoted, files = [] } = event;
      return { type, ...position, sender, text, quoted, files };
    }
    case 'assistant':
      return event.blocks.flatMap((block, index) =>
        itemOfBlock(block, { ...position, id: `${position.id}.${index}` }, page),
      );
    case 'asked': {
      const decided = page.decisions.get(position.id);
      const decision = decided && { choice: decided.choice, answer: decided.answer, by: decided.by };
      return { type: 'approval', ...position, ask: event.ask, decision };
    }
    case 'file_sent':
      return { ...event, ...position, type: 'file' };
    case 'notice':
      return event.user ? { type: 'notice', ...position, markdown: event.user } : [];
    case 'turn_ended':
      return { ...event, ...position };
    default:
      return [];
  }
}

function itemOfBlock(block: Block, position: Entry['position'], page: LogPage): TranscriptItem | [] {
  if (block.type === 'text') return { type: 'assistant', ...position, markdown: block.text };
  if (block.type === 'call') return toolItem(block, position, page);
  const text = thinkingIn(block.data);
  return text ? { type: 'thinking', ...position, text } : [];
}

function toolItem(call: ToolCall, position: Entry['position'], { results, endedTurns }: LogPage): TranscriptItem {
  const found = results.get(call.id);
  const result = found
    ? {
        outcome: found.outcome,
        text: abridge(found.text, TOOL_CHARS),
        images: found.images ?? [],
        durationMs: found.durationMs,
      }
    : endedTurns.has(position.turn)
      ? { ...NO_RESULT, images: [] }
      : undefined;
  const input = JSON.parse(
    JSON.stringify(call.input, (_, value) => (typeof value === 'string' ? abridge(value, TOOL_CHARS) : value)),
  );
  return { type: 'tool', ...position, name: call.name, subject: oneLine(subjectOf(call)), input, result };
}
