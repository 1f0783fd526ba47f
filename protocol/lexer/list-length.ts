const ITEM = /^( {0,3}(?:([-+*])|\d{1,9}([.)])))(?: {1,4}(?=[^ \n])|(?= |\n|$))/;

const expandTabs = (line: string) =>
  line.replace(/([^\t]*)(\t|$)/g, (_, run, tab) => (tab ? run + ' '.repeat(4 - (run.length % 4)) : run));

/**
 * How far the list at the start of `markdown` goes, if there is one. Markdown lets a line that is not indented carry on
 * the item above. Here it ends the list, which is what a model nearly always means by it.
 */
export function listLength(markdown: string): number {
  let kind: string | undefined;
  let indent = Number.POSITIVE_INFINITY;
  for (const { 0: raw, index } of markdown.matchAll(/[^\n]+/g)) {
    const line = raw.includes('\t') ? expandTabs(raw) : raw;
    const firstMark = line.search(/[^ ]/);
    if (kind && (firstMark < 0 || firstMark >= indent)) continue;
    const [start = '', marker = '', bullet, delimiter] = line.match(ITEM) ?? [];
    kind ??= bullet ?? delimiter;
    if (!start || kind !== (bullet ?? delimiter)) return index;
    indent = Math.max(start.length, marker.length + 1);
  }
  return markdown.length;
}
