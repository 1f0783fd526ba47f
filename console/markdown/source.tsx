import { visible } from '../../protocol/markdown.ts';
import { CodeBlock } from '../ui/code.tsx';

const DIFF_INKS: Record<string, string> = { '+': 'text-good', '-': 'text-bad', '@': 'text-faint' };
/** A run of lines that begin with the same character. */
const LIKE_LINES = /^([^\n])[^\n]*(?:\n\1[^\n]*)*\n*|\n+/gm;

function colourDiff(diff: string) {
  return [...diff.matchAll(LIKE_LINES)].map(({ 0: lines, 1: mark = '', index }) => (
    <span key={index} className={DIFF_INKS[mark]}>
      {lines}
    </span>
  ));
}

/** Code that a model wrote. Characters that would hide or reorder it are spelled out, in a copy of it too. */
export function Source({ text, language }: { text: string; language?: string }) {
  const shown = visible(text.replaceAll('\r\n', '\n'));
  return <CodeBlock text={shown}>{language === 'diff' ? colourDiff(shown) : shown}</CodeBlock>;
}
