// What each command must parse before it can begin, read from the built bundle.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { BUILT_BIN } from '../support/program.ts';

const DIST = dirname(BUILT_BIN);
const read = (name) => readFileSync(join(DIST, name), 'utf8');

/** The text of the chunk that was built from this file, with all that it imports at once. */
function loadedWith(entry) {
  const names = new Set(readdirSync(DIST).filter((name) => name.startsWith(`${entry}-`) && name.endsWith('.js')));
  expect(names.size).toBe(1);
  for (const name of names)
    for (const [, imported] of read(name).matchAll(/(?:from|import)"\.\/([\w-]+\.js)"/g)) names.add(imported);
  return [...names].map(read).join('\n');
}

test.each([
  ['gateway', 'the OpenAPI library', 'OpenAPIRegistry', 'v1'],
  ['chat', 'the worker’s settings', 'PATCHBAY_CAPACITY', 'serve'],
  ['admin', 'the worker’s settings', 'PATCHBAY_CAPACITY', 'serve'],
  ['chat', 'the logger', 'pino.metadata', 'serve'],
  ['admin', 'the logger', 'pino.metadata', 'serve'],
])('%s starts without %s', (entry, _, mark, loader) => {
  expect([loadedWith(entry).includes(mark), loadedWith(loader).includes(mark)]).toEqual([false, true]);
});
