// Starts PGlite so that it is small and its commits are durable. The caller holds the folder's lock.
import { closeSync, existsSync, fdatasyncSync, openSync } from 'node:fs';
import { mkdir, open, readdir, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { type Extension, PGlite } from '@electric-sql/pglite';
import { messageOf, UserError } from '../../base/log.ts';

const SETTINGS = [
  'shared_buffers=8MB',
  'fsync=on',
  'wal_sync_method=fsync',
  'max_wal_size=64MB',
  'min_wal_size=32MB',
  // ANALYZE blocks the whole process, so it takes a small sample.
  'default_statistics_target=10',
];

/** V8's optimising compiler would spend hundreds of megabytes on PostgreSQL's code. */
const BASELINE_COMPILER_ONLY = ['--liftoff-only', '--no-wasm-tier-up', '--no-wasm-dynamic-tiering'];
/** Most of that code never runs, and need not even be checked. */
const ON_FIRST_USE = '--wasm-lazy-validation';

interface NodeFileSystem {
  NODEFS: {
    realPath(node: unknown): string;
    stream_ops: { fsync?: (stream: { nfd?: number; node: unknown }) => number };
  };
}

async function flush(path: string): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}

function installFsync(module: unknown): void {
  const { NODEFS } = module as NodeFileSystem;
  NODEFS.stream_ops.fsync = ({ nfd, node }) => {
    // Folders are not kept open.
    const file = nfd ?? openSync(NODEFS.realPath(node), 'r');
    try {
      // As PostgreSQL does on Linux: a file's size is flushed with its data, and its times do not matter.
      fdatasyncSync(file);
    } finally {
      if (nfd === undefined) closeSync(file);
    }
    return 0;
  };
}

/** PGlite's file system ignores fsync unless it is given one. Crash recovery needs it too, so it goes in first. */
const durability: Extension = {
  name: 'durability',
  setup: async (_pg, options) => ({ emscriptenOpts: { ...options, preRun: [...options.preRun, installFsync] } }),
};

/** Unpacks an empty cluster, made at build time: that is several times quicker than `initdb`. */
async function plantSeed(folder: string, dataDir: string, marker: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(marker, '');
  await flush(folder);
  await rm(dataDir, { recursive: true, force: true });
  await mkdir(dataDir, { mode: 0o700 });
  const { extract } = await import('tar');
  const file = createRequire(import.meta.url).resolve('#dist/seed.tgz');
  // Small reads, since a few bytes of the empty write-ahead log unpack to megabytes.
  extract({ file, cwd: dataDir, sync: true, strict: true, preserveOwner: false, maxReadSize: 16 * 1024 });
  const paths = (await readdir(folder, { recursive: true })).map((path) => join(folder, path));
  while (paths.length > 0) await Promise.all(paths.splice(0, 64).map(flush));
  await rm(marker);
  await Promise.all([folder, dirname(folder)].map(flush));
}

export async function bootPglite(folder: string): Promise<PGlite> {
  for (const flag of [...BASELINE_COMPILER_ONLY, ON_FIRST_USE]) setFlagsFromString(flag);
  const dataDir = join(folder, 'postgres');
  // Only this marker ever licenses deleting the data: it shows that a first boot was cut short.
  const marker = join(folder, 'unfinished');
  try {
    if (existsSync(marker) || !existsSync(dataDir)) await plantSeed(folder, dataDir, marker);
    // PGlite would take the folder for an empty one, and write a new cluster over it.
    if (!existsSync(join(dataDir, 'PG_VERSION'))) throw new Error('its file PG_VERSION is missing');
    return await PGlite.create(dataDir, {
      startParams: [...PGlite.defaultStartParams, ...SETTINGS.flatMap((setting) => ['-c', setting])],
      extensions: { durability },
    });
  } catch (error) {
    throw new UserError(
      `Cannot open the database in ${folder}: ${messageOf(error)}. Check that the disk has room. ` +
        'If the folder is damaged, restore it from a backup, or move it away to start empty.',
    );
  }
}
