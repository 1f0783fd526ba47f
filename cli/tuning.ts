import { setFlagsFromString } from 'node:v8';

/** Turns come seconds or hours apart, so V8 would take their code for cold: interpret it, and throw it away when idle. */
const KEEP_CODE_WARM = ['--always-sparkplug', '--no-flush-bytecode', '--no-lazy-feedback-allocation'];

/**
 * Optimising code that runs a few times a turn costs more than it ever saves. And of the collections by which V8 gives
 * memory back when idle, the first finds nearly all. Node 22 renamed both flags.
 */
const DO_LESS = process.version.startsWith('v20.')
  ? ['--interrupt-budget=1000000', '--memory-reducer-single-gc']
  : ['--invocation-count-for-turbofan=30000', '--memory-reducer-gc-count=1'];

/** Call it once the process is up, since start-up's code runs only once. */
export function tuneForTurns(): void {
  for (const flag of [...KEEP_CODE_WARM, ...DO_LESS]) setFlagsFromString(flag);
}
