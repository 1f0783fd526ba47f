import { z } from 'zod';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import { Effort, MAX_FALLBACKS, type Profile, TypedModelName } from '../../protocol/profiles.ts';
import { listOf, oneOf } from '../../protocol/settings.ts';
import { PROFILES } from '../settings/kinds.ts';
import { PROFILE_NAME, reachableVendors, unreachableIn } from '../settings/profiles.ts';
import type { Command, Invocation } from './command.ts';

const USAGE = [
  'Set one: `/profile deep model=anthropic/claude-opus-5-6 effort=high`. It also takes `small=MODEL`, `fallbacks=MODEL,MODEL` and `textOnly=on`. An empty value clears a field.',
  'Remove one: `/profile remove NAME`.',
  'People choose one with /model. The one named `default` serves everyone else.',
].join('\n\n');

/** By the name that is typed, in lower case. */
const FIELDS = new Map<string, [keyof Profile, z.ZodType]>([
  ['model', ['model', TypedModelName]],
  ['effort', ['effort', oneOf(Effort.options)]],
  ['small', ['smallModel', TypedModelName]],
  [
    'fallbacks',
    [
      'fallbacks',
      listOf(TypedModelName).refine(({ length }) => length <= MAX_FALLBACKS, `expected at most ${MAX_FALLBACKS}`),
    ],
  ],
  ['textonly', ['textOnly', z.stringbool('expected on or off')]],
]);

export function describeProfile({ model, effort, smallModel, fallbacks = [], textOnly }: Profile): string {
  const parts = [
    model ? inlineCode(model) : 'the worker’s default',
    effort && `${effort} effort`,
    textOnly && 'no tools',
    smallModel && `${inlineCode(smallModel)} for chores`,
    fallbacks.length > 0 && `falling back on ${fallbacks.map(inlineCode).join(' then ')}`,
  ];
  return parts.filter(Boolean).join(', ');
}

/** The changes that the words ask for, or what is wrong with them. A word without `=` is the model. */
function changesIn(words: string[]): Profile | string {
  const changes: Record<string, unknown> = {};
  for (const word of words) {
    const [, label = 'model', value = word] = word.match(/^([\w-]+)=(.*)$/) ?? [];
    const [key, schema] = FIELDS.get(label.toLowerCase().replace(/[_-]/g, '')) ?? [];
    const problem = (why?: string) => `I changed nothing. ${inlineCode(shorten(word, 80))}: ${why}.`;
    if (!key || !schema) return problem('expected model, effort, small, fallbacks or textOnly before the `=`');
    const parsed = schema.optional().safeParse(value || undefined);
    if (!parsed.success) return problem(parsed.error.issues[0]?.message);
    changes[key] = parsed.data;
  }
  return changes;
}

async function list({ work, reply }: Invocation): Promise<void> {
  const lines = [...(await PROFILES.all(work))].map(
    ([name, each]) => `- ${inlineCode(name)}: ${describeProfile(each)}`,
  );
  reply(`${lines.join('\n') || 'There are no profiles yet.'}\n\n${USAGE}`);
}

async function remove({ work, reply }: Invocation, name: string): Promise<void> {
  if (!(await PROFILES.get(work, name))) return reply('There is no such profile. /profile lists them.');
  await PROFILES.set(work, name, undefined);
  reply(`I removed ${inlineCode(name)}. Sessions that used it now get the worker’s default.`);
}

async function set({ work, reply }: Invocation, name: string, words: string[]): Promise<void> {
  if (!PROFILE_NAME.test(name))
    return reply(`A profile’s name comes first: up to 40 letters, digits and dashes.\n\n${USAGE}`);
  const changes = changesIn(words);
  if (typeof changes === 'string') return reply(changes);
  if (words.length > 0) await PROFILES.update(work, name, (current) => ({ ...current, ...changes }));
  const saved = await PROFILES.get(work, name);
  if (!saved) return reply(`There is no profile ${inlineCode(name)}.\n\n${USAGE}`);

  const unreachable = unreachableIn(saved, await reachableVendors(work)).map(inlineCode);
  const warning = unreachable.length > 0 ? `\n\n⚠️ No worker can reach ${unreachable.join(' or ')} yet.` : '';
  reply(`${inlineCode(name)} is ${describeProfile(saved)}.${warning}`);
}

export const profile: Command = {
  name: 'profile',
  summary: 'Name a model with its effort and fallbacks',
  role: 'admin',
  anywhere: true,
  run(invocation, argument) {
    const [first = '', ...rest] = argument.replace(/,\s+/g, ',').split(/\s+/);
    const name = first.toLowerCase();
    if (name === '' || name === 'list') return list(invocation);
    return name === 'remove' ? remove(invocation, rest.join(' ').toLowerCase()) : set(invocation, name, rest);
  },
};
