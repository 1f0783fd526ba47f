import fc from 'fast-check';
import { expect, test } from 'vitest';
import { literal } from '../../protocol/markdown.ts';
import { liveOf } from '../../test/contract/stub-host.ts';
import { COMMAND, checkText, detected, hazardsOf } from '../../test/fakes/telegram/text.ts';
import { markdownSoup, SEEDED, withoutSpace } from '../../test/support/markdown.ts';
import { codeOnly } from './entities.ts';
import { renderMessage, renderPreview, type TelegramPart } from './render.ts';

const NO_UNFURL = { link_preview_options: { is_disabled: true } };

const answer = (markdown: string) => renderMessage({ kind: 'answer', markdown });
const stylesOf = ({ text, entities }: TelegramPart) =>
  entities.map(({ type, offset, length }) => `${type}: ${text.slice(offset, offset + length)}`);

test('emphasis steps round code, and code in a link stays a link', () => {
  const [part] = answer('**Run `npm test` now**, see [`a.ts`](https://example.com/a.ts)');
  expect(stylesOf(part)).toEqual(['bold: Run ', 'code: npm test', 'bold:  now', 'text_link: a.ts']);
});

test('a link that Telegram would refuse is written out', () => {
  expect(answer('[the app](http://localhost:3000) or me@example.com')).toEqual([
    { text: 'the app (http://localhost:3000) or me@example.com', entities: [] },
  ]);
});

test('an answer or a card cannot offer a command to tap, and a notice can', () => {
  const markdown = 'Tap /new, run ./build.sh, add @types/node and/or 1/2';
  expect(stylesOf(answer(markdown)[0])).toEqual(['code: /new', 'code: ./build.sh', 'code: @types/node']);
  expect(renderMessage({ kind: 'card', markdown })).toMatchObject(answer(markdown));
  expect(stylesOf(renderMessage({ kind: 'notice', markdown })[0])).toEqual(['code: @types/node']);
});

test('a name that a notice quotes cannot offer a command', () => {
  const names = fc.array(fc.constantFrom('/new', 'Ann', ' ', '/', '.', '-', '_', '*', '`', '\\', '@', '<', 'é', '😀'));
  fc.assert(
    fc.property(names, (pieces) => {
      const markdown = `**Is ${literal(pieces.join(''))} here?** Send /help.`;
      expect(detected(renderMessage({ kind: 'notice', markdown })[0], COMMAND)).toEqual(['/help']);
    }),
    SEEDED,
  );
});

test('a cut cannot make a mention of the middle of a word', () => {
  expect(answer(`${'a'.repeat(4096)}@someone`).map(stylesOf)).toEqual([[], ['code: @someone']]);
});

test('mentions that run together count towards the styles that a message may have', () => {
  const parts = answer('@someone'.repeat(300));
  for (const part of parts) checkText(part);
  expect(parts.flatMap(stylesOf)).toHaveLength(300);
});

test('a text with more styles than a message may have is split, and keeps them', () => {
  const parts = answer('**a** `b`\n\n'.repeat(120));
  for (const part of parts) checkText(part);
  expect(parts.flatMap(stylesOf)).toEqual(Array(120).fill(['bold: a', 'code: b']).flat());
});

test('the activity stands apart from unfinished code', () => {
  const draft = renderPreview(liveOf({ text: '```ts\nconst a', activity: 'Reading *all*' }));
  expect(stylesOf(draft)).toEqual(['pre: const a', 'italic: Reading *all*']);
});

test('a draft makes code of every address', () => {
  const draft = renderPreview(liveOf({ text: 'https://**a.example**/x and secret.example.com/y', activity: '' }));
  expect(stylesOf(draft).filter((style) => style.startsWith('code'))).toHaveLength(2);
});

