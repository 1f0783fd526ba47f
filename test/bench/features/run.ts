// Times each feature through each interface, on both databases, at a usual size and at ten times it. Linux only.
// npm run bench -- [--feature tap,stop] [--interface telegram,api] [--database embedded]
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startCluster } from '../../support/postgres-cluster.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { startStack } from '../../support/stack.ts';
import { percentile } from '../figures.ts';
import { FEATURES, followTask } from './features.ts';
import { repoOf } from './inputs.ts';
import { INTERFACES } from './interfaces.ts';

const SAMPLES = 3;
/** Turns come apart in real use, and one that follows hard on another finds every cache warm. */
const PAUSE_MS = 150;

const text = { type: 'string' } as const;
const { values } = parseArgs({ options: { feature: text, interface: text, database: text } });
const chosen = (names: string[], wanted = '') =>
  names.filter((name) => wanted.split(',').some((start) => name.toLowerCase().startsWith(start.toLowerCase())));
const features = chosen(Object.keys(FEATURES), values.feature);
const interfaces = chosen(Object.keys(INTERFACES), values.interface);
const sizesOf = ({ usual }) => [usual, 10 * usual];

const scratch = scratchFolder('bench');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const repoSizes = new Set(features.flatMap((name) => (FEATURES[name].needsRepos ? sizesOf(FEATURES[name]) : [])));
const repos = [...repoSizes].map((files) => repoOf(files, `files${files}`));

/** The median at each size. */
async function measure({ prepare, samples = SAMPLES, repeats = 1, ...feature }, bench, restMs: number) {
  const prepared = [];
  for (const size of sizesOf(feature))
    for (let count = 0; count < samples; count++) prepared.push({ size, timed: await prepare(bench, size) });
  await setTimeout(restMs);
  const timings = [];
  for (const { size, timed } of prepared) {
    for (let count = 0; count < repeats; count++) {
      await setTimeout(PAUSE_MS);
      const startedAt = performance.now();
      timings.push({ size, ms: (await timed()) ?? performance.now() - startedAt });
    }
  }
  const at = (size) => timings.flatMap((each) => (each.size === size ? each.ms : []));
  return sizesOf(feature).map((size) => Math.round(percentile(at(size), 0.5)));
}

async function measureAll({ fake, open, restMs, lacks = [] }, databaseUrl: string | undefined) {
  const chat = await fake?.();
  const stack = await startStack({ chats: chat ? [chat] : [], env: { PATCHBAY_DATABASE_URL: databaseUrl } });
  stack.model.on('', (request) => {
    stack.model.requests.length = 0;
    return followTask(request);
  });
  const opened = [];
  const bench = { stack, open: async () => opened[opened.push(await open(stack, chat)) - 1] };
  const toAdd = [...repos];
  const figures = {};
  try {
    // Modules load on first use.
    await (await FEATURES.output.prepare(bench, 1))();
    for (const name of features.filter((each) => !lacks.includes(each))) {
      if (FEATURES[name].needsRepos)
        for (const source of toAdd.splice(0)) await stack.api.json('POST', 'repos', { source });
      figures[name] = await measure(FEATURES[name], bench, restMs);
      for (const conversation of opened.splice(0)) conversation.close?.();
    }
    assert.deepEqual(stack.violations(), []);
    return figures;
  } finally {
    for (const conversation of opened) conversation.close?.();
    await stack.close();
    rmSync(stack.home, { recursive: true, force: true });
  }
}

function report(database: string, columns) {
  const row = (cells: string[]) => console.log(`| ${cells.join(' | ')} |`);
  console.log(`\n${database}, in ms, as usual / ten times that\n`);
  row(['Feature', 'Usual size', ...interfaces]);
  row(Array(interfaces.length + 2).fill('---'));
  for (const name of features) {
    const { title, usual, unit, goalMs = Infinity } = FEATURES[name];
    const cell = (ms: number) => `${ms.toLocaleString('en')}${ms > goalMs ? ' (over)' : ''}`;
    const goal = goalMs < Infinity ? ` (goal ${goalMs})` : '';
    const cells = columns.map((figures) => figures[name]?.map(cell).join(' / ') ?? '–');
    row([title + goal, `${usual.toLocaleString('en')} ${unit}`, ...cells]);
  }
}

let cluster;
try {
  for (const database of chosen(['Embedded', 'PostgreSQL'], values.database)) {
    if (database === 'PostgreSQL') cluster = await startCluster(['fsync=on']);
    const columns = [];
    for (const name of interfaces) {
      console.error(`${database}, ${name}…`);
      columns.push(await measureAll(INTERFACES[name], await cluster?.createDatabase()));
    }
    report(database, columns);
  }
} finally {
  await cluster?.stop();
  rmSync(scratch, { recursive: true, force: true });
}
