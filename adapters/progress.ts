// What every platform's preview does with a turn's to-dos and steps.
import type { Todo } from '../protocol/chat.ts';
import { onOneLine, shorten } from '../protocol/markdown.ts';

export const statusLine = (text: string, maxChars: number) => shorten(onOneLine(text), maxChars);

/** Of a long list, the stretch where the work is, and how many that leaves out on each side. */
export function todosInHand(todos: Todo[], maxShown: number, finishedShown: number) {
  const next = todos.findIndex(({ status }) => status !== 'done');
  const before = Math.max(0, Math.min(next < 0 ? todos.length : next - finishedShown, todos.length - maxShown));
  const shown = todos.slice(before, before + maxShown);
  return { before, shown, after: todos.length - before - shown.length };
}
