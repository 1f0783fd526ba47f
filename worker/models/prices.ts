// What a call cost. The price data is a megabyte of code, so it is loaded only for a model that needs it.
import type { Price } from './families.ts';
import type { Endpoint, Reply } from './provider.ts';

/** Anthropic and OpenAI charge the same. */
const SEARCH_USD = 0.01;

export class Prices {
  #data: typeof import('@pydantic/genai-prices') | undefined;

  async loadFor({ traits, pricedAs }: Endpoint): Promise<void> {
    if (pricedAs && !(traits.price && traits.contextWindow)) this.#data ??= await import('@pydantic/genai-prices');
  }

  /** In US dollars, or nothing if the price is unknown. */
  async costOf(endpoint: Endpoint, reply: Reply): Promise<number | undefined> {
    const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = reply.usage;
    // A server that reports no tokens has not worked for nothing.
    if (inputTokens + outputTokens === 0) return reply.billedUsd;
    if (endpoint.traits.price) return costAt(endpoint.traits.price, reply);
    if (reply.billedUsd !== undefined) return reply.billedUsd;
    await this.loadFor(endpoint);
    return this.#look(endpoint, {
      input_tokens: inputTokens + cacheReadTokens + cacheWriteTokens,
      cache_read_tokens: cacheReadTokens,
      cache_write_tokens: cacheWriteTokens,
      output_tokens: outputTokens,
      web_searches: reply.searches,
    })?.total_price;
  }

  /** Known only once the data is loaded. */
  contextWindow(endpoint: Endpoint): number | undefined {
    return this.#look(endpoint, {})?.model.context_window;
  }

  #look({ model, pricedAs }: Endpoint, usage: Record<string, number | undefined>) {
    return pricedAs ? this.#data?.calcPrice(usage, model, { providerId: pricedAs }) : undefined;
  }
}

function costAt(price: Price, { usage, searches = 0 }: Reply) {
  const { input, output, cacheRead = input, cacheWrite = input, long } = price;
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = usage;
  const isLong = long && inputTokens + cacheReadTokens + cacheWriteTokens > long.aboveTokens;
  const factor = isLong ? long : { input: 1, output: 1 };
  const prompt = inputTokens * input + cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite;
  return (prompt * factor.input + outputTokens * output * factor.output) / 1e6 + searches * SEARCH_USD;
}
