import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { generateDrizzleJson } from 'drizzle-kit/api';
import { expect, test } from 'vitest';
import * as schema from '../../db/schema.ts';
import { checkoutFiles, ROOT } from './checkout.ts';

const MAY_IMPORT = {
  protocol: [],
  base: [],
  db: ['base', 'protocol'],
  adapters: ['base', 'protocol'],
  gateway: ['base', 'protocol', 'db', 'adapters'],
  worker: ['base', 'protocol'],
  console: ['protocol'],
  cli: ['base', 'protocol', 'db', 'adapters', 'gateway', 'worker'],
};
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`](\.[^'"`]*)/g;
const READS_ENVIRONMENT = /\bprocess\s*(\??\.\s*env\b|\[)|\benv\b[^;]*\}\s*(=\s*process\b|from '(node:)?process')/;
/** It touches the environment only to keep the model SDKs from reading it. */
const HIDES_ENVIRONMENT = 'worker/models/exchange.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const topOf = (path) => path.split('/')[0];

function breaches(path, source) {
  const folder = topOf(path);
  if (!MAY_IMPORT[folder]) return [`${folder}/ has no import rule`];
  const imports = [...source.matchAll(RELATIVE_IMPORT)]
    .map(([, specifier]) => topOf(join(dirname(path), specifier)))
    .filter((target) => ![folder, 'package.json', ...MAY_IMPORT[folder]].includes(target))
    .map((target) => `${path} imports ${target}`);
  return folder !== 'cli' && path !== HIDES_ENVIRONMENT && READS_ENVIRONMENT.test(source)
    ? [...imports, `${path} reads the environment`]
    : imports;
}

test('each folder imports only what it may, and only cli/ reads the environment', () => {
  const sources = checkoutFiles().filter((path) => /^(?!test\/).+\/.+(?<!\.test)\.tsx?$/.test(path));
  expect(sources).toContain('gateway/gateway.ts');
  expect(sources.flatMap((path) => breaches(path, read(path)))).toEqual([]);
});

test.each([
  ['worker/a.ts', "import { x } from '../db/schema.ts';", 'worker/a.ts imports db'],
  ['db/queries/a.ts', "import type {\n  X,\n} from '../../gateway/x.ts';", 'db/queries/a.ts imports gateway'],
  ['gateway/a.ts', "await import('../worker/x.ts');", 'gateway/a.ts imports worker'],
  ['protocol/a.ts', "export * from '../base/log.ts';", 'protocol/a.ts imports base'],
  ['cli/a.ts', "import '../test/support/x.ts';", 'cli/a.ts imports test'],
  ['worker/a.ts', 'process.env.HOME;', 'worker/a.ts reads the environment'],
  ['worker/a.ts', 'const { env } = process;', 'worker/a.ts reads the environment'],
  ['worker/a.ts', "import { env } from 'node:process';", 'worker/a.ts reads the environment'],
  ['misc/a.ts', '', 'misc/ has no import rule'],
])('that check catches %s holding %j', (path, source, breach) => {
  expect(breaches(path, source)).toEqual([breach]);
});

test('the lockfile names no registry', () => {
  const { packages } = JSON.parse(read('package-lock.json'));
  expect(Object.keys(packages).filter((path) => packages[path].resolved)).toEqual([]);
});

test('the migrations end at db/schema.ts (if not, run: npx drizzle-kit generate)', () => {
  const { idx } = JSON.parse(read('db/migrations/meta/_journal.json')).entries.at(-1);
  const last = JSON.parse(read(`db/migrations/meta/${String(idx).padStart(4, '0')}_snapshot.json`));
  const { id, prevId, _meta, ...wanted } = generateDrizzleJson(schema, undefined, undefined, 'snake_case');
  expect(last).toEqual(expect.objectContaining(JSON.parse(JSON.stringify(wanted))));
});
