// Calls with no tools, outside the transcript. Each goes to the next model in line if one fails.
import { MINUTE_MS } from '../../base/clock.ts';
import { UserError } from '../../base/log.ts';
import type { Turn } from '../engine.ts';
import type { Models } from './index.ts';
import type { Reply } from './provider.ts';
import { ContextOverflow, ModelFailure } from './retry.ts';

const CHORE_MS = 5 * MINUTE_MS;
const SEARCH_PROMPT =
  'Search the web for the query. Report briefly what you find, with exact names, versions and dates. Ask nothing back.';

export interface Chore {
  /** What the trace and the costs call it, such as `summary`. */
  purpose: string;
  system: string;
  prompt: string;
  /** The small one, unless it says otherwise. */
  model?: 'small' | 'main';
  /** For all its tries together. */
  limitMs?: number;
}

export async function doChore(models: Models, turn: Turn, chore: Chore): Promise<string> {
  return wordsOf(await firstReply(models, turn, chore));
}

export async function searchTheWeb(models: Models, turn: Turn, query: string): Promise<string> {
  const chore = { purpose: 'web search', system: SEARCH_PROMPT, prompt: query, limitMs: 2 * MINUTE_MS };
  try {
    const reply = await firstReply(models, turn, chore, { search: true });
    const sources = new Map(reply.sources?.map(({ url, title }) => [url, `- ${title ? `${title}: ` : ''}${url}`]));
    return [wordsOf(reply), ...(sources.size > 0 ? ['\nSources:', ...sources.values()] : [])].join('\n');
  } catch (error) {
    throw error instanceof UserError ? new Error(error.message.split('\n')[0]) : error;
  }
}

async function firstReply(models: Models, turn: Turn, chore: Chore, { search = false } = {}): Promise<Reply> {
  const { purpose, system, prompt, limitMs = CHORE_MS } = chore;
  const main = models.nameFor(turn);
  const all = new Set([chore.model === 'main' ? main : models.smallFor(turn), main, ...models.reserves(turn)]);
  const inLine = [...all].filter((name) => !search || models.canSearch(turn, name));
  const deadline = performance.now() + limitMs;
  await turn.clearToSpend();
  for (const [index, model] of inLine.entries()) {
    try {
      const { reply, spend } = await models.call(turn, model, {
        purpose,
        system,
        tools: [],
        messages: [{ role: 'user', text: prompt }],
        search,
        // A model that is unknown may refuse any level.
        effort: models.traits(model).efforts && 'low',
        tries: 3,
        retryForMs: MINUTE_MS / 2,
        limitMs: deadline - performance.now(),
      });
      turn.record({ type: 'spent', purpose, ...spend });
      return reply;
    } catch (error) {
      const next = inLine[index + 1];
      const anotherMayDo = error instanceof ModelFailure || error instanceof ContextOverflow;
      if (!next || !anotherMayDo || performance.now() >= deadline) throw error;
      turn.record({ type: 'traced', text: `${model} failed at the ${purpose}, so ${next} takes over` });
    }
  }
  throw new UserError(`No model here can do a ${purpose}.`);
}

/** Citations cut a sentence into blocks, so nothing goes between them. */
const wordsOf = ({ blocks }: Reply) =>
  blocks
    .flatMap((block) => (block.type === 'text' ? block.text : []))
    .join('')
    .trim();
