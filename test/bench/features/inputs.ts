// Made afresh for each run, so that nothing can be tuned to them.
import { randomInt } from 'node:crypto';
import { makeRepo } from '../../support/scratch.ts';

const word = () => Array.from({ length: randomInt(2, 10) }, () => String.fromCharCode(randomInt(97, 123))).join('');
const words = (count: number) => Array.from({ length: count }, word).join(' ');

function repeated(chars: number, piece: () => string, separator: string): string {
  let text = piece();
  while (text.length < chars) text += separator + piece();
  return text;
}

export const prose = (chars: number) => repeated(chars, word, ' ');

const BLOCKS = [
  () => `${words(12)} **${word()}** ${words(9)} \`${word()}()\`, ${words(14)}.`,
  () => `- ${words(6)}\n- *${word()}* ${words(5)}\n- [${word()}](https://example.com/${word()})`,
  () => `\`\`\`ts\nconst ${word()} = ${word()}(${randomInt(999)});\n${word()}.${word()}('${words(4)}');\n\`\`\``,
];

export const markdown = (chars: number) => repeated(chars, () => BLOCKS[randomInt(BLOCKS.length)](), '\n\n');

export const repoOf = (files: number, name: string) =>
  makeRepo(
    Object.fromEntries(
      Array.from({ length: files }, (_, index) => [
        `src/part${index % 97}/${word()}${index}.ts`,
        `// ${prose(1500)}\n`,
      ]),
    ),
    name,
  );
