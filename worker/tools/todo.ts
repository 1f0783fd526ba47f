import { z } from 'zod';
import { Todo } from '../../protocol/chat.ts';
import { rootOf, type Turn } from '../engine.ts';
import { State } from '../state.ts';
import { defineTool, ToolError } from './tool.ts';

const MAX_ITEMS = 50;
const TODOS = new State('todos', z.array(Todo));

export const todo = defineTool({
  name: 'todo',
  description:
    'Set the to-do list that the user sees, for work of three steps or more. Update it as you go. Without items, read it.',
  input: z.object({ items: z.array(Todo).max(MAX_ITEMS).optional() }),
  async prepare({ items }, turn) {
    const owner = rootOf(turn);

    async function run() {
      const before = TODOS.get(owner) ?? [];
      if (!items) return describeTodos(before);
      const list = turn.subagent ? merge(before, items) : items;
      if (list.length > MAX_ITEMS) throw new ToolError(`The shared list holds at most ${MAX_ITEMS} items.`);
      TODOS.set(owner, list);
      owner.live.showTodos(list);
      return turn.subagent ? describeTodos(list) : 'Saved.';
    }
    return { access: { kind: 'session' }, activity: '', run };
  },
});

/** A subagent knows only its part of the work, so it updates and adds items, and removes none. */
const merge = (list: Todo[], items: Todo[]) => [
  ...new Map([...list, ...items].map((item) => [item.text, item])).values(),
];

export const describeTodos = (list: Todo[]) =>
  list.map(({ status, text }) => `[${status}] ${text}`).join('\n') || 'The list is empty.';

/** The whole list, unless all of it is done. */
export function unfinishedTodos(turn: Turn): Todo[] | undefined {
  const list = TODOS.get(rootOf(turn));
  return list?.some(({ status }) => status !== 'done') ? list : undefined;
}

const shown = new WeakSet<Turn>();

/** What is on show is lost with each attempt, so the next one shows an unfinished list again. */
export function showOpenTodos(turn: Turn): void {
  if (turn.subagent || shown.has(turn)) return;
  shown.add(turn);
  const list = unfinishedTodos(turn);
  if (list) turn.live.showTodos(list);
}
