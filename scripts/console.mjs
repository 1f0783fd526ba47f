// Builds the console with Vite. The result is kept until a file that went into it changes.
import { existsSync } from 'node:fs';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { hashOf } from './checkout.mjs';

const CACHE = 'node_modules/.cache/patchbay/console';
const RECORD = `${CACHE}.json`;
/** They reach the bundle through the stylesheet, so Vite does not list them among its modules. */
const STYLE_PACKAGES = ['tailwindcss', '@fontsource-variable/geist', '@fontsource-variable/geist-mono'];

const hashWith = (inputs) =>
  hashOf([
    'console',
    'scripts/console.mjs',
    'package-lock.json',
    ...inputs.filter((path) => path.startsWith('protocol/') && existsSync(path)),
  ]);

async function compress(folder) {
  for (const name of await readdir(folder)) {
    if (!/\.(js|css)$/.test(name)) continue;
    const path = join(folder, name);
    const content = await readFile(path);
    await writeFile(`${path}.br`, brotliCompressSync(content, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }));
    await writeFile(`${path}.gz`, gzipSync(content));
  }
}

async function runVite() {
  // Test runners set another value, which would give React's development build.
  process.env.NODE_ENV = 'production';
  const [{ build }, { default: react }, { default: tailwind }] = await Promise.all([
    import('vite'),
    import('@vitejs/plugin-react'),
    import('@tailwindcss/vite'),
  ]);
  let modules;
  // A module can shape the bundle without being in it, as one does whose constants are inlined.
  const listModules = {
    name: 'list-modules',
    buildEnd() {
      modules = [...this.getModuleIds()].filter((id) => !id.startsWith('\0'));
    },
  };
  await build({
    root: 'console',
    configFile: false,
    envDir: false,
    logLevel: 'warn',
    plugins: [react(), tailwind(), listModules],
    build: {
      outDir: resolve(CACHE),
      emptyOutDir: true,
      // The content security policy allows no data: URL.
      assetsInlineLimit: 0,
      modulePreload: { polyfill: false },
      reportCompressedSize: false,
      chunkSizeWarningLimit: 1000,
    },
  });
  await compress(join(CACHE, 'assets'));
  return [...modules.map((id) => relative('.', id)), ...STYLE_PACKAGES.map((name) => `node_modules/${name}/`)];
}

/** The folder that holds the built console, and the files that went into it. */
export async function buildConsole() {
  const last = existsSync(RECORD) && JSON.parse(await readFile(RECORD, 'utf8'));
  if (last && last.hash === hashWith(last.inputs) && existsSync(CACHE)) return { folder: CACHE, inputs: last.inputs };
  await rm(RECORD, { force: true });
  const inputs = await runVite();
  await writeFile(RECORD, JSON.stringify({ hash: hashWith(inputs), inputs }));
  return { folder: CACHE, inputs };
}
