import { expect, test } from 'vitest';
import { z } from 'zod';
import { Catalog } from './catalog.ts';
import { MODEL_SETTINGS } from './config.ts';
import { nearestEffort } from './families.ts';
import { Prices } from './prices.ts';
import { ModelError } from './provider.ts';

const Config = z.object(MODEL_SETTINGS);
const catalogOf = (config = {}) => new Catalog(Config.parse(config));
const elsewhere = 'http://127.0.0.1:1/v1';

test.each([
  [{}, 'responses', 'openai/gpt-6-luna'],
  [{ baseUrl: 'https://api.openai.com/v1/' }, 'responses', 'openai/gpt-6-luna'],
  [{ baseUrl: elsewhere }, 'chat', undefined],
  [{ baseUrl: elsewhere, format: 'Responses' }, 'responses', undefined],
])('openai with %j speaks %s, and its small model is %s', (openai, format, small) => {
  expect(catalogOf({ openai }).endpoint('openai/a/b')).toMatchObject({ format, model: 'a/b' });
  expect(catalogOf({ openai }).smallFor('openai/a/b')).toBe(small);
});

test('a vendor is reachable with a key or another address, and a local one only once it is named', () => {
  expect(catalogOf().reachableVendors).toEqual([]);
  expect(catalogOf({ model: 'Ollama/qwen3:8b' }).suggestions).toEqual(['ollama/qwen3:8b']);
  const catalog = catalogOf({ openai: { baseUrl: elsewhere }, minimax: { apiKey: 'k' } });
  expect(catalog.reachableVendors).toEqual(['openai', 'minimax']);
  expect(catalog.suggestions).toEqual(['minimax/MiniMax-M3']);
  expect(['glm/a', 'llamacpp/a'].map((name) => catalog.missingKey(name))).toEqual(['ZAI_API_KEY', 'LLAMACPP_BASE_URL']);
  expect(() => catalogOf({ fallbacks: 'antropic/claude' })).toThrow('`antropic/claude` has no provider');
});

test('a provider of one’s own takes a preset’s quirks, but not its key or its prices', () => {
  const providers = { Corp: { 'Base-URL': elsewhere, like: 'deepseek' } };
  const endpoint = catalogOf({ providers, deepseek: { apiKey: 'theirs' } }).endpoint('corp/deepseek-v4-pro');
  expect(endpoint).toMatchObject({ baseUrl: elsewhere, apiKey: 'none', format: 'chat', blankReasoning: '' });
  expect(endpoint.pricedAs).toBeUndefined();
});

test.each([
  [{ providers: { openai: { baseUrl: elsewhere } } }, 'built in'],
  [{ providers: { corp: { url: elsewhere } } }, 'expected a URL'],
  [{ providers: { corp: { baseUrl: elsewhere, key: 'k' } } }, 'baseUrl, apiKey, format, like'],
  [{ models: { sonnet: {} } }, 'expected vendor/model'],
  [{ models: { 'openai/a': { price: { input: '$2', output: 1 } } } }, 'expected dollars'],
])('%j is refused', (config, words) => {
  expect(Config.safeParse(config).error.issues[0].message).toContain(words);
});

test.each([
  ['anthropic/claude-sonnet-5-6', 'xhigh', 'xhigh', { adaptiveThinking: true, progressUpdates: true }],
  ['anthropic/claude-opus-4-6', 'xhigh', 'high', { adaptiveThinking: true, contextWindow: 1_000_000 }],
  ['anthropic/claude-haiku-4-5-20251001', 'low', undefined, { adaptiveThinking: false, contextWindow: 200_000 }],
  ['anthropic/claude-sonnet-4-20250514', 'low', undefined, { adaptiveThinking: false }],
  ['openrouter/anthropic/claude-haiku-4.5', 'low', undefined, { contextWindow: 200_000 }],
  ['deepseek/deepseek-v4-pro', 'low', 'low', { vision: false }],
  ['glm/glm-5.3-flash', 'low', 'low', {}],
  ['glm/glm-5.3', 'xhigh', 'high', {}],
  ['glm/glm-4.7', 'high', undefined, {}],
  ['kimi/kimi-k3', 'max', 'max', {}],
  ['kimi/kimi-k2.7-code', 'max', undefined, {}],
  ['openai/o3', 'max', 'high', {}],
  ['gemini/gemini-3.8-flash', 'max', 'high', {}],
  ['ollama/gpt-5-distilled', 'low', 'low', { contextWindow: 32_000 }],
  ['openai/unheard-of', 'max', 'max', {}],
])('%s takes the effort %s as %s', (name, wanted, sent, expected) => {
  const { traits } = catalogOf().endpoint(name);
  expect(nearestEffort(traits, wanted)).toBe(sent);
  expect(traits).toMatchObject(expected);
});

test.each([
  ['gpt-6.2-sol', 'gpt-6.1-sol', 200_000],
  ['gpt-6.2-sol', 'gpt-6.1-sol', 300_000],
])('%s costs what the price data says of %s, with %i tokens cached', async (ours, listed, cacheReadTokens) => {
  const usage = { inputTokens: 1000, outputTokens: 2000, cacheReadTokens, cacheWriteTokens: 3000 };
  const costOf = (model) => new Prices().costOf(catalogOf().endpoint(`openai/${model}`), { usage });
  expect(await costOf(ours)).toBeCloseTo(await costOf(listed), 9);
});

test.each([
  [400, 'prompt is too long: 213462 tokens > 200000 maximum', true],
  [400, 'input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000', true],
  [413, 'Request exceeds the maximum size', true],
  [400, 'Your input exceeds the context window of this model', true],
  [400, 'This model’s maximum context length is 131072 tokens', true],
  [400, 'Input tokens exceed the configured limit of 272000 tokens', true],
  [400, 'The input token count (1196265) exceeds the maximum number of tokens allowed', true],
  [400, 'Your request exceeded model token limit: 262144', true],
  [400, 'Range of input length should be [1, 258048]', true],
  [400, 'Prompt exceeds max length', true],
  [500, 'the request exceeds the available context size', true],
  [400, 'invalid params, context window exceeds limit', true],
  [429, 'Too many tokens a minute: reduce the length of the messages', false],
  [400, 'tools.0.name: String is too long', false],
])('%i %s: overflow is %s', (status, message, overflow) => {
  expect(new ModelError({ status, error: { message } })).toMatchObject({ overflow, passing: status === 429 });
});

test.each([
  [400, 'You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC.'],
  [429, 'This request would exceed your account’s monthly spend limit.'],
])('%i %s: the account is out of credit', (status, message) => {
  expect(new ModelError({ status, error: { message } })).toMatchObject({ outOfCredit: true, passing: false });
});
