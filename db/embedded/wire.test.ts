import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { createLogger } from '../../base/logger.ts';
import { Redactor } from '../../base/redact.ts';
import { scratchFolder } from '../../test/support/scratch.ts';
import { openEmbedded } from './driver.ts';

const driver = await openEmbedded(
  scratchFolder('wire'),
  createLogger('silent', new Redactor(), () => {}),
);
afterAll(() => driver.close());
const run = (statement: string, params = []) => driver.connection((send) => send(statement, params));

test('any values come back as they went in', async () => {
  const text = fc.string({ unit: 'grapheme', maxLength: 20 }).filter((each) => !each.includes('\0'));
  const bytes = fc.uint8Array({ maxLength: 40_000, size: 'max' }).map((each) => Buffer.from(each));
  const row = fc.tuple(...[text, bytes, fc.integer(), fc.boolean(), text].map((value) => fc.option(value)));
  const property = fc.asyncProperty(row, async (values) => {
    const rows = await run(
      'select $1::text, $2::bytea, $3::int, $4::bool, $5::text from generate_series(1, 2)',
      values,
    );
    expect(JSON.stringify(rows)).toBe(JSON.stringify([values, values]));
  });
  await fc.assert(property, { seed: 1, numRuns: 40, examples: [[['\ufeff', Buffer.alloc(0), 0, false, '']]] });
});

test('a failure after some rows is thrown with its code, and the next statement runs', async () => {
  await expect(run('select 1 / (3 - n) from generate_series(1, 5) n')).rejects.toMatchObject({ code: '22012' });
  await expect(run('selec')).rejects.toMatchObject({ code: '42601' });
  expect(await run('select 1')).toEqual([[1]]);
});
