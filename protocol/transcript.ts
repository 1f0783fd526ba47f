// Pure folds of the event log: what the model is sent, and what is left to do.
import {
  type Block,
  callsOf,
  type EventOf,
  lastEvent,
  type SessionEvent,
  type ToolCall,
  type UserEvent,
} from './events.ts';
import type { StoredFile } from './files.ts';
import { isPersonal, WITHHELD, withhold } from './memory.ts';

export interface CallResult {
  call: ToolCall;
  text: string;
  isError: boolean;
  images?: StoredFile[];
}

export type Message =
  | { role: 'user'; text: string; images?: StoredFile[] }
  | { role: 'assistant'; blocks: Block[]; model: string }
  | { role: 'results'; results: CallResult[] };

/** Which part of the log the model sees, and in what form. The numbers are indexes into the log. */
export interface View {
  /** Stands in for everything before `from`. */
  summary?: string;
  from: number;
  to: number;
  /** Tool output and pictures before this have lost their bulk. */
  trimmedBefore: number;
  /** Thinking before this is dropped. */
  epochStart: number;
  /** Whether the personal memory that earlier epochs used may be seen. */
  private: boolean;
}

/** Reads back only as far as the model sees. */
export function viewOf(log: readonly SessionEvent[]): View {
  const view: View = { from: 0, to: log.length, trimmedBefore: 0, epochStart: -1, private: false };
  for (let index = log.length - 1; index >= view.from; index--) {
    const event = log[index];
    if (event?.type !== 'epoch' && event?.type !== 'compacted') continue;
    if (view.epochStart < 0) {
      view.epochStart = index;
      view.private = event.type === 'epoch' && event.private === true;
    }
    if (event.type === 'epoch') continue;
    if (event.summary === undefined) view.trimmedBefore = Math.max(view.trimmedBefore, event.keepFrom);
    else if (view.summary === undefined) Object.assign(view, { summary: event.summary, from: event.keepFrom });
  }
  return view;
}

/**
 * The conversation as a model must see it. Results follow their calls directly, in the calls' order, and whatever
 * was said meanwhile comes after them. Within an epoch, a longer log only ever adds messages at the end.
 */
export function transcriptOf(log: readonly SessionEvent[], view = viewOf(log)): Message[] {
  const events = log.slice(view.from, view.to);
  const expansions = expansionsOf(events);
  const messages: Message[] = [];
  /** The last reply's calls, until each has its result. */
  const open = new Map<string, { call: ToolCall; withheld: boolean; result?: CallResult }>();
  let held: Message[] = [];
  let speaker: string | undefined;
  const say = (text: string, images?: StoredFile[]) =>
    (open.size > 0 ? held : messages).push({ role: 'user', text, images });

  if (view.summary !== undefined) say(`${SUMMARY_OPENING}\n${defuse(view.summary)}\n</summary>`);
  for (const [offset, event] of events.entries()) {
    const index = view.from + offset;
    const trimmed = index < view.trimmedBefore;
    if (event.type === 'user') {
      const { text, images } = expansions.get(event.inputId) ?? { text: event.text };
      if (text === null) continue;
      speaker ??= speakerBefore(log, view.from) ?? event.sender.id;
      // Names appear once a second person joins, so the model knows whose request it is.
      const words = speaker === event.sender.id ? text || '(An attachment.)' : `[${event.sender.name} writes]\n${text}`;
      if (trimmed && images?.length) say(`${defuse(words)}\n${PICTURES_TRIMMED}`);
      else say(defuse(words), images);
      speaker = event.sender.id;
    } else if (event.type === 'notice' && event.model) {
      say(`<notice>${defuse(event.model)}</notice>`);
    } else if (event.type === 'assistant') {
      const earlier = index < view.epochStart;
      const blocks = shownBlocks(earlier ? event.blocks.filter(({ type }) => type !== 'opaque') : event.blocks);
      for (const [position, call] of blocks.entries()) {
        if (call.type !== 'call') continue;
        const withheld = earlier && !view.private && isPersonal(call);
        const shown = withheld ? withhold(call) : call;
        blocks[position] = shown;
        open.set(call.id, { call: shown, withheld });
      }
      if (blocks.length > 0) messages.push({ role: 'assistant', blocks, model: event.model });
    } else if (event.type === 'tool_result') {
      const slot = open.get(event.callId);
      if (!slot) continue;
      slot.result = resultOf(slot.call, slot.withheld ? { ...event, text: WITHHELD } : event, trimmed);
      const results = [...open.values()].flatMap(({ result }) => result ?? []);
      if (results.length < open.size) continue;
      messages.push({ role: 'results', results }, ...held);
      open.clear();
      held = [];
    }
  }
  return messages;
}

const SUMMARY_OPENING = '<summary note="This stands in for the earlier part of the conversation.">';
const PICTURES_TRIMMED = '[Pictures were left out here to save room.]';
const TRIMMED_CHARS = 800;
/** An edit must match the file, so what these show is never altered. */
const VERBATIM_TOOLS = ['read', 'grep'];

