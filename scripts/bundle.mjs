// Builds dist/: the bundle, the spawn helper, the console, the migrations, the skills, the embedded database's seed and
// the licence notices.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { create } from 'tar';
import { buildConsole } from './console.mjs';
import { noticesFor } from './notices.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies } = JSON.parse(await readFile('package.json', 'utf8'));

/** `initdb` takes seconds, so its result is kept for as long as PGlite's version stays. */
async function seed() {
  const path = `node_modules/.cache/patchbay/cluster-${dependencies['@electric-sql/pglite']}.tgz`;
  if (existsSync(path)) return path;
  const { PGlite } = await import('@electric-sql/pglite');
  await mkdir(dirname(path), { recursive: true });
  const cluster = await mkdtemp(path);
  await (await PGlite.create(cluster)).close();
  await create({ file: `${path}.new`, cwd: cluster, gzip: true, portable: true }, ['.']);
  await rm(cluster, { recursive: true });
  await rename(`${path}.new`, path);
  return path;
}

/** Code that would be parsed at every start and never run. */
const leaveOut = {
  name: 'leave-out',
  setup({ onLoad }) {
    // zod's messages in 50 languages.
    onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
    // grammY's own fetch, with its Unicode tables. It is given ours.
    onLoad({ filter: /node-fetch[\\/]lib[\\/]index\.m?js$/ }, () => ({ contents: 'export default fetch;' }));
  },
};

const shared = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  outdir: 'dist',
  logLevel: 'warning',
  metafile: true,
};

await rm('dist', { recursive: true, force: true });
const [pages, seedFile, ...bundles] = await Promise.all([
  buildConsole(),
  seed(),
  build({
    ...shared,
    entryPoints: { patchbay: 'cli/main.ts', converter: 'worker/tools/converter.ts' },
    splitting: true,
    plugins: [leaveOut],
    minifyWhitespace: true,
    minifySyntax: true,
    // Its build for Node is CommonJS, whose names a bundled `import()` cannot see.
    alias: { yaml: './node_modules/yaml/browser/index.js' },
    external: Object.keys(dependencies),
    // Bundled CommonJS packages still require Node's own modules.
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
  }),
  build({ ...shared, entryPoints: { 'spawn-helper': 'worker/process/helper.ts' } }),
]);
await cp('db/migrations', 'dist/migrations', { recursive: true });
await cp('skills', 'dist/skills', { recursive: true });
await cp(pages.folder, 'dist/console', { recursive: true });
await cp(seedFile, 'dist/seed.tgz');
await writeFile('dist/config.schema.json', execFileSync(process.execPath, ['dist/patchbay.js', 'schema']));
await writeFile(
  'dist/THIRD-PARTY-NOTICES.txt',
  noticesFor([...bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs)), ...pages.inputs]),
);
