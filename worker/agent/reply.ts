// One reply from the model: streamed to the chat, retried if that can help, and recorded only when whole.
import { z } from 'zod';
import { MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import { type Block, callsOf, type EventOf, textOf } from '../../protocol/events.ts';
import { newId } from '../../protocol/ids.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { fromJson } from '../../protocol/settings.ts';
import { type Message, transcriptOf } from '../../protocol/transcript.ts';
import type { Turn } from '../engine.ts';
import { imagesFor } from '../models/images.ts';
import type { Models } from '../models/index.ts';
import type { Reply } from '../models/provider.ts';
import { warnOnce } from '../state.ts';

const LIMIT_MS = 30 * MINUTE_MS;
const ALONE = { tries: 6, retryForMs: 90 * SECOND_MS };
const WITH_FALLBACK = { tries: 3, retryForMs: 10 * SECOND_MS };

const Arguments = z.record(z.string(), z.unknown());

export async function getReply(turn: Turn, models: Models, { model, system, tools }: EventOf<'epoch'>): Promise<void> {
  const { live } = turn;
  const messages = transcriptOf(turn.log).map((message) => readableBy(model, message));
  const { reply, spend } = await models.call(turn, model, {
    purpose: 'discarded reply',
    system,
    tools,
    messages,
    pictures: await picturesFor(turn, models, model, messages),
    effort: models.effortFor(turn),
    cacheKey: turn.subagent?.id ?? turn.sessionId,
    limitMs: LIMIT_MS,
    ...(models.reserves(turn).length > 0 ? WITH_FALLBACK : ALONE),
    onTry: () => live.beginText(turn.log.length),
    onText: (delta) => live.write(delta),
    onThinking: (delta) => live.write(delta, 'thinking'),
  });

  const blocks = finish(reply, messages);
  turn.record({ type: 'assistant', blocks, ...spend });
  const isAnswer = callsOf(blocks).length === 0;
  // An answer is about to be posted; words on the way to a tool stay on show while it runs.
  if (isAnswer) live.beginText(turn.log.length);
  if (isAnswer && reply.stop === 'length') {
    turn.record({
      type: 'notice',
      user: `The model reached its length limit${textOf(blocks) ? ' there' : ''}. Write “continue” for more.`,
    });
  }
}

/** Reasoning goes back only to the model that wrote it. */
const readableBy = (model: string, message: Message): Message =>
  message.role === 'assistant' && message.model !== model
    ? { ...message, blocks: message.blocks.filter(({ type }) => type !== 'opaque') }
    : message;

async function picturesFor(turn: Turn, models: Models, model: string, messages: Message[]) {
  const files = imagesFor(turn, model, messages);
  if (files.length === 0) return undefined;
  if (models.traits(model).vision !== false) return models.images.load(turn, files);
  warnOnce(turn, `${inlineCode(model)} cannot see images. Choose another with /model if they matter.`);
  return undefined;
}

/** Gives each call an id of our own and its arguments as an object, and drops the blank text that providers refuse. */
function finish({ blocks: drafts, stop }: Reply, sent: Message[]): Block[] {
  // An id must be unique only among those that the model is still sent.
  const used = new Set(drafts.some(({ type }) => type === 'call') ? sent.flatMap(providerIdsIn) : []);
  return drafts.flatMap((draft): Block[] => {
    if (draft.type !== 'call') return draft.type === 'text' && !draft.text.trim() ? [] : [draft];
    const id = newId('call');
    const providerId = /^[\w-]{1,64}$/.test(draft.providerId) && !used.has(draft.providerId) ? draft.providerId : id;
    used.add(providerId);
    const name = draft.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
    // No arguments at all are an empty object, unless the reply was cut off just there.
    const json = draft.json || (stop === 'length' && draft === drafts.at(-1) ? '' : '{}');
    return [{ type: 'call', id, providerId, name, ...parseArguments(json) }];
  });
}

const providerIdsIn = (message: Message) =>
  message.role === 'assistant' ? callsOf(message.blocks).map(({ providerId }) => providerId) : [];

function parseArguments(json: string): { input: Record<string, unknown>; inputError?: string } {
  const input = Arguments.safeParse(fromJson(json)).data;
  if (input) return { input };
  return {
    input: {},
    inputError: 'The arguments were cut off or were not a JSON object. Send the call again, smaller if it was long.',
  };
}
