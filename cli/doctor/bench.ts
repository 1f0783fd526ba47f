import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Spawner } from '../../worker/process/spawner.ts';
import type { Verdict } from './check.ts';

export interface Bench {
  spawner: Spawner;
  scratch: string;
}

/** Programs run as the worker would run them: with no terminal to ask for a password on. */
export async function atBench(look: (bench: Bench) => Promise<Verdict>): Promise<Verdict> {
  const bench = { spawner: new Spawner(), scratch: await mkdtemp(join(tmpdir(), 'patchbay-check-')) };
  const clear = () => {
    process.off('exit', clear);
    bench.spawner.close();
    rmSync(bench.scratch, { recursive: true, force: true });
  };
  // Nobody waits for a check that has run out of time.
  process.setMaxListeners(0).on('exit', clear);
  return look(bench).finally(clear);
}
