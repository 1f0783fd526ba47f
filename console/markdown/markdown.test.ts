import fc from 'fast-check';
import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import { expect, test } from 'vitest';
import { markdownSoup, SEEDED } from '../../test/support/markdown.ts';
import { Markdown } from './markdown.tsx';

const html = (text) =>
  renderToStaticMarkup(createElement(Markdown, { text }))
    .replace(/ (class|title|target|rel)="[^"]*"/g, '')
    .slice(5, -6);

test.each([
  ['**a** _b_ ~~c~~ `<d>`', '<p><strong>a</strong> <em>b</em> <del>c</del> <code>&lt;d&gt;</code></p>'],
  ['# Title', '<h3>Title</h3>'],
  ['3. a\n4. b', '<ol start="3"><li>a</li><li>b</li></ol>'],
  ['a &amp; b &nope; \\*', '<p>a &amp; b &amp;nope; *</p>'],
  ['__init__ and 2*3*4', '<p>__init__ and 2*3*4</p>'],
  ['[a](https://example.com/?b&amp;c)', '<p><a href="https://example.com/?b&amp;c">a</a></p>'],
  ['![a](https://example.com/a.png)', '<p><a href="https://example.com/a.png">a</a></p>'],
  ['[a](javascript:alert(1))', '<p>[a](javascript:alert(1))</p>'],
  ['[a](&#106;avascript:b)', '<p>[a](&amp;#106;avascript:b)</p>'],
  ['[a](/api/v1/backup) [b](//example.com)', '<p>[a](/api/v1/backup) [b](//example.com)</p>'],
  ['<script>a</script>', '<p>&lt;script&gt;a&lt;/script&gt;</p>'],
  ['a <img src=b> c', '<p>a &lt;img src=b&gt; c</p>'],
])('%j', (markdown, expected) => expect(html(markdown)).toBe(expected));

test('code spells out the characters that would reorder it', () => {
  expect(html('```\na\u202eb\n```')).toContain('<pre>a\\u{202e}b</pre>');
});

test('a coloured diff keeps every line', () => {
  const diff = '@@ -1 +1 @@\n-a\n-b\n\n+c\n d';
  expect(html(`\`\`\`diff\n${diff}\n\`\`\``).replace(/<[^>]*>/g, '')).toBe(diff);
});

test('what is too deep to read is shown as it was written, and what is very long is shown whole', () => {
  expect(html(`${'> '.repeat(50)}a`)).toBe(`<p>${'&gt; '.repeat(50)}a</p>`);
  expect(html('a\n\n'.repeat(3000))).toBe('<p>a</p>'.repeat(3000));
});

test('no Markdown makes an element that loads or runs anything, or a link with another scheme', () => {
  const HARMLESS =
    /^(p|h[3-6]|strong|em|del|code|pre|a|[uo]l|li|blockquote|[hb]r|t(able|head|body|[rhd])|div|span|button|svg|path|rect)$/;
  fc.assert(
    fc.property(markdownSoup, (markdown) => {
      const made = html(markdown);
      expect([...made.matchAll(/<(\w+)/g)].filter(([, tag]) => !HARMLESS.test(tag))).toEqual([]);
      for (const [, href] of made.matchAll(/href="([^"]*)"/g)) expect(href).toMatch(/^(https?:\/\/|mailto:)/);
    }),
    SEEDED,
  );
});
