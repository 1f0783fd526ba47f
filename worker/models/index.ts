// The worker's models: which of them a turn uses, and one call to one of them.
import { UserError } from '../../base/log.ts';
import type { WorkerInfo } from '../../protocol/frames.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import type { Effort } from '../../protocol/profiles.ts';
import { ACP } from '../acp/config.ts';
import type { Turn, Visit } from '../engine.ts';
import { Catalog } from './catalog.ts';
import { type Chore, doChore, searchTheWeb } from './chores.ts';
import type { ModelConfig } from './config.ts';
import { borrowedModel, standInFor } from './fallback.ts';
import { nearestEffort, type Traits } from './families.ts';
import { ImageCache } from './images.ts';
import { Prices } from './prices.ts';
import type { ModelRequest, Provider } from './provider.ts';
import { ContextOverflow, type Persistence, withRetries } from './retry.ts';

export { ContextOverflow } from './retry.ts';

/** Each SDK is loaded when it is first needed. */
const FORMATS = {
  anthropic: () => import('./anthropic.ts'),
  responses: () => import('./openai-responses.ts'),
  chat: () => import('./openai-chat.ts'),
};

const UNKNOWN_WINDOW = 128_000;

export interface Call extends Omit<ModelRequest, 'signal' | 'limitMs'>, Persistence {
  /** What the cost is booked as, if the reply turns out to be of no use. */
  purpose: string;
  onTry?(): void;
}

export class Models {
  readonly images = new ImageCache();
  readonly #config: ModelConfig;
  readonly #envFile: string;
  readonly #catalog: Catalog;
  readonly #prices = new Prices();
  readonly #providers = new Map<string, Provider>();

  constructor(config: ModelConfig, envFile: string) {
    this.#config = config;
    this.#envFile = envFile;
    this.#catalog = new Catalog(config);
  }

  /** What the worker tells the gateway, for /model. */
  get offered(): Pick<WorkerInfo, 'model' | 'models' | 'vendors'> {
    const { suggestions, reachableVendors } = this.#catalog;
    return {
      model: this.#config.model,
      models: suggestions.slice(0, 100),
      vendors: [...reachableVendors.slice(0, 99), ACP],
    };
  }

  /** A skill's model, the session's own, then the fallbacks that this worker can reach. */
  lineUp(visit: Visit): [string, ...string[]] {
    const { model = this.#config.model, fallbacks = this.#config.fallbacks } = visit.profile;
    const first = borrowedModel(visit) ?? model;
    return [first, ...new Set([model, ...fallbacks].filter((name) => name !== first && this.#catalog.canReach(name)))];
  }

  /** The model that the turn's next step will use. */
  nameFor(visit: Visit): string {
    const lineUp = this.lineUp(visit);
    return standInFor(visit, lineUp) ?? lineUp[0];
  }

  /** The models to fall back on if that one fails. */
  reserves(visit: Visit): string[] {
    const lineUp = this.lineUp(visit);
    return lineUp.slice(lineUp.indexOf(this.nameFor(visit)) + 1);
  }

  /** The model for chores, which is the main one unless a cheaper one is within reach. */
  smallFor(visit: Visit): string {
    const main = this.nameFor(visit);
    const small = visit.profile.smallModel ?? this.#config.smallModel ?? this.#catalog.smallFor(main);
    return small && this.#catalog.canReach(small) ? small : main;
  }

  effortFor({ profile }: Visit): Effort | undefined {
    return profile.effort ?? this.#config.effort;
  }

  traits(name: string): Traits {
    return this.#catalog.endpoint(name).traits;
  }

  /** In tokens. */
  contextWindow(name: string): number {
    const endpoint = this.#catalog.endpoint(name);
    return endpoint.traits.contextWindow ?? this.#prices.contextWindow(endpoint) ?? UNKNOWN_WINDOW;
  }

  /** One call with no tools, outside the transcript. Throws `Waiting`, `ContextOverflow` or another `UserError`. */
  chore(turn: Turn, chore: Chore): Promise<string> {
    return doChore(this, turn, chore);
  }

  /** Whether the turn's model, or the one that is named, has a web search of its own. */
  canSearch(visit: Visit, name = this.nameFor(visit)): boolean {
    if (!this.#catalog.canReach(name)) return false;
    const { format, traits } = this.#catalog.endpoint(name);
    return format !== 'chat' && traits.webSearch === true;
  }

  /** The model's findings, with their sources. A failure is a plain `Error`: it need not end the turn. */
  webSearch(turn: Turn, query: string): Promise<string> {
    return searchTheWeb(this, turn, query);
  }

  /** Calls one model, again while that can help. The caller records `spend`. */
  async call(turn: Turn, model: string, { purpose, onTry, ...call }: Call) {
    const provider = await this.provider(model);
    const endpoint = this.#catalog.endpoint(model);
    const request = { ...call, effort: nearestEffort(endpoint.traits, call.effort), signal: turn.signal };
    const startedAt = performance.now();
    const reply = await withRetries(turn, model, call, (limitMs) => {
      onTry?.();
      return provider.reply({ ...request, limitMs });
    });
    const durationMs = Math.round(performance.now() - startedAt);
    const spend = { model, usage: reply.usage, costUsd: await this.#prices.costOf(endpoint, reply), durationMs };
    if (reply.stop === 'end' || reply.stop === 'length') return { reply, spend };

    turn.record({ type: 'spent', purpose, ...spend });
    if (reply.stop === 'overflow')
      throw new ContextOverflow(model, 'The reply ran into the end of the context window.');
    throw new UserError('The model declined this request. Put it another way, try another with /model, or use /new.');
  }

  /** Loads what a call to this model needs. `name` is `vendor/model`. */
  async provider(name: string): Promise<Provider> {
    const provider = this.#providers.get(name) ?? (await this.#load(name));
    this.#providers.set(name, provider);
    return provider;
  }

  async #load(name: string): Promise<Provider> {
    const key = this.#catalog.missingKey(name);
    if (key)
      throw new UserError(
        `I am not set up for ${inlineCode(name)}. Add \`${key}=…\` to ${inlineCode(this.#envFile)} on the worker, and restart it.`,
      );
    const endpoint = this.#catalog.endpoint(name);
    const { createProvider } = await FORMATS[endpoint.format]();
    // Not awaited, so that no request waits for it. `costOf` meets any failure again.
    this.#prices.loadFor(endpoint).catch(() => {});
    return createProvider(endpoint);
  }
}