test('whatever a model writes, every part is valid and pings nobody, even with its styles refused', () => {
  fc.assert(
    fc.property(markdownSoup, fc.constantFrom(0, 0, 4070, 4090), (soup, lead) => {
      const parts = answer('x'.repeat(lead) + soup);
      for (const part of parts.flatMap((each) => [each, { ...each, entities: codeOnly(each.entities) }])) {
        checkText(part);
        expect([...hazardsOf({ ...part, ...NO_UNFURL }), ...detected(part, COMMAND)]).toEqual([]);
      }
      expect(withoutSpace(parts.map(({ text }) => text).join('')).startsWith('x'.repeat(lead))).toBe(true);
    }),
    SEEDED,
  );
});

test('wherever a reply has got to, its draft is valid, and neither pings nor unfurls', () => {
  fc.assert(
    fc.property(markdownSoup, markdownSoup, fc.constantFrom(1, 1, 1, 60), (soup, activity, times) => {
      const todos = Array(times).fill({ text: activity, status: 'pending' });
      const draft = renderPreview(liveOf({ text: soup.repeat(times), activity, todos, steps: [activity] }));
      checkText(draft, { mayBeEmpty: true });
      expect(hazardsOf(draft)).toEqual([]);
    }),
    SEEDED,
  );
});

test('the status shows the to-dos round the work in hand, the steps and the time', () => {
  const statusAt = (index) => (index < 4 ? 'done' : index === 4 ? 'doing' : 'pending');
  const todos = Array.from({ length: 13 }, (_, index) => ({ text: `Task ${index}`, status: statusAt(index) }));
  const live = { text: 'So far.', activity: 'Running\ntests', steps: ['Read a.ts'], startedAtMs: Date.now() - 150_000 };
  expect(renderPreview(liveOf({ ...live, todos })).text.split('\n')).toEqual([
    ...['So far.', '', '☑ 3 earlier', '☑ Task 3', '▸ Task 4', ...[5, 6, 7, 8, 9, 10].map((index) => `☐ Task ${index}`)],
    ...['… and 2 more', '', '✓ Read a.ts', 'Running tests · 2 min'],
  ]);
  expect(renderPreview(liveOf({ startedAtMs: live.startedAtMs })).text).toBe('Thinking · 2 min');
  expect(renderPreview(liveOf()).text).toBe('');
});

test.each([
  [['Allow', 'Always allow', 'Deny'], [3]],
  [
    ['a', 'b', 'c', 'd', 'acceptEdits please', 'a label that needs a whole row', '日本語のとても長いラベル', 'e'],
    [3, 2, 1, 1, 1],
  ],
])('the buttons %j are in rows that fit a phone', (labels, rows) => {
  const [part] = renderMessage({
    kind: 'notice',
    markdown: 'Pick',
    buttons: labels.map((label) => ({ label, action: 'a' })),
  });
  expect(part.reply_markup.inline_keyboard.map((row) => row.length)).toEqual(rows);
});

test('an empty file, which Telegram refuses, is told of in words', () => {
  const file = { id: 'blob_1', name: 'out.log', mediaType: 'text/plain', bytes: 0 };
  expect(renderMessage({ kind: 'answer', markdown: '', file })).toEqual([expect.not.objectContaining({ file })]);
  expect(renderMessage({ kind: 'answer', markdown: 'The log', file })[0].text).toBe('The log\n\nout.log is empty.');
});

test.each([
  ['**重要：**这是', ['bold: 重要：']],
  ['这是**「重点」**和**注意：**那个', ['bold: 「重点」', 'bold: 注意：']],
  ['**「引用」**です、**(참고)**입니다', ['bold: 「引用」', 'bold: (참고)']],
  ['**用 `a**b`：**好', ['bold: 用 ', 'code: a**b', 'bold: ：']],
  ['`**重要：**这是` 2 ** 3 是 ** 八', ['code: **重要：**这是']],
])('bold beside CJK punctuation is bold: %s', (markdown, styles) => {
  expect(stylesOf(answer(markdown)[0])).toEqual(styles);
});
