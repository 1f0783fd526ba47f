// A server's prompts, as chat commands.
import { straighten } from '../../protocol/command-line.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import type { Agent } from '../agent/agent.ts';
import type { TurnCommand } from '../extension.ts';
import type { ListedPrompt } from './catalog.ts';
import { qualifiedName } from './names.ts';

const WORD = /(?:([\w.-]+)=)?(?:"([^"]*)"|(\S+))/g;

export function usageOf(server: string, { name, arguments: wanted }: ListedPrompt): string {
  const words = wanted.map((each) => (each.required ? each.name : `[${each.name}]`));
  return [`/${qualifiedName(server, name)}`, ...words].join(' ');
}

/** `name=value` goes by name and other words by position. The last free argument takes all that is left, as typed. */
export function readArguments(text: string, names: string[]): Record<string, string> {
  const values = new Map<string, string>();
  const words: { value: string; typed: string }[] = [];
  let end = 0;
  // As long as the text, so that each value can be taken from the text as it was typed.
  const straight = straighten(text.replace(/[—–]/g, '-'));
  for (const { 0: whole, 1: key, 2: quoted, 3: bare = '', index } of straight.matchAll(WORD)) {
    const typed = text.slice(end, index + whole.length);
    end = index + whole.length;
    const value =
      quoted === undefined ? text.slice(end - bare.length, end) : text.slice(end - quoted.length - 1, end - 1);
    const name = names.find((each) => each.toLowerCase() === key?.toLowerCase());
    if (name) values.set(name, value);
    else words.push({ value: key ? typed.trim() : value, typed });
  }
  const free = names.filter((name) => !values.has(name));
  for (const [index, name] of free.entries()) {
    const taken = index === free.length - 1 ? words : words.splice(0, 1);
    const asTyped = taken.map(({ typed }) => typed).join('');
    if (taken[0]) values.set(name, taken.length > 1 ? asTyped.trim() : taken[0].value);
  }
  return Object.fromEntries(values);
}

export const commandOf = (agent: Agent, toolName: string, server: string, prompt: ListedPrompt): TurnCommand => ({
  name: qualifiedName(server, prompt.name),
  async run(turn, argument, { inputId }) {
    const tell = (markdown: string) => {
      turn.record({ type: 'notice', user: markdown });
      return null;
    };
    const names = prompt.arguments.map(({ name }) => name);
    const values = readArguments(argument, names);
    const missing = prompt.arguments.find(({ name, required }) => required && !Object.hasOwn(values, name));
    if (missing) return tell(`That needs ${inlineCode(missing.name)}: ${inlineCode(usageOf(server, prompt))}`);

    const input = { server, name: prompt.name, arguments: values };
    const { outcome, text } = await agent.callTool(turn, { id: `call_prompt${inputId}`, name: toolName, input });
    if (outcome !== 'ok')
      return tell(`I could not get that prompt. ${literal(shorten(text.split('\n')[0] ?? '', 500))}`);
    return names.length === 0 && argument ? `${text}\n\n${argument}` : text;
  },
});
