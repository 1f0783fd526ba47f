// Each way of getting Patchbay, from a copy of this checkout, so that the dist/ which other tests use is left alone.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { bash, steps } from '../fakes/model/index.ts';
import { git, makeRepo, scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { checkoutFiles, ROOT } from './checkout.ts';

const run = promisify(execFile);

/** npm's own settings stay. What `npm test` added, and any real keys, go. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(PATCHBAY|SLACK|TELEGRAM|ANTHROPIC|OPENAI)_|^npm_(?!config)|^NODE_ENV$/.test(name),
    ),
  ),
  PATH: process.env.PATH.replace(/^.*node-gyp-bin:/, ''),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_loglevel: 'notice',
};
const npm = (cwd, ...args) => run('npm', args, { cwd, env });

let origin;
beforeAll(() => {
  origin = makeRepo(Object.fromEntries(checkoutFiles().map((path) => [path, readFileSync(join(ROOT, path))])));
});

async function expectMainJob(bin) {
  expect((await run(bin, ['--version'], { env })).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
  const stack = await startStack({ bin });
  try {
    stack.model.on(
      'count',
      steps(bash('echo ran >> runs; wc -l < runs'), ({ results }) => ({ text: `Runs: ${results[0].text}` })),
    );
    const asked = await stack.api.chat({ text: 'count' });
    expect(stack.workspaceFile(asked.sessionId, 'runs')).toBeUndefined();
    expect((await stack.api.press(asked, 'Allow')).answers).toEqual([expect.stringMatching(/^Runs: \s*1/)]);
  } finally {
    await stack.close();
  }
}

describe.concurrent('getting Patchbay', { tags: ['slow'], timeout: 400_000 }, () => {
  test('a fresh clone runs with npm start alone, and packs into a tarball that does the main job', async () => {
    const clone = scratchFolder('clone');
    git(clone, 'clone', '-q', origin, '.');
    const cwd = makeRepo({ 'README.md': '' }, 'my-project');
    const settings = { PATCHBAY_HOME: scratchFolder('home'), PATCHBAY_PORT: '0' };
    const start = spawn('npm', ['--prefix', clone, 'start'], { cwd, env: { ...env, ...settings } });
    const closed = once(start, 'close');
    let output = '';
    for (const stream of [start.stdout, start.stderr]) stream.on('data', (data) => (output += data));
    try {
      await until(() => output.includes('ANTHROPIC_API_KEY') || start.exitCode !== null, 'npm start', 300_000);
      expect(output).toContain('The worker has my-project');
      const [, hint] = output.match(/another terminal: (.*)/);
      expect((await run('sh', ['-c', `${hint} -p /help </dev/null`], { env })).stdout).toContain('/stop');
    } finally {
      start.kill('SIGTERM');
    }
    expect(await closed).toEqual([0, null]);

    const builtAt = () => statSync(join(clone, 'dist/patchbay.js')).mtimeMs;
    const first = builtAt();
    const again = await npm(clone, 'start', '--silent', '--', 'chat', '--help');
    expect([again.stdout, again.stderr, builtAt()]).toEqual([expect.stringContaining('--session'), '', first]);

    appendFileSync(join(clone, 'cli/main.ts'), '// Changed.\n');
    const tarball = (await npm(clone, 'pack', '--silent')).stdout.trim();
    expect(builtAt()).toBeGreaterThan(first);
    expect(git(clone, 'status', '--porcelain')).toBe('M cli/main.ts');
    const prefix = scratchFolder('prefix');
    await npm(prefix, 'install', '--global', '--prefix', prefix, join(clone, tarball));
    await expectMainJob(join(prefix, 'bin/patchbay'));
    expect(Number.parseInt((await run('du', ['-sm', prefix])).stdout, 10)).toBeLessThan(200);
    const notices = readFileSync(join(prefix, 'lib/node_modules/patchbay/dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
    expect(notices).toMatch(/^hono [\d.]+ \(MIT\)\n\nMIT License/m);
  });

  test('installed from git, it does the main job', async () => {
    const project = makeRepo({ 'package.json': '{}' });
    await npm(project, 'install', `git+file://${origin}`);
    await expectMainJob(join(project, 'node_modules/.bin/patchbay'));
  });

  test('a global install from git, which npm would botch, fails with the line that works and leaves no link', async () => {
    const prefix = scratchFolder('prefix');
    await expect(npm(prefix, 'install', '--global', '--prefix', prefix, `git+file://${origin}`)).rejects.toThrow(
      `npm install -g --install-links git+file://${origin}`,
    );
    expect(readdirSync(prefix, { recursive: true }).filter((path) => path.endsWith('patchbay'))).toEqual([]);
  });
});
