import { expect, test } from 'vitest';
import { thinkingIn } from './thinking.ts';

test.each([
  [{ type: 'thinking', thinking: 'Hm.', signature: 'sealed' }, 'Hm.'],
  [{ type: 'reasoning', summary: [{ text: 'One.' }, { text: 'Two.' }], encrypted_content: 'sealed' }, 'One.\n\nTwo.'],
  [{ reasoning_content: 'Hm.' }, 'Hm.'],
  [{ reasoning_details: [{ summary: 'Hm.' }, { data: 'sealed' }] }, 'Hm.'],
  [{ inline: '<think>\nHm.\n</think>' }, 'Hm.'],
  [{ type: 'redacted_thinking', data: 'sealed' }, ''],
  [{ summary: 5 }, ''],
])('the readable part of %j', (block, text) => expect(thinkingIn(block)).toBe(text));
