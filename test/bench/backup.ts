// Times backup and restore, from PostgreSQL to the embedded database and back. A session has 50 events.
// npm run build && npx tsx test/bench/backup.ts [SESSIONS]
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { freePort } from '../support/loopback.ts';
import { startCluster } from '../support/postgres-cluster.ts';
import { seedHistory } from '../support/postgres-history.ts';
import { Program } from '../support/program.ts';
import { scratchFolder } from '../support/scratch.ts';

const sessions = Number(process.argv[2] ?? 10_000);
const cwd = scratchFolder('backup');
const port = await freePort();
const home = { PATCHBAY_HOME: join(cwd, 'home'), PATCHBAY_PORT: String(port) };

function peakMb({ child }: Program) {
  const status = readFileSync(`/proc/${child.pid}/status`, 'utf8');
  return Math.round(Number(status.match(/VmHWM:\s*(\d+)/)?.[1] ?? 0) / 1024);
}

async function time(what: string, args: string[], url?: string, meanwhile = async () => {}) {
  const program = new Program(args, { env: { ...home, PATCHBAY_DATABASE_URL: url }, cwd });
  const startedAt = performance.now();
  await program.start(/^/);
  let peak = 0;
  while (program.running) {
    peak = Math.max(peak, peakMb(program));
    await Promise.all([setTimeout(50), meanwhile()]);
  }
  assert.equal(program.child.exitCode, 0, program.output);
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  console.log(`${what}: ${seconds} s, peak ${peak} MB. ${program.output.match(/^(Saved|Restored).*/m)?.[0]}`);
}

const cluster = await startCluster();
const gateway = new Program(['gateway'], { env: home, cwd });
try {
  const source = await cluster.createDatabase();
  await seedHistory(source, { sessions });
  await time('Backup of PostgreSQL', ['backup', 'first.gz'], source);
  await time('Restore to the embedded database', ['restore', 'first.gz']);

  await gateway.start();
  const idleMb = peakMb(gateway);
  let pauseMs = 0;
  await time('Backup through the gateway', ['backup', 'second.gz'], undefined, async () => {
    const askedAt = performance.now();
    await (await fetch(`http://127.0.0.1:${port}/readyz`, { headers: { connection: 'close' } })).text();
    pauseMs = Math.max(pauseMs, performance.now() - askedAt);
  });
  console.log(`The gateway’s longest pause: ${Math.round(pauseMs)} ms. Peak ${peakMb(gateway)} MB, from ${idleMb} MB.`);
  await time('Restore to PostgreSQL', ['restore', 'second.gz'], await cluster.createDatabase());
} finally {
  await gateway.kill();
  await cluster.stop();
  rmSync(cwd, { recursive: true, force: true });
}
