// Recognises keys that nobody configured, by their look. Every search here takes linear time, and finds only the
// characters of a key: a command on a card cannot be hidden by dressing it up as one.

export type Span = [start: number, end: number];

/** How each vendor's tokens begin, and what follows. */
const TOKENS: [prefix: RegExp, rest: RegExp][] = [
  [/sk-(?:ant|proj|svcacct|admin|or)-/, /[\w-]{32,}/],
  [/sk-/, /[A-Za-z\d]{32,}/],
  [/gh[pousr]_|npm_|hf_|gsk_|xai-|do[opr]_v1_|shp(?:at|ss|ca)_/, /[A-Za-z\d]{30,}/],
  [/github_pat_|pypi-AgE|ya29\./, /[\w-]{50,}/],
  [/gl(?:pat|rt|dt)-|GOCSPX-/, /[\w-]{20,}/],
  [/xox[abeprs]-\d|xapp-\d/, /[A-Za-z\d-]{30,}/],
  [/[sr]k_live_|whsec_/, /[A-Za-z\d]{24,}/],
  [/A[KS]IA/, /[A-Z\d]{16}\b/],
  [/AIza/, /[\w-]{35}/],
  [/SG\./, /[\w-]{22}\.[\w-]{43}/],
  [/AGE-SECRET-KEY-1/, /[A-Z\d]{58}/],
  [/(?:bot)?\d{8,10}:AA/, /[\w-]{33}/],
  [/hooks\.slack\.com\/services\//, /\w{9,12}\/\w{9,12}\/\w{24}/],
];

/** At the start of a word, also after a line break as JSON spells it. */
const WORD_START = /(?<![A-Za-z\d](?<!\\[nrt]))/.source;
const JWT_START = /(?<![\w-](?<!\\[nrt]))eyJ/.source;
const BEFORE_PASSWORD = /:\/\/[\w.%+-]{0,100}:/.source;

const anyOf = (sources: string[]) => `(?:${sources.join('|')})`;
const KEY = new RegExp(
  anyOf([
    WORD_START + anyOf(TOKENS.map(([prefix, rest]) => `(?:${prefix.source})${rest.source}`)),
    `${JWT_START}[\\w-]{10,}\\.eyJ[\\w-]{10,}\\.[\\w-]{20,}`,
    `${BEFORE_PASSWORD}(?<password>[\\w.%+=~!^-]{12,})(?=@[\\w[])`,
  ]),
  'g',
);
const KEY_START = new RegExp(
  anyOf([WORD_START + anyOf(TOKENS.map(([prefix]) => prefix.source)), JWT_START, BEFORE_PASSWORD]),
);
const IN_KEY = /[\w.:/%+=~!^@-]/;

const PLACEHOLDER = /example|placeholder|your[_-]|password|secret[_-]?here|changeme|x{6}|0{12}|abcdefgh|1234567890a/i;
const MIN_DISTINCT_CHARS = 9;

const looksRandom = (text: string) => !PLACEHOLDER.test(text) && new Set(text).size >= MIN_DISTINCT_CHARS;

const BLOCK_START = /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
const BLOCK_PIECE = /\\[nrt]|-----|[A-Za-z\d+/=]+/g;
const MIN_LINE_CHARS = 40;
/** Room for a block's headers, or for what a listing or a program puts around each line. */
const MAX_GAP_CHARS = 200;

/** `matchAll` copies its pattern, which for most texts takes far longer than the search. */
const matchesOf = (pattern: RegExp, text: string) => (text.search(pattern) < 0 ? [] : text.matchAll(pattern));

/** `growing` adds an ending that could still become a key. That span ends at infinity. */
export function findKeys(text: string, { growing = false } = {}): Span[] {
  const spans: Span[] = [];
  for (const { 0: whole, index, groups } of matchesOf(KEY, text)) {
    const key = groups?.password ?? whole;
    const isWords = groups?.password && !(/\d/.test(key) && /[a-z]/i.test(key));
    if (looksRandom(key) && !isWords) spans.push([index + whole.length - key.length, index + whole.length]);
  }
  for (const { 0: header, index } of matchesOf(BLOCK_START, text))
    addBlock(spans, text, index + header.length, growing);
  if (!growing) return spans;

  let wordStart = text.length;
  while (wordStart > 0 && IN_KEY.test(text.charAt(wordStart - 1))) wordStart--;
  // With the character before it, which may be the backslash of a line break.
  const from = Math.max(0, wordStart - 1);
  const begun = text.slice(from).search(KEY_START);
  return begun < 0 ? spans : [...spans, [from + begun, Infinity]];
}

/** The lines of a private key, whose end may have been cut off. */
function addBlock(spans: Span[], text: string, start: number, growing: boolean): void {
  let end = start;
  let shortLines: Span[] = [];
  BLOCK_PIECE.lastIndex = start;
  for (let match = BLOCK_PIECE.exec(text); match; match = BLOCK_PIECE.exec(text)) {
    const { 0: piece, index } = match;
    if (index - end > MAX_GAP_CHARS) return;
    if (piece === '-----') {
      if (end > start) spans.push(...shortLines);
      return;
    }
    if (piece.length >= MIN_LINE_CHARS && (end > start || looksRandom(piece))) {
      end = index + piece.length;
      spans.push([index, end]);
      shortLines = [];
    } else if (piece.length >= 4) shortLines.push([index, index + piece.length]);
  }
  if (growing) spans.push([end, Infinity]);
}
