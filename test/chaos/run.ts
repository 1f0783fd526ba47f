// npm run chaos. docs/fault-suite.md describes it.
import { randomInt } from 'node:crypto';
import { rmSync } from 'node:fs';
import { InvalidArgumentError, Option, program } from 'commander';
import { scratchFolder } from '../support/scratch.ts';
import { SABOTAGES } from './sabotage.ts';
import { runSuite } from './suite.ts';

const FAULTS = { suite: 1000, sabotage: 40 };

function wholeNumber(text: string) {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 up.');
  return Number(text);
}

const {
  seed = randomInt(1, 1_000_000),
  faults,
  minutes,
  sabotage,
} = program
  .name('npm run chaos --')
  .option('--seed <number>', 'repeat the choices of an earlier run', wholeNumber)
  .option(
    '--faults <number>',
    `how many to inject (default: ${FAULTS.suite}, or ${FAULTS.sabotage} for each sabotage)`,
    wholeNumber,
  )
  .option('--minutes <number>', 'heal and judge after this long, however many have been injected', wholeNumber)
  .addOption(
    new Option('--sabotage [names...]', 'break the product, and expect the checkers to say so').choices(
      Object.keys(SABOTAGES),
    ),
  )
  .parse()
  .opts();

const interrupted = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupted.abort());
const { signal } = interrupted;

async function holds() {
  const { violations, report } = await runSuite({
    seed,
    faults: faults ?? FAULTS.suite,
    minutes,
    onProgress: console.log,
    signal,
  });
  console.log(report);
  return violations.length === 0;
}

async function catchesAll(names: string[]) {
  let missed = 0;
  for (const name of names) {
    const { checker } = SABOTAGES[name];
    const { violations } = await runSuite({
      seed,
      faults: faults ?? FAULTS.sabotage,
      sabotage: SABOTAGES[name],
      signal,
    });
    const caught = violations.filter((each) => each.checker === checker);
    if (caught.length === 0) missed++;
    console.log(
      `${name}: ${caught[0] ? `caught by ${checker} (${caught.length}): ${caught[0].problem}` : `MISSED by ${checker}`}`,
    );
  }
  return missed === 0;
}

console.log(`Seed ${seed}`);
const scratch = scratchFolder('patchbay-chaos-scratch');
process.env.PATCHBAY_TEST_SCRATCH = scratch;
const passed = await (sabotage ? catchesAll(sabotage === true ? Object.keys(SABOTAGES) : sabotage) : holds()).catch(
  (error) => console.error(signal.aborted ? 'Interrupted.' : error),
);
rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
// People in conversations that are stuck would wait for ever.
process.exit(passed ? 0 : 1);
