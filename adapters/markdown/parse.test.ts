import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { codeBlock, inlineCode, literal } from '../../protocol/markdown.ts';
import { markdownSoup, SEEDED } from '../../test/support/markdown.ts';
import { parseMarkdown } from './parse.ts';

const textOf = (markdown: string) => parseMarkdown(markdown).text;

function stylesOf(markdown: string) {
  const { text, spans } = parseMarkdown(markdown);
  return spans.map(({ type, start, end, url }) => `${url ?? type}: ${text.slice(start, end)}`);
}

describe('answers as models write them', () => {
  test('headings, nested lists, tasks, quotes and code', () => {
    const markdown = [
      '## Plan',
      '3. Read **`date.ts`**\n   - check *zones*\n     - [x] UTC\n     - [ ] DST\n4. Run:\n   ```sh\n   npm test\n   ```',
      '> Careful\n> > with ~~this~~',
      '---',
      'See [the docs](https://example.com/?a=1&amp;b=2) &amp; more.',
    ].join('\n\n');
    expect(textOf(markdown).split('\n')).toEqual([
      ...['Plan', '', '3. Read date.ts', '    ◦ check zones', '        ☑ UTC', '        ☐ DST', '4. Run:', 'npm test'],
      ...['', 'Careful', '', 'with this', '', '———', '', 'See the docs & more.'],
    ]);
    expect(stylesOf(markdown)).toEqual([
      ...['bold: Plan', 'bold: date.ts', 'code: date.ts', 'italic: zones', 'pre: npm test'],
      ...['quote: Careful\n\nwith this', 'strike: this', 'https://example.com/?a=1&b=2: the docs'],
    ]);
    expect(parseMarkdown(`\ufeff${markdown.replaceAll('\n', '\r\n')}`)).toEqual(parseMarkdown(markdown));
  });

  test.each([
    'Edit __init__.py and call __str__ on snake_case_name.',
    'Wrap it in a <div> or use Array<string>, not <br>.',
    '<div class="a">\n  <b>hi</b>\n</div>',
    'a * b * c, 2*3*4, (a+b)*c*d and f(*args, **kwargs)',
    'src/**/*.ts and lib/**/*.js',
    'src/*.ts, lib/*.js',
    '~approx 5 ms, ~/src and ~/bin',
    '需要3~5天或7~9天 👩‍💻',
    '[error]: timeout\n[error]: again',
    'C:\\Users\\me costs $5 & $6',
    '#',
  ])('%j is shown as written', (markdown) => {
    expect(parseMarkdown(markdown)).toEqual({ text: markdown, spans: [] });
  });

  test('a link that is unsafe or unwanted has its address written out', () => {
    expect(parseMarkdown('[you](tg://user?id=1) [file](src/a.ts)')).toEqual({
      text: 'you (tg://user?id=1) file (src/a.ts)',
      spans: [],
    });
    expect(parseMarkdown('[app](http://localhost/) www.example.com', () => false)).toEqual({
      text: 'app (http://localhost/) www.example.com',
      spans: [],
    });
  });
});