/** Only Patchbay may open or close a notice. This runs over the whole log, and `includes` is ten times as fast. */
export const defuse = (text: string) => (text.includes('<') ? text.replace(/<(?=[\s/]{0,8}notice\b)/gi, '&lt;') : text);

/** Keeps both ends: the last lines of a result say how it ended, and where the rest of it is. */
export function abridge(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.max(0, Math.floor((maxChars - 70) / 2));
  const gap = `\n[${text.length - 2 * half} characters were trimmed here to save room.]\n`;
  return `${text.slice(0, half)}${gap}${text.slice(text.length - half)}`.toWellFormed();
}

/** Text ahead of thinking stays as it was written, since the signature covers it. */
function shownBlocks(blocks: Block[]): Block[] {
  const signedUpTo = blocks.findLastIndex(({ type }) => type === 'opaque');
  return blocks.map((block, index) =>
    block.type === 'text' && index > signedUpTo ? { ...block, text: defuse(block.text) } : block,
  );
}

function resultOf(call: ToolCall, { text, outcome, images }: EventOf<'tool_result'>, trimmed: boolean): CallResult {
  const kept = trimmed ? `${abridge(text, TRIMMED_CHARS)}${images?.length ? `\n${PICTURES_TRIMMED}` : ''}` : text;
  return {
    call,
    text: VERBATIM_TOOLS.includes(call.name) ? kept : defuse(kept),
    isError: outcome !== 'ok',
    images: trimmed ? undefined : images,
  };
}

function speakerBefore(log: readonly SessionEvent[], end: number): string | undefined {
  for (let index = end - 1; index >= 0; index--) {
    const event = log[index];
    if (event?.type === 'user') return event.sender.id;
  }
  return undefined;
}

const expansionsOf = (log: readonly SessionEvent[]) =>
  new Map(log.filter((event) => event.type === 'expanded').map((event) => [event.inputId, event]));

/** The events since the last one of any of these types. */
export const after = (log: readonly SessionEvent[], ...types: SessionEvent['type'][]) =>
  log.slice(log.findLastIndex(({ type }) => types.includes(type)) + 1);

/** The calls of the model's last reply that have no result yet, in order. */
export function openCallsOf(log: readonly SessionEvent[]): ToolCall[] {
  const settled = new Set(
    after(log, 'assistant').flatMap((event) => (event.type === 'tool_result' ? event.callId : [])),
  );
  return callsOf(lastEvent(log, 'assistant')?.blocks ?? []).filter(({ id }) => !settled.has(id));
}

export interface CallState {
  result?: EventOf<'tool_result'>;
  /** It may have changed something already. */
  started?: EventOf<'tool_started'>;
  /** The turn that made it has ended. */
  abandoned: boolean;
  decision?: EventOf<'decided'>;
}

/** How far a call has got: one of the model's last reply, or one made since by something other than the model. */
export function stateOfCall(log: readonly SessionEvent[], callId: string): CallState {
  const byModel = callsOf(lastEvent(log, 'assistant')?.blocks ?? []).some(({ id }) => id === callId);
  const state: CallState = { abandoned: false };
  for (const event of after(log, 'assistant')) {
    if (event.type === 'turn_ended') state.abandoned = byModel;
    else if (event.type === 'tool_started' && event.callId === callId) state.started = event;
    else if (event.type === 'tool_result' && event.callId === callId) state.result = event;
    // A message in place of a tap answers every call that is left, not just the one on the card.
    else if (event.type === 'decided' && (event.callId === callId || (byModel && event.choice === 'superseded')))
      state.decision = event;
  }
  return state;
}

/** Messages that no reply has followed and nothing has expanded: this turn's, or also those of turns that were cut short. */
export function unexpandedInputs(log: readonly SessionEvent[], { earlierTurns = false } = {}): UserEvent[] {
  const unseen = earlierTurns ? after(log, 'assistant') : after(log, 'assistant', 'turn_ended');
  const expansions = expansionsOf(unseen);
  return unseen.filter((event) => event.type === 'user').filter(({ inputId }) => !expansions.has(inputId));
}

/** Whether this turn has told the model anything that it has not answered. */
export function needsReply(log: readonly SessionEvent[]): boolean {
  const last = log.findLast(({ type }) => type === 'assistant' || type === 'turn_ended');
  if (last?.type === 'assistant' && callsOf(last.blocks).length > 0) return true;
  const unseen = after(log, 'assistant', 'turn_ended');
  const expansions = expansionsOf(unseen);
  return unseen.some((event) =>
    event.type === 'user' ? expansions.get(event.inputId)?.text !== null : event.type === 'notice' && event.wakes,
  );
}

/** The model's replies since a person last wrote or decided. */
export function unattendedReplies(log: readonly SessionEvent[]): EventOf<'assistant'>[] {
  return after(log, 'user', 'decided').filter((event) => event.type === 'assistant');
}
