import { availableParallelism } from 'node:os';
import { configDefaults, defineConfig } from 'vitest/config';

/** These open databases in their own process. It then grows so large that each program it starts takes 0.1 s to fork. */
const HEAVY = ['{db,gateway}/**/*.test.ts'];

export default defineConfig({
  test: {
    tags: [{ name: 'slow', description: 'Left out of npm test, and run by npm run test:slow.' }],
    globalSetup: 'test/support/global-setup.ts',
    // Tests mostly wait for other processes, so there are more workers than cores.
    maxWorkers: availableParallelism() + 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      { name: 'databases', include: HEAVY },
      { name: 'rest', include: ['**/*.test.ts'], exclude: [...configDefaults.exclude, ...HEAVY] },
      // Loading the same modules afresh for each file would take a fifth of the run.
    ].map((project) => ({ extends: true, test: { ...project, isolate: false, globalSetup: [] } })),
  },
});
