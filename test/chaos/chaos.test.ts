import { expect, test } from 'vitest';
import { hasPostgres } from '../support/postgres.ts';
import { runSuite } from './suite.ts';

const SEED = Number(process.env.SEED ?? 1);
const FAULTS = 50;

test.runIf(hasPostgres)(
  `every promise holds through ${FAULTS} faults (SEED=${SEED})`,
  { tags: ['slow'], timeout: 600_000 },
  async () => {
    const { violations, report, story = '' } = await runSuite({ seed: SEED, faults: FAULTS });
    expect(violations, `${story}\n${report}`).toEqual([]);
  },
);
