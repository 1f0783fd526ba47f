// A page of the log as steps in time. An event is stored when its work ends, so a step begins its duration earlier.
import type { TraceStep } from '../../protocol/api/transcript.ts';
import type { Ask } from '../../protocol/ask.ts';
import { callsOf, type ToolCall, textOf } from '../../protocol/events.ts';
import { subjectOf } from './format.ts';
import type { Entry, LogPage } from './page.ts';
import { oneLine } from './transcript.ts';

export const timelineSteps = (page: LogPage): TraceStep[] =>
  page.entries.flatMap((entry) => stepsOf(entry, page)).map((step) => ({ ...step, detail: oneLine(step.detail) }));

const began = (endedAt: Date | string, durationMs = 0) =>
  new Date(new Date(endedAt).getTime() - durationMs).toISOString();

const gistOf = (ask: Ask) => {
  if (ask.kind === 'tool') return ask.detail.text;
  if (ask.kind === 'question') return ask.question;
  return 'reason' in ask ? ask.reason : '';
};

function stepsOf({ event, position }: Entry, page: LogPage): TraceStep | TraceStep[] {
  switch (event.type) {
    case 'user':
      return { ...position, kind: 'message', label: event.sender.name, detail: event.text };
    case 'assistant':
    case 'spent': {
      const { model: label, usage, costUsd, durationMs } = event;
      const blocks = event.type === 'assistant' ? event.blocks : [];
      const detail = event.type === 'spent' ? event.purpose : textOf(blocks);
      const tools = callsOf(blocks).map((call) => toolStep(call, position, page));
      // A reply may be stored only with the results of its calls, but it ended before they began.
      const endedAt = new Date(Math.min(...[position, ...tools].map(({ at }) => Date.parse(at))));
      const at = began(endedAt, durationMs);
      return [{ ...position, at, kind: 'model', label, detail, durationMs, usage, costUsd }, ...tools];
    }
    case 'asked': {
      const { ask } = event;
      const decided = page.decisions.get(position.id);
      const durationMs = decided && decided.at.getTime() - Date.parse(position.at);
      const label = ask.kind === 'tool' ? ask.title : ask.kind;
      return { ...position, kind: 'approval', label, detail: gistOf(ask), durationMs, outcome: decided?.choice };
    }
    case 'compacted':
      return { ...position, kind: 'note', label: 'Compacted', detail: event.summary ?? '' };
    case 'traced':
      return { ...position, kind: 'note', label: 'Note', detail: event.text };
    case 'turn_ended':
      return { ...position, kind: 'end', label: 'Turn ended', detail: event.error ?? '', outcome: event.outcome };
    default:
      return [];
  }
}

function toolStep(call: ToolCall, position: Entry['position'], { results }: LogPage): TraceStep {
  const { at = position.at, durationMs, outcome } = results.get(call.id) ?? {};
  const id = `${position.id}.${call.id}`;
  return {
    ...position,
    id,
    at: began(at, durationMs),
    kind: 'tool',
    label: call.name,
    detail: subjectOf(call),
    durationMs,
    outcome,
  };
}
