// Caps on spending, as people type them in a chat, a shell or a form.
export const MAX_CAP = 1e15;

const MULTIPLES: Record<string, number> = { k: 1e3, m: 1e6 };

/** Null means no cap. */
export interface Cap {
  usd?: number | null;
  tokens?: number | null;
}

/** Nothing, for text that is not plainly an amount: `1,5` is one and a half to some, and a slip to others. */
export function readCap(text: string): Cap | undefined {
  if (/^off$/i.test(text)) return { usd: null, tokens: null };
  const [, dollar, digits, multiple = '', unit = ''] =
    text.match(/^(\$)?\s*(\d{1,3}(?:,\d{3})+|\d+|\d*\.\d+)\s*(?:([km])\s*)?(tokens?|usd|\$)?$/i) ?? [];
  const amount = Number(digits?.replaceAll(',', '')) * (MULTIPLES[multiple.toLowerCase()] ?? 1);
  const inTokens = /^t/i.test(unit);
  if (!(amount > 0 && amount < MAX_CAP) || (inTokens ? dollar : multiple && !dollar && !unit)) return undefined;
  return inTokens ? { tokens: Math.ceil(amount) } : { usd: amount };
}
