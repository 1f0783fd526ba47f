import { availableParallelism } from 'node:os';
import { configDefaults, defineConfig } from 'vitest/config';

/** These open databases in their own process. It then grows so large that each program it starts takes 0.1 s to fork. */
const HEAVY = ['{db,gateway}/**/*.test.ts'];

const EVERY_FILE = {
  tags: [{ name: 'slow', description: 'Left out of npm test, and run by npm run test:slow.' }],
  // Loading the same modules afresh for each file would take a fifth of the run.
  isolate: false,
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

export default defineConfig({
  test: {
    ...EVERY_FILE,
    globalSetup: 'test/support/global-setup.ts',
    // Tests mostly wait for other processes, so there are more workers than cores.
    maxWorkers: availableParallelism() + 2,
    projects: [
      { test: { ...EVERY_FILE, name: 'heavy', include: HEAVY } },
      {
        test: {
          ...EVERY_FILE,
          name: 'light',
          include: ['**/*.test.ts'],
          exclude: [...configDefaults.exclude, ...HEAVY],
        },
      },
    ],
  },
});
