// What is known of models by their names, whoever serves them.
import { Effort } from '../../protocol/profiles.ts';

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** A request with a longer prompt costs more as a whole, by these factors. */
  long?: { aboveTokens: number; input: number; output: number };
}

export interface Traits {
  contextWindow?: number;
  maxOutputTokens?: number;
  /** Where it is unknown, images are sent until the model refuses them. */
  vision?: boolean;
  /** The levels that it takes, lowest first. Where they are unknown, a chosen level is sent as it is. */
  efforts?: readonly Effort[];
  adaptiveThinking?: boolean;
  /** It writes its words between calls as thinking blocks, which are empty unless a beta is asked for. */
  progressUpdates?: boolean;
  webSearch?: boolean;
  /** Over chat completions it refuses `max_tokens`. */
  limitField?: 'max_completion_tokens';
  /** Only for models that the price data lacks. */
  price?: Price;
  /** More fields for every request. */
  body?: Record<string, unknown>;
}

const THREE_LEVELS = ['low', 'medium', 'high'] as const;
const LOW_HIGH_MAX = ['low', 'high', 'max'] as const;

const gptPrice = (input: number, output: number): Price => ({
  input,
  output,
  cacheRead: input * 0.05,
  cacheWrite: input * 1.25,
  long: { aboveTokens: 272_000, input: 2, output: 1.5 },
});

/** Every row that matches counts, and a later one overrides an earlier. */
const FAMILIES: [RegExp, Traits][] = [
  [/^claude-/, { contextWindow: 1_000_000, adaptiveThinking: true, efforts: Effort.options, webSearch: true }],
  [/^claude-(opus|sonnet)-4[.-]6/, { efforts: [...THREE_LEVELS, 'max'] }],
  [/^claude-(3|\w+-4($|[.-]([0-5]\b|\d{8})))/, { contextWindow: 200_000, adaptiveThinking: false, efforts: [] }],
  [/^claude-(fable|mythos|(opus|sonnet)-5[.-][5-9]\b)/, { progressUpdates: true }],
  [/^claude-fable-5[.-]2\b/, { price: { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 } }],
  // These two are taken to cost what 5.5 does.
  [/^claude-sonnet-5[.-]6\b/, { price: { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 } }],
  [/^claude-opus-5[.-]6\b/, { price: { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 } }],
  [/^gpt-4/, { efforts: [] }],
  [/^(gpt-[5-9]|o\d)/, { efforts: THREE_LEVELS, limitField: 'max_completion_tokens' }],
  // The window of 400,000 holds the longest reply too.
  [/^gpt-5/, { contextWindow: 272_000, webSearch: true }],
  [/^gpt-5\.[2-5]/, { efforts: [...THREE_LEVELS, 'xhigh'] }],
  [/^gpt-(5\.6|6)/, { contextWindow: 920_000, efforts: Effort.options, webSearch: true }],
  [/^gpt-6\.1-terra/, { price: gptPrice(1, 5) }],
  [/^gpt-6\.2-sol/, { price: gptPrice(2, 10) }],
  [/^gpt-6\.2-astra/, { price: gptPrice(8, 40) }],
  [/^gpt-.*chat/, { contextWindow: 128_000, efforts: [] }],
  [/^gemini-[2-9]/, { contextWindow: 1_000_000, efforts: THREE_LEVELS }],
  [/^(deepseek-(chat|reasoner|v3|v4-pro)|minimax-m2|glm-(4\.[5-7]|5|5\.[12])$)/, { vision: false }],
  [/^(glm|kimi|moonshot)-/, { efforts: [] }],
  [/^glm-5\.2/, { efforts: ['high', 'max'] }],
  [/^(glm-5\.[3-9]|kimi-k3)/, { efforts: LOW_HIGH_MAX }],
  [/^mimo-v2\.5/, { contextWindow: 1_000_000 }],
  [/^qwen3\.\d-(max|plus|flash)/, { contextWindow: 256_000 }],
];

export function traitsOf(model: string): Traits {
  const id = model.slice(model.lastIndexOf('/') + 1).toLowerCase();
  return Object.assign({}, ...FAMILIES.filter(([pattern]) => pattern.test(id)).map(([, traits]) => traits));
}

/** The highest level that the model takes and that is no higher than the one wanted, or else its lowest. */
export function nearestEffort({ efforts }: Traits, wanted: Effort | undefined): Effort | undefined {
  if (!wanted || !efforts) return wanted;
  const rank = (effort: Effort) => Effort.options.indexOf(effort);
  return efforts.findLast((effort) => rank(effort) <= rank(wanted)) ?? efforts[0];
}
