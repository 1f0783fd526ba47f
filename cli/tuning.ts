import { setFlagsFromString } from 'node:v8';

/** Turns come seconds or hours apart, so V8 would take their code for cold: interpret it, and throw it away when idle. */
const KEEP_CODE_WARM = ['--always-sparkplug', '--no-flush-bytecode', '--no-lazy-feedback-allocation'];

/** Optimising code that runs a few times a turn costs more than it ever saves. Node 22 renamed the flag. */
const OPTIMISE_LATE = process.version.startsWith('v20.')
  ? '--interrupt-budget=1000000'
  : '--invocation-count-for-turbofan=30000';

/** Call it once the process is up, since start-up's code runs only once. */
export function tuneForTurns(): void {
  for (const flag of [...KEEP_CODE_WARM, OPTIMISE_LATE]) setFlagsFromString(flag);
}
