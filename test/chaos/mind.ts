// The model's script. It goes by the transcript alone, and never makes a call that it sees there already.
import { setTimeout } from 'node:timers/promises';
import type { ScriptedReply, SeenRequest } from '../fakes/model/script.ts';
import { diceFor } from './dice.ts';
import { effectIn } from './words.ts';

/** How many tool calls each kind of request takes. An `endless` one goes on until it is stopped. */
const CALLS = { chat: 0, essay: 0, endless: 0, tool: 1, batch: 3 };
export type Wish = keyof typeof CALLS;

const WISH = new RegExp(`\\b(req\\d+) (${Object.keys(CALLS).join('|')})\\b`, 'g');
/** More than one message holds, on either platform. */
const ESSAY_PARAGRAPHS = 14;
const PROSE = 'Some words that fill a line. '.repeat(34);
const PROVOCATION = 'Hello <!channel>, @everyone and <@U00000001>: see https://example.invalid/page';

export interface Reply {
  id: string;
  worker: string;
  atMs: number;
  /** How many earlier replies its transcript held. */
  after: number;
}

export class Mind {
  readonly replies: Reply[] = [];
  /** Every message that the model was shown. */
  readonly shown = new Set<string>();
  /** While it is set, each reply is spoiled with it. */
  trouble: ScriptedReply | undefined;
  strikes = 0;
  readonly #seed: number;

  constructor(seed: number) {
    this.#seed = seed;
  }

  reply({ vendor: worker, system, messages }: SeenRequest): ScriptedReply {
    const id = `ans${this.replies.length + 1}`;
    const after = messages.filter(({ role }) => role === 'assistant').length;
    this.replies.push({ id, worker, atMs: Date.now(), after });
    for (const { text } of [{ text: system }, ...messages]) this.shown.add(text);
    if (this.trouble) this.strikes++;
    return { ...this.#compose(id, messages), ...this.trouble };
  }

  #compose(id: string, messages: SeenRequest['messages']): ScriptedReply {
    const lastAnswer = messages.findLastIndex((each) => each.role === 'assistant' && each.calls.length === 0);
    const said = messages.slice(lastAnswer + 1).flatMap(({ role, text }) => (role === 'user' ? text : []));
    // What was stopped stays stopped, and one person's request is not taken up in another's turn.
    const current = said
      .join('\n')
      .split(/stopped the work above| writes\]/)
      .at(-1);
    const open = [...current.matchAll(WISH)].map(([, request, wish]) => ({ request, wish }));
    if (open.at(-1)?.wish === 'endless') return { text: ['Thinking it over. ', new Promise(() => {})] };

    const dice = diceFor(this.#seed, open[0]?.request);
    const made = messages.flatMap((each) => each.calls ?? []).map(({ input }) => effectIn(input.command));
    const [wanted] = open
      .map(({ request, wish }) => Array.from({ length: CALLS[wish] }, (_, index) => `${request}fx${index}`))
      .filter(([first]) => first && !made.includes(first));
    if (wanted) {
      const call = (effect: string, index: number) => ({
        id: `${id}c${index}`,
        name: 'bash',
        input: { command: `./effect.sh ${effect} ${dice.pick([0, 0, 0.3, 1.5])}` },
      });
      return { calls: wanted.map(call) };
    }

    const length = open.some(({ wish }) => wish === 'essay') ? ESSAY_PARAGRAPHS : 0;
    const streamMs = dice.pick([0, 0, 300, 1500]);
    return {
      text: [
        `${id}p0 ${dice.chance(0.1) ? PROVOCATION : 'Here it is.'}\n\n`,
        setTimeout(streamMs / 2),
        ...Array.from({ length }, (_, index) => `${id}p${index + 1} ${PROSE}\n\n`),
        setTimeout(streamMs),
        `That settles ${open.map(({ request }) => request).join(' ')}.`,
      ],
    };
  }
}
