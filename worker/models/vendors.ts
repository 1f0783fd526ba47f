// The vendors that need no more than a key, and how each differs from the API that it imitates.
import { MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import { Effort } from '../../protocol/profiles.ts';
import type { Traits } from './families.ts';

export const FORMATS = ['anthropic', 'responses', 'chat'] as const;
export type Format = (typeof FORMATS)[number];

export interface Quirks {
  /** Stands in for `reasoning_content` where there is none, for a vendor that refuses a reply without it. */
  blankReasoning?: string;
  /** Stands in for `extra_content` on a call that another model made. */
  unsignedCall?: Record<string, unknown>;
  /** Effort goes in `reasoning.effort`, not in `reasoning_effort`. */
  nestedEffort?: boolean;
  /** Claude, behind this vendor, caches only when it is asked to. */
  asksToCache?: boolean;
  /** How long it may send nothing before the reply counts as stalled. */
  silenceMs?: number;
}

export interface Preset extends Quirks {
  /** Its variables are `PREFIX_API_KEY` and `PREFIX_BASE_URL`. */
  prefix: string;
  baseUrl: string;
  format: Format;
  /** It runs on the user's own machine, and needs no key. */
  local?: boolean;
  /** For the picker. */
  models?: string[];
  small?: string;
  /** Its id in the price data. */
  pricedAs?: string;
  /** These hold for all its models, whatever their family. */
  traits?: Traits;
}

/** A local server reads a long prompt in silence, and has only the window that it was started with. */
const LOCAL = { format: 'chat', local: true, silenceMs: 10 * MINUTE_MS, traits: { contextWindow: 32_000 } } as const;

export const PRESETS = {
  anthropic: {
    prefix: 'ANTHROPIC',
    baseUrl: 'https://api.anthropic.com',
    format: 'anthropic',
    models: ['claude-sonnet-5-6', 'claude-opus-5-6', 'claude-haiku-5-5'],
    small: 'claude-haiku-5-5',
    pricedAs: 'anthropic',
    // It pings while it thinks.
    silenceMs: 90 * SECOND_MS,
  },
  openai: {
    prefix: 'OPENAI',
    baseUrl: 'https://api.openai.com/v1',
    format: 'responses',
    models: ['gpt-6.2-sol', 'gpt-6.3-astra', 'gpt-6-luna'],
    small: 'gpt-6-luna',
    pricedAs: 'openai',
    silenceMs: 5 * MINUTE_MS,
  },
  deepseek: {
    prefix: 'DEEPSEEK',
    baseUrl: 'https://api.deepseek.com',
    format: 'chat',
    models: ['deepseek-v4-pro', 'deepseek-flash'],
    small: 'deepseek-flash',
    pricedAs: 'deepseek',
    blankReasoning: '',
    // It takes every level, and rounds to those that the model has.
    traits: { efforts: Effort.options },
  },
  glm: {
    prefix: 'ZAI',
    baseUrl: 'https://api.z.ai/api/paas/v4',
    format: 'chat',
    models: ['glm-5.3', 'glm-5.3-flash'],
    small: 'glm-5.3-flash',
    pricedAs: 'zai',
    // Without `tool_stream`, a long file is written in silence.
    traits: { body: { thinking: { type: 'enabled', clear_thinking: false }, tool_stream: true } },
  },
  kimi: {
    prefix: 'MOONSHOT',
    baseUrl: 'https://api.moonshot.ai/v1',
    format: 'chat',
    models: ['kimi-k3', 'kimi-k2.7-code'],
    pricedAs: 'moonshotai',
    blankReasoning: ' ',
    traits: { maxOutputTokens: 32_000 },
  },
  minimax: {
    prefix: 'MINIMAX',
    baseUrl: 'https://api.minimax.io/v1',
    format: 'chat',
    models: ['MiniMax-M3'],
    pricedAs: 'minimax',
    traits: { efforts: [] },
  },
  qwen: {
    prefix: 'DASHSCOPE',
    baseUrl: 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
    format: 'chat',
    models: ['qwen3.8-max', 'qwen3.8-flash'],
    small: 'qwen3.8-flash',
    traits: { efforts: [], body: { enable_thinking: true, preserve_thinking: true } },
  },
  mimo: {
    prefix: 'MIMO',
    baseUrl: 'https://api.xiaomimimo.com/v1',
    format: 'chat',
    models: ['mimo-v2.5-pro', 'mimo-v2.5'],
    blankReasoning: '',
    traits: { efforts: [] },
  },
  gemini: {
    prefix: 'GEMINI',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
    format: 'chat',
    models: ['gemini-3.8-flash', 'gemini-3.1-pro-preview'],
    small: 'gemini-3.5-flash-lite',
    pricedAs: 'google',
    unsignedCall: { google: { thought_signature: 'skip_thought_signature_validator' } },
  },
  openrouter: {
    prefix: 'OPENROUTER',
    baseUrl: 'https://openrouter.ai/api/v1',
    format: 'chat',
    models: ['anthropic/claude-sonnet-5.5', 'moonshotai/kimi-k3'],
    pricedAs: 'openrouter',
    nestedEffort: true,
    asksToCache: true,
  },
  ollama: { prefix: 'OLLAMA', baseUrl: 'http://localhost:11434/v1', ...LOCAL },
  llamacpp: { prefix: 'LLAMACPP', baseUrl: 'http://localhost:8080/v1', ...LOCAL },
} satisfies Record<string, Preset>;

export type PresetName = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as PresetName[];
