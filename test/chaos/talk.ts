// One conversation, and a record of what people did in it and when they saw what.
import { setTimeout } from 'node:timers/promises';
import type { FakeArrival, FakeConversation, FakePerson, ShownMessage } from '../fakes/chat.ts';
import type { Dice } from './dice.ts';
import { answeredIn, effectIn, GAVE_UP, isPreview, NOT_RUNNING, STOPPED } from './words.ts';

/** Something that a person did. */
export interface Deed {
  kind: 'request' | 'stop' | 'command' | 'tap';
  by: string;
  /** A request's name, a command, or a button's label. */
  what: string;
  /** For a tap: the call on its card. */
  effect?: string;
  atMs: number;
  /** A little after the platform was acknowledged. */
  acknowledgedAtMs?: number;
}

interface Cast {
  owner: FakePerson;
  /** Writes here too, and may decide only their own requests. */
  colleague: FakePerson;
  stranger: FakePerson;
}

export class Talk {
  readonly thread: FakeConversation;
  readonly cast: Cast;
  readonly deeds: Deed[] = [];
  readonly arrivals = new Map<Deed, FakeArrival>();
  /** When each of the bot's messages was first seen, by its id. */
  readonly seenAtMs = new Map<string, number>();
  readonly answered = new Set<string>();
  /** What people here are waiting for. Nothing, once they have gone. */
  waitsFor: string | undefined;
  readonly #dice: Dice;
  readonly #considered = new Set<string>();
  #endings = 0;
  #wake = () => {};

  constructor(thread: FakeConversation, cast: Cast, dice: Dice) {
    this.thread = thread;
    this.cast = cast;
    this.#dice = dice;
  }

  say(kind: Deed['kind'], text: string, as = this.cast.owner) {
    const what = kind === 'request' ? text.split(' ')[0] : text;
    return this.#note({ kind, by: as.id, what }, this.thread.say(text, { as }));
  }

  /** A glance at the screen. People wait by these alone, and never nudge: a nudge could hide a lost wake-up. */
  look() {
    for (const [deed, { acknowledged }] of this.arrivals) if (acknowledged) deed.acknowledgedAtMs ??= Date.now();
    const messages = this.thread.messages().filter((message) => !isPreview(message));
    for (const message of messages) {
      if (!this.seenAtMs.has(message.id)) this.seenAtMs.set(message.id, Date.now());
      for (const request of answeredIn(message.text)) this.answered.add(request);
      const [first] = message.buttons;
      if (!first || this.#considered.has(first.action)) continue;
      this.#considered.add(first.action);
      if (first.label === 'Allow') void this.#decide(message);
      if (first.label === 'Wait' && this.#dice.chance(0.5))
        this.#tap(message, this.#dice.pick(['Wait', 'Move']), this.cast.owner);
    }
    this.#endings = messages.filter(({ text }) => [STOPPED, NOT_RUNNING, GAVE_UP].some((end) => end.test(text))).length;
    this.#wake();
  }

  untilAcknowledged(deed: Deed) {
    return this.#until(`${deed.what} to be acknowledged`, () => deed.acknowledgedAtMs);
  }

  /** Until these are all answered, or a turn has ended without an answer. */
  untilSettled(...deeds: Deed[]) {
    const before = this.#endings;
    const names = deeds.map(({ what }) => what);
    const isSettled = () => this.#endings > before || names.every((name) => this.answered.has(name));
    return this.#until(`a reply to ${names.join(', ')}`, isSettled);
  }

  async #until(what: string, isSo: () => unknown) {
    this.waitsFor = what;
    while (!isSo()) await new Promise<void>((resolve) => (this.#wake = resolve));
  }

  /** Whoever asked decides. Others who have no say may try first. */
  async #decide(card: ShownMessage) {
    const dice = this.#dice;
    const { owner, colleague, stranger } = this.cast;
    const effect = effectIn(card.text);
    const isTheirs = this.deeds.some(({ what, by }) => by === colleague.id && effect.startsWith(`${what}fx`));
    const [asker, other] = isTheirs ? [colleague, owner] : [owner, colleague];
    const tap = (label: string, as: FakePerson) => this.#tap(card, label, as);

    if (dice.chance(0.3)) tap('Allow', dice.pick([other, stranger]));
    await setTimeout(dice.pick([0, 200, 200, 1000, 1000, 5000]));
    tap(dice.weighted({ Allow: 6, Deny: 3, 'Always allow': 1 }), asker);
    // Second thoughts come too late.
    if (dice.chance(0.2)) tap(dice.pick(['Allow', 'Deny']), asker);
  }

  #tap(message: ShownMessage, label: string, as: FakePerson) {
    const deed = { kind: 'tap', by: as.id, what: label, effect: effectIn(message.text) } as const;
    this.#note(deed, this.thread.click(message, label, { as }));
  }

  #note(fields: Omit<Deed, 'atMs'>, arrival: FakeArrival) {
    const deed: Deed = { ...fields, atMs: Date.now() };
    this.deeds.push(deed);
    this.arrivals.set(deed, arrival);
    return deed;
  }
}
