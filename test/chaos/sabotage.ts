// Small breaks in the product, each of which a checker must catch. They are patched into a scratch bundle as it is built.
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { scratchFolder } from '../support/scratch.ts';
import type { CHECKERS } from './checkers/index.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export interface Sabotage {
  checker: keyof typeof CHECKERS;
  file: string;
  from: string;
  to: string;
  /** The faults that bring it out. */
  needs: RegExp;
}

const ANY_CHEAP = /duplicates|429/;

export const SABOTAGES: Record<string, Sabotage> = {
  'acknowledge-first': {
    checker: 'commit-then-acknowledge',
    file: 'gateway/intake/inbox.ts',
    from: 'if (!isDataError(err)) throw err;',
    to: "if (!isDataError(err)) return batch.map(() => ({ outcome: 'accepted' }));",
    needs: /database: (refuse|lose replies|cut)/,
  },
  'no-deduplication': {
    checker: 'commit-then-acknowledge',
    file: 'gateway/intake/store.ts',
    from: '{ key, conversationId, sender, ...defaults',
    to: "{ key: key.startsWith('telegram') ? key + Math.random() : key, conversationId, sender, ...defaults",
    needs: /duplicates/,
  },
  'no-recovery': {
    checker: 'database-is-truth',
    file: 'gateway/sessions/turns.ts',
    from: 'const cutOffAt = row.aliveAt;',
    to: "const cutOffAt = row.aliveAt; if (row.resumes) return failTurn(session, 'The turn was in memory.');",
    needs: /worker: kill|duplicates/,
  },
  'restart-interrupts': {
    checker: 'one-owner',
    file: 'worker/link/link.ts',
    from: 'attempts: liveAttempts(),',
    to: 'attempts: [],',
    needs: /link: cut|gateway: kill -9$/,
  },
  'rerun-unknown': {
    checker: 'no-effect-twice',
    file: 'worker/agent/call.ts',
    from: '?? reportUnknown(turn, started);',
    to: ';',
    needs: /worker: kill|duplicates/,
  },
  'anyone-decides': {
    checker: 'approvals-bind',
    file: 'gateway/approvals/decide.ts',
    from: 'if (objection) {',
    to: 'if (false) {',
    needs: ANY_CHEAP,
  },
  'deny-ignored': {
    checker: 'approvals-bind',
    file: 'worker/agent/call.ts',
    from: "if (decision?.choice === 'deny') {",
    to: 'if (false) {',
    needs: ANY_CHEAP,
  },
  'no-reconciling': {
    checker: 'answers-arrive',
    file: 'adapters/slack/sender.ts',
    from: 'if (arrived) return arrived.ts;',
    to: '',
    needs: /slack: send unanswered/,
  },
  'prompt-drifts': {
    checker: 'valid-transcript',
    file: 'worker/agent/reply.ts',
    from: '    system,\n',
    to: 'system: system + (turn.log.length % 7 || "."),\n',
    needs: ANY_CHEAP,
  },
  'no-masking': {
    checker: 'closed-by-default',
    file: 'base/redact.ts',
    from: 'if (!secret || secret.length < MIN_SECRET_LENGTH) return;',
    to: 'return;',
    needs: ANY_CHEAP,
  },
  'stop-ignored': {
    checker: 'control-first',
    file: 'gateway/commands/stop.ts',
    from: 'await stopTurn(session, sender);',
    to: "reply('Stopped by nobody.');",
    needs: ANY_CHEAP,
  },
};

export function sabotaged({ file, from, to }: Sabotage) {
  const pieces = readFileSync(join(ROOT, file), 'utf8').split(from);
  if (pieces.length !== 2) throw new Error(`${file} must hold “${from}” just once. Update test/chaos/sabotage.ts.`);
  return pieces.join(to);
}

/** A copy of the built product, which a build during the run cannot disturb. Returns its program. */
export async function stageProduct(sabotage?: Sabotage) {
  const folder = scratchFolder('product');
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const bin = join(folder, 'dist', 'patchbay.js');
  if (!sabotage) return bin;

  const patch = ({ path }) =>
    path === join(ROOT, sabotage.file) ? { contents: sabotaged(sabotage), loader: 'ts' } : null;
  await build({
    absWorkingDir: ROOT,
    entryPoints: { patchbay: 'cli/main.ts' },
    outdir: dirname(bin),
    bundle: true,
    splitting: true,
    external: [...Object.keys(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).dependencies), 'yaml'],
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    platform: 'node',
    format: 'esm',
    logLevel: 'error',
    plugins: [{ name: 'sabotage', setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, patch) }],
  });
  return bin;
}
