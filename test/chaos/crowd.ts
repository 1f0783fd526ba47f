// The people: a steady number of conversations, each of which asks, steers, stops, and leaves once it is answered.
import { setTimeout } from 'node:timers/promises';
import { ADMIN, STRANGER } from '../support/stack.ts';
import { type Dice, diceFor } from './dice.ts';
import type { Wish } from './mind.ts';
import { Talk } from './talk.ts';
import { LAST_MEMBER, type World } from './world.ts';

const SEATS = 24;
const GLANCE_MS = 50;
/** Those who have left look back now and then, so that a late message has its time too. */
const LOOK_BACK_EVERY = 20;
const SLACK_CHANNELS = 6;

export class Crowd {
  readonly talks: Talk[] = [];
  /** Where a stranger writes, and nobody else. */
  readonly intrusions: Talk[] = [];
  readonly #world: World;
  readonly #seed: number;
  readonly #glances = setInterval(() => this.#look(), GLANCE_MS);
  #looks = 0;
  #requests = 0;
  #leaving = false;

  constructor(world: World, seed: number) {
    this.#world = world;
    this.#seed = seed;
    // A bot can tell the admin of a stranger only in a chat that the admin has opened.
    world.telegram.open(world.telegram.person(ADMIN)).say('/help');
    for (let seat = 0; seat < SEATS; seat++) void this.#fill();
  }

  get present() {
    return this.talks.filter(({ waitsFor }) => waitsFor);
  }

  get isDone() {
    return this.#unfinished().length === 0;
  }

  get answered() {
    return this.talks.reduce((sum, { answered }) => sum + answered.size, 0);
  }

  /** Nobody new comes, and each conversation ends after the step that it is at. */
  leave() {
    this.#leaving = true;
  }

  close() {
    this.leave();
    clearInterval(this.#glances);
  }

  #unfinished() {
    const isOwed = ({ deeds }: Talk) => deeds.some(({ acknowledgedAtMs }) => !acknowledgedAtMs);
    return [...this.talks, ...this.intrusions].filter((talk) => talk.waitsFor || isOwed(talk));
  }

  #look() {
    const turn = this.#looks++ % LOOK_BACK_EVERY;
    const past = this.talks.filter((_, index) => index % LOOK_BACK_EVERY === turn);
    for (const talk of [...this.#unfinished(), ...past]) talk.look();
  }

  async #fill() {
    while (!this.#leaving) await this.#converse();
  }

  async #converse() {
    const number = this.talks.length;
    const dice = diceFor(this.#seed, `talk ${number}`);
    const taps = diceFor(this.#seed, `taps ${number}`);
    const chat = number % 2 ? this.#world.telegram : this.#world.slack;
    const member = (offset: number) => chat.person(ADMIN + 1 + ((2 * number + offset) % (LAST_MEMBER - ADMIN)));
    const cast = { owner: member(0), colleague: member(1), stranger: chat.person(STRANGER + (number % 999)) };
    const open = (person) => new Talk(chat.open(person, `C0000000${(number >> 1) % SLACK_CHANNELS}`), cast, taps);
    const talk = open(cast.owner);
    this.talks.push(talk);
    if (number % 20 < 2) {
      this.intrusions.push(open(cast.stranger));
      this.#ask(this.intrusions.at(-1), 'tool', cast.stranger);
    }

    // On Slack, a reply that overtakes the mention above it is not addressed to the bot.
    const first = this.#ask(talk, dice.pick(['chat', 'tool']));
    await talk.untilSettled(first);
    for (let steps = dice.between([2, 6]); steps > 0 && !this.#leaving; steps--) {
      await this.#step(talk, dice);
      await setTimeout(dice.between([0, 1500]));
    }
    // Whatever has happened here, the session must still work.
    for (let last = first; last === first || !talk.answered.has(last.what); ) {
      last = this.#ask(talk, 'chat');
      await talk.untilSettled(last);
    }
    talk.waitsFor = undefined;
  }

  async #step(talk: Talk, dice: Dice) {
    const { colleague, stranger } = talk.cast;
    const ask = (as?) => this.#ask(talk, dice.weighted({ chat: 4, tool: 4, batch: 1, essay: 1 }), as);
    const request = (wish: Wish) => this.#ask(talk, wish);
    const moment = () => setTimeout(dice.pick([0, 50, 400, 1500]));
    const steps = {
      ask: () => talk.untilSettled(ask()),
      async steer() {
        const first = ask();
        await moment();
        await talk.untilSettled(first, ask(), ask());
      },
      async queue() {
        const first = ask();
        await moment();
        await talk.untilSettled(first, ask(colleague));
      },
      async stop() {
        await talk.untilAcknowledged(request(dice.pick(['endless', 'endless', 'tool', 'batch'])));
        await moment();
        await talk.untilSettled(talk.say('stop', '/stop'));
      },
      async move() {
        await talk.untilAcknowledged(talk.say('command', '/move'));
        await moment();
        await talk.untilSettled(request('tool'));
      },
      intrude: () => {
        this.#ask(talk, 'tool', stranger);
        return talk.untilSettled(ask());
      },
      pasteSecret: () => {
        const { slack, telegram } = this.#world;
        const secret = dice.pick([slack.env.SLACK_APP_TOKEN, telegram.env.TELEGRAM_BOT_TOKEN]);
        return talk.untilSettled(talk.say('request', `req${++this.#requests} chat about ${secret}`));
      },
    };
    await steps[dice.weighted({ ask: 7, steer: 3, queue: 2, stop: 4, move: 2, intrude: 1, pasteSecret: 1 })]();
  }

  #ask(talk: Talk, wish: Wish, as?) {
    return talk.say('request', `req${++this.#requests} ${wish}`, as);
  }
}
