// Brings a checkout's node_modules/ and dist/ up to date. It runs before anything is installed, so it uses only Node.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
const STAMP = join(ROOT, 'dist', '.source-hash');

const readJson = (path) => JSON.parse(readFileSync(join(ROOT, path), 'utf8'));

/** Silent unless it fails. Nothing goes to stdout, which belongs to the command that the user asked for. */
function run(doing, command, args) {
  console.error(`${doing}…`);
  const { status, error, stdout, stderr } = spawnSync(command, args, { cwd: ROOT, encoding: 'utf8' });
  if (status === 0) return;
  console.error(`${doing} failed:\n${error?.message ?? stdout + stderr}`);
  process.exit(1);
}

/** Goes by npm's own record, so that an install made by hand counts too. */
function isInstalled() {
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(join(ROOT, record))) return false;
  const installed = readJson(record).packages;
  return Object.entries(readJson('package-lock.json').packages).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  );
}

/** Of the names and contents of these files and folders, without their tests. */
export function hashOf(paths) {
  const hash = createHash('sha256');
  const add = (path) => {
    if (statSync(path).isDirectory()) for (const name of readdirSync(path).sort()) add(join(path, name));
    else if (!path.endsWith('.test.ts')) hash.update(`${path.slice(ROOT.length)}\0`).update(readFileSync(path));
  };
  for (const path of paths) add(join(ROOT, path));
  return hash.digest('hex');
}

export function bringUpToDate({ force = false } = {}) {
  if (!isInstalled()) {
    // The npm that runs this script hands down its own flags, such as --global and --dry-run.
    const here = ['--prefix', ROOT, '--global=false', '--location=project', '--dry-run=false', '--include=dev'];
    const quick = ['--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
    run('Installing dependencies', 'npm', ['ci', ...here, ...quick]);
  }
  const hash = hashOf([...readJson('tsconfig.json').include, 'scripts', 'skills', 'package.json', 'package-lock.json']);
  if (!force && existsSync(STAMP) && readFileSync(STAMP, 'utf8') === hash) return;
  run('Building Patchbay', process.execPath, ['scripts/bundle.mjs']);
  writeFileSync(STAMP, hash);
}
