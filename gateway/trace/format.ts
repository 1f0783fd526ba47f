import { formatDuration, MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import type { ToolCall } from '../../protocol/events.ts';

export const formatMs = (ms: number) => {
  if (ms < SECOND_MS) return `${Math.round(ms)} ms`;
  return ms < MINUTE_MS ? `${(ms / SECOND_MS).toFixed(1)} s` : formatDuration(ms);
};

export function formatTokens(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${Number((count / 1000).toFixed(1))}k` : `${Number((count / 1_000_000).toFixed(2))}M`;
}

export const formatTime = (moment: Date) => moment.toISOString().slice(0, 19).replace('T', ' ');

const SUBJECT_FIELDS = ['command', 'pattern', 'path', 'url', 'query', 'label', 'name', 'action'];

/** What a tool was used on. */
export const subjectOf = ({ input }: ToolCall) =>
  SUBJECT_FIELDS.map((field) => input[field]).find((value) => typeof value === 'string') ?? '';

export const describeCall = (call: ToolCall) => [call.name, subjectOf(call)].filter(Boolean).join(' ');
