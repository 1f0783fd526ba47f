// One run: start everything, let faults fall while people talk, heal, wait for rest, and judge.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { until } from '../support/until.ts';
import { countUnclearSends } from './checkers/delivery.ts';
import { violationsIn } from './checkers/index.ts';
import { Crowd } from './crowd.ts';
import { type Evidence, gatherEvidence } from './evidence.ts';
import { faultKinds } from './faults.ts';
import { type Sabotage, stageProduct } from './sabotage.ts';
import { type Blow, storm } from './storm.ts';
import { storyOf } from './story.ts';
import { shortfallsIn, trafficIn } from './traffic.ts';
import { startWorld, type World } from './world.ts';

/** Once all is healed, whatever has not moved for this long is stuck. It outlasts the product's time-outs and back-offs. */
const PATIENCE_MS = 75_000;
const PROGRESS_MS = 30_000;
const SHOWN_PER_CHECKER = 5;

interface Options {
  seed: number;
  faults: number;
  minutes?: number;
  sabotage?: Sabotage;
  onProgress?(line: string): void;
  signal?: AbortSignal;
}

export async function runSuite(options: Options) {
  const { seed, faults, minutes = Infinity, sabotage, onProgress, signal = new AbortController().signal } = options;
  const startedAtMs = Date.now();
  const endings: (() => unknown)[] = [];
  try {
    const bin = await stageProduct(sabotage);
    const world = await startWorld({ bin, seed, atEnd: (task) => endings.push(task) });
    const crowd = new Crowd(world, seed);
    const blows: Blow[] = [];
    const progress = setInterval(
      () => onProgress?.(`${blows.filter(({ struck }) => struck).length} faults, ${crowd.answered} requests answered`),
      PROGRESS_MS,
    );
    endings.push(
      () => crowd.close(),
      () => clearInterval(progress),
    );

    const kinds = faultKinds(world, crowd).filter(({ name }) => sabotage?.needs?.test(name) ?? true);
    await storm({
      seed,
      faults,
      kinds,
      answered: () => crowd.answered,
      blows,
      signal,
      endsAtMs: Date.now() + minutes * 60_000,
    });
    crowd.leave();
    await untilAtRest(world, crowd, signal);
    signal.throwIfAborted();

    const evidence = await gatherEvidence(world, crowd, blows);
    const traffic = trafficIn(evidence, faults);
    const violations = [...violationsIn(evidence), ...shortfallsIn(evidence, faults)];
    const seconds = Math.round((Date.now() - startedAtMs) / 1000);
    const report = [
      ...table('Faults that met traffic', tally(blows.flatMap(({ struck, kind }) => (struck ? kind : [])))),
      ...table(
        'Traffic',
        traffic.map(({ name, count }) => [name, count]),
      ),
      `Telegram’s unclear sends, shown twice: ${countUnclearSends(evidence)}`,
      ...describe(violations),
      `Seed ${seed}: ${violations.length} violations in ${seconds} s.`,
    ];
    const folder = violations.length > 0 && !sabotage && keep(world, evidence, violations);
    if (folder)
      report.push(
        `Stories, logs and evidence are in ${folder}`,
        `Again: npm run chaos -- --seed ${seed} --faults ${faults}`,
      );
    const troubled = evidence.conversations.find(({ id }) => id === violations[0]?.conversation);
    return { violations, report: report.join('\n'), story: troubled && storyOf(troubled, evidence) };
  } finally {
    for (const end of endings.reverse()) await end();
  }
}

/** Returns when all is done, or when nothing more happens. The checkers say which. */
async function untilAtRest({ sql, model }: World, crowd: Crowd, signal: AbortSignal) {
  const isAtRest = async () =>
    crowd.isDone &&
    model.openStreams() === 0 &&
    (
      await sql`select from outbox where state = 'pending' union all
      select from sessions where status in ('queued', 'running', 'waiting')`
    ).length === 0;
  for (let before = -1; crowd.answered > before; ) {
    before = crowd.answered;
    await until(async () => signal.aborted || crowd.answered > before || isAtRest(), '', PATIENCE_MS).catch(() => {});
  }
}

const tally = (names: string[]) =>
  [...new Set(names)].sort().map((name) => [name, names.filter((each) => each === name).length]);

const table = (title: string, rows) => [title, ...rows.map(([name, count]) => `${String(count).padStart(7)}  ${name}`)];

const describe = (violations) =>
  tally(violations.map(({ checker }) => checker)).flatMap(([name, count]) => [
    `VIOLATED ${name} (${count})`,
    ...violations
      .filter(({ checker }) => checker === name)
      .slice(0, SHOWN_PER_CHECKER)
      .map(({ conversation, problem }) => `  ${conversation ? `${conversation}: ` : ''}${problem}`),
  ]);

/** Outside the scratch folder, which goes when the run ends. */
function keep({ machines }: World, evidence: Evidence, violations) {
  const folder = mkdtempSync(join(tmpdir(), 'patchbay-chaos-'));
  for (const { name, program } of machines) writeFileSync(join(folder, `${name}.log`), program.output);
  writeFileSync(join(folder, 'evidence.json'), JSON.stringify({ ...evidence, writings: undefined, violations }));
  for (const conversation of evidence.conversations) {
    const own = violations.filter((each) => each.conversation === conversation.id).map(({ problem }) => problem);
    const file = join(folder, `${conversation.id.replaceAll(':', '-')}.txt`);
    if (own.length > 0) writeFileSync(file, `${own.join('\n')}\n\n${storyOf(conversation, evidence)}\n`);
  }
  return folder;
}
