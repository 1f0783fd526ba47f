// The lines under a reply in progress: the to-do list, the latest steps, and what the agent is doing.
import { formatDuration, SECOND_MS } from '../../base/clock.ts';
import type { Live, Todo } from '../../protocol/chat.ts';
import { statusLine, todosInHand } from '../progress.ts';

const MARKS = { done: '☑', doing: '▸', pending: '☐' };
const SHOWN = { todos: 8, finishedTodos: 1, steps: 5, lineChars: 80, activityChars: 200 };
/** A quick turn needs no clock. */
const CLOCK_FROM_MS = 4 * SECOND_MS;

const line = (text: string) => statusLine(text, SHOWN.lineChars);

/** Plain text. Empty while there is nothing to say but that the message was taken. */
export function statusOf({ text, activity, todos, steps, startedAtMs }: Live): string {
  const elapsedMs = Date.now() - startedAtMs;
  const doing = statusLine(activity, SHOWN.activityChars);
  const now =
    elapsedMs < CLOCK_FROM_MS ? doing : `${doing || (text ? 'Writing' : 'Thinking')} · ${formatDuration(elapsedMs)}`;
  const done = steps.slice(-SHOWN.steps).map((step) => `✓ ${line(step)}`);
  return [todoLines(todos), [...done, now]]
    .map((lines) => lines.filter(Boolean).join('\n'))
    .filter(Boolean)
    .join('\n\n');
}

function todoLines(todos: Todo[]): string[] {
  const { before, shown, after } = todosInHand(todos, SHOWN.todos, SHOWN.finishedTodos);
  return [
    before > 0 ? `${MARKS.done} ${before} earlier` : '',
    ...shown.map(({ status, text }) => `${MARKS[status]} ${line(text)}`),
    after > 0 ? `… and ${after} more` : '',
  ];
}
