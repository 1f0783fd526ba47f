import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { codeBlock } from '../../protocol/markdown.ts';
import { liveWith } from '../../test/fakes/slack/adapter.ts';
import { harmsOf, readContent, show } from '../../test/fakes/slack/content.ts';
import { parseMarkdown } from '../markdown/parse.ts';
import { renderPreview } from './live.ts';
import { asPost, asUpdate, renderMessage } from './render.ts';

const COMMANDS = [{ name: 'stop', summary: '' }];
const RUNS = { seed: 1, numRuns: 150 };

/** What people would see of these arguments, once the fake has checked them as Slack would. */
function seen({ text, blocks }, unfurls: boolean) {
  const content = readContent({ text, blocks: JSON.stringify(blocks) });
  expect(harmsOf(content, { unfurls, linksNames: false })).toEqual([]);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(unfurls ? 4000 : 40_000);
  return show(content);
}
const parts = (markdown, kind = 'answer') => renderMessage({ kind, markdown }, COMMANDS);
const posted = (markdown, kind?) => parts(markdown, kind).map((part) => seen(asPost(part), false));
const previewed = (text) => seen(asUpdate(renderPreview(liveWith({ text }))), true);
const withoutSpace = (text) => text.replace(/\s/g, '');

const PIECES = [
  ...['**', '*', '_', '~~', '`', '\n```\n', '\n> ', '\n- ', '\n# ', '\n', '\n\n', ' ', '\\', '|', '\n|-|-|\n'],
  ...['<!channel>', '<@U1>', '&lt;!here&gt;', '@here', '&', '<', '>', 'http', 's://', 'word', '語', '👩‍💻', '\u0001'],
  ...['https://example.com/a', 'www.example.com', '[a **b**](https://example.com/b)', '<https://example.com|c>'],
];
const anyMarkdown = fc
  .tuple(fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' }), fc.constantFrom(1, 1, 1, 60))
  .map(([pieces, times]) => `Start ${pieces.join('').repeat(times)}`);

describe('whatever the Markdown', () => {
  test('every part is valid and harmless, and no word is lost from the blocks or the fallback', () => {
    fc.assert(
      fc.property(anyMarkdown, (markdown) => {
        const shown = posted(markdown);
        const words = withoutSpace(parseMarkdown(markdown).text);
        expect(withoutSpace(shown.map(({ text }) => text).join(''))).toBe(words);
        expect(withoutSpace(shown.map(({ fallback }) => fallback).join(''))).toBe(words);
        expect(shown.flatMap(({ buttons }) => buttons)).toEqual([]);
      }),
      RUNS,
    );
  });

  test('a preview or an edit has the same words, and nothing that could unfurl', () => {
    fc.assert(
      fc.property(anyMarkdown, (markdown) => {
        for (const part of parts(markdown))
          expect(seen(asUpdate(part), true).text).toBe(seen(asPost(part), false).text);
        const preview = previewed(markdown);
        if (markdown.length < 3000) expect(preview.text).toBe(posted(markdown).at(-1).text);
      }),
      RUNS,
    );
  });

  test('code is shown byte for byte', () => {
    const line = fc.array(
      fc.constantFrom('  ', '\t', '```', '**x**', '&amp;', '<@U1>', ':smile:', '語', 'https://a.b'),
    );
    fc.assert(
      fc.property(fc.array(line, { maxLength: 8 }), (lines) => {
        const code = ['start', ...lines.map((pieces) => pieces.join('')), 'end'].join('\n');
        expect(posted(`Look:\n${codeBlock(code)}`)[0].codeBlocks).toEqual([code]);
        expect(previewed(codeBlock(code)).codeBlocks).toEqual([code]);
      }),
      RUNS,
    );
  });
});

test('styles, quotes and code become Slack’s own', () => {
  const [{ elements }] = asPost(parts('**a *b*** [c](https://d.example)\n\n> e\n\n```js\nf\n```')[0]).blocks;
  expect(elements).toEqual([
    {
      type: 'rich_text_section',
      elements: [
        { type: 'text', text: 'a ', style: { bold: true } },
        { type: 'text', text: 'b', style: { bold: true, italic: true } },
        { type: 'text', text: ' ' },
        { type: 'link', text: 'c', url: 'https://d.example' },
        { type: 'text', text: '\n' },
      ],
    },
    { type: 'rich_text_quote', elements: [{ type: 'text', text: 'e' }] },
    { type: 'rich_text_preformatted', language: 'js', elements: [{ type: 'text', text: 'f' }] },
  ]);
});

test('a table is readable with its code untouched, and the same streamed or not', () => {
  const table = (docs) =>
    `| Name | Takes | Docs |\n|-|-|-|\n| **run** | \`**kwargs\` | ${docs} |\n| stop | none | none |`;
  const [[aligned], [linked]] = [posted(table('here')), posted(table('[here](https://example.com)'))];
  expect(aligned.codeBlocks[0].split('\n').slice(2)).toEqual(['run   **kwargs  here', 'stop  none      none']);
  expect(linked.text).toContain('Name: run\nTakes: **kwargs\nDocs: here');
  expect(linked.links).toEqual(['https://example.com']);
  expect(previewed(table('here')).text).toBe(aligned.text);
  expect(previewed(table('[here](https://example.com)')).text).toBe(linked.text);
});

test('short text with long addresses is split until its blocks fit, and keeps every link', () => {
  const urls = Array.from({ length: 40 }, (_, index) => `https://example.com/${index}/${'x'.repeat(1500)}`);
  expect(posted(urls.map((url) => `[a](${url})`).join(' ')).flatMap(({ links }) => links)).toEqual(urls);
});

test('an address too bulky for any block is written out', () => {
  const url = `https://example.com/${'\u0001'.repeat(1900)}x`;
  const shown = posted(`[a](<${url}>)`);
  expect(withoutSpace(shown.map(({ text }) => text).join(''))).toBe(`a(${url})`);
});

test('a to-do cannot reorder or overwrite the lines around it', () => {
  const todos = [{ text: 'Fix\u202e\b\nit', status: 'doing' }];
  expect(renderPreview(liveWith({ todos })).body.text).toBe('▸ Fix it\nThinking');
});

test('a notice that names a command says how to send one, and an answer does not', () => {
  expect(posted('Write to me, or /stop.', 'notice')[0].hint).toContain('space before the slash');
  expect(posted('Write to me, or /stop.')[0].hint).toBeUndefined();
  expect(posted('No file bin/stop.', 'error')[0].hint).toBeUndefined();
});