describe('properties', () => {
  test('spans are in order, nest without crossing, and keep characters whole', () => {
    fc.assert(
      fc.property(markdownSoup, (markdown) => {
        const { text, spans } = parseMarkdown(markdown);
        expect(text.isWellFormed()).toBe(true);
        for (const [index, { start, end, type }] of spans.entries()) {
          expect(start < end && end <= text.length && text.slice(start, end).isWellFormed()).toBe(true);
          for (const earlier of spans.slice(0, index).filter((each) => each.end > start)) {
            expect(earlier.start <= start && end <= earlier.end && earlier.type !== type).toBe(true);
          }
        }
      }),
      SEEDED,
    );
  });

  test('no word is lost or moved, whatever markup is around it', () => {
    // Left out: what is not meant to be seen (a fence's language, a link's title) and tables, which repeat headings.
    const markup = fc.constantFrom(
      ...'*_~`[]<>|#\\! \n',
      '**',
      '~~',
      '\n\n',
      '\n> ',
      '\n- ',
      '\n  - ',
      ']: ',
      '\n```\n',
    );
    const gaps = fc.array(fc.array(markup, { maxLength: 2 }), { maxLength: 30, size: 'max' });
    fc.assert(
      fc.property(gaps, (each) => {
        const markdown = each.map((gap, index) => `${gap.join('')}w${index}`).join('');
        fc.pre(!/(```|~~~).*w/.test(markdown));
        expect(textOf(markdown).match(/w\d+/g)).toEqual(markdown.match(/w\d+/g));
      }),
      SEEDED,
    );
  });

  /** Any text but what the builders spell out or drop, which their own tests cover. */
  const anyText = fc
    .oneof(markdownSoup, fc.string({ unit: 'grapheme' }))
    .map((text) => text.replace(/(?![\n\t])[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, ''))
    .filter((text) => text.trim() !== '');

  const withCommands = fc
    .array(fc.oneof(anyText, fc.constantFrom('/a', '/a_b-', '~/c', '`', '\\', ' ')), { minLength: 1, maxLength: 5 })
    .map((pieces) => `${pieces.join('')}/`);

  test('literal text stays text, but for commands as code: alone, in a sentence, in bold and in a list', () => {
    const read = (markdown) => [
      textOf(markdown),
      ...stylesOf(markdown).filter((style) => !/^code: \S*\/\w/.test(style)),
    ];
    fc.assert(
      fc.property(fc.oneof(anyText, withCommands), (text) => {
        const line = text.replace(/\s+/g, ' ').trim();
        expect(read(literal(text))).toEqual([line]);
        expect(read(`By ${literal(text)}.`)).toEqual([`By ${line}.`]);
        expect(read(`- ${literal(text)}`)).toEqual([`• ${line}`]);
        expect(read(`**${literal(text)}**`)).toEqual([line, `bold: ${line}`]);
      }),
      SEEDED,
    );
  });

  test('inline code and code blocks hold any text exactly', () => {
    fc.assert(
      fc.property(anyText, (text) => {
        expect(stylesOf(inlineCode(text))).toEqual([`code: ${text.replace(/\s*\n\s*/g, ' ')}`]);
        expect(stylesOf(`${codeBlock(text, 'sh')}\n\n*after*`)).toEqual([`pre: ${text}`, 'italic: after']);
      }),
      SEEDED,
    );
  });
});

describe('large and tangled input', () => {
  const fill = (unit: string, chars = 200_000) => unit.repeat(chars / unit.length);

  test.each([
    ...['*', '[', '>', 'a`', '- ', '*a|', '_a ', '[a](', '<a'].map((unit) => [unit, `${fill(unit)}x`]),
    ['nested emphasis', `${fill('*', 100_000)}x${fill('*', 100_000)}`],
    ['lazy lines in deep quotes', `${fill('> ', 2000)}x${fill('\na')}`],
    ['lazy lines in deep lists', `${fill('- ', 2000)}x${fill('\na')}`],
    ['a table of 100 million cells', `${fill('a|', 20_000)}\n${fill('-|', 20_000)}\n${fill('x\n', 20_000)}`],
    ['a long heading over many rows', `|${fill('a', 100_000)}|\n|-|\n${fill('|x|\n', 100_000)}`],
  ])('%s is shown as written', (_name, markdown) => {
    const { text, spans } = parseMarkdown(`Start\n\n${markdown}`);
    expect(text === `Start\n\n${markdown.trim()}` && spans.length === 0).toBe(true);
  });

  test('a line that is not indented ends a list, however many follow', () => {
    const lines = fill('\nline');
    expect(textOf(`- item\n  more${lines}`) === `• item\nmore\n${lines}`).toBe(true);
  });

  test('a line with no mark ends a quote, however often', () => {
    expect(stylesOf(fill('> - in\nout\n', 110_000))).toEqual(Array(10_000).fill('quote: • in'));
  });

  test('one list item may have any number of lines', () => {
    expect(textOf(`- item${fill('\n  a')}`) === `• item${'\na'.repeat(50_000)}`).toBe(true);
  });

  test('a tangled paragraph costs the others nothing', () => {
    expect(stylesOf(`**before**\n\n${fill('*a|')}\n\n**after**`)).toEqual(['bold: before', 'bold: after']);
  });

  test('a long, ordinary answer keeps all its styles', () => {
    const section = '## Step\n\nSome **bold** `code`.\n\n- one\n  - *two*\n\n|a|b|\n|-|-|\n|1|2|\n\n';
    expect(stylesOf(section.repeat(1500))).toHaveLength(5 * 1500);
  });

  test('a long run of escaped or quoted marks is no tangle', () => {
    const marks = fill('*[`', 30_000);
    expect(textOf(`${literal(marks)}\n\n${codeBlock(marks)}`) === `${marks}\n\n${marks}`).toBe(true);
  });
});
