// Runs one hook's command, or sends its request.
import { join } from 'node:path';
import { deadline, MINUTE_MS, SECOND_MS } from '../../base/clock.ts';
import { readAtMost } from '../../base/http.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Visit } from '../engine.ts';
import { whyFetchFailed } from '../tools/web/http.ts';
import type { Hook } from './find.ts';
import { blocked, type Verdict, verdictOf } from './verdict.ts';

const MAX_OUTPUT_BYTES = 1024 * 1024;
const BLOCKING_EXIT_CODE = 2;
const TOO_LONG = { failure: 'its output is over 1 MB' };

type Of<Type extends Hook['type']> = Extract<Hook, { type: Type }>;

const timeoutMsOf = ({ timeout, event }: Hook) =>
  timeout ? Math.ceil(timeout * SECOND_MS) : (event === 'Setup' ? 10 : 1) * MINUTE_MS;
const timedOut = (hook: Hook) => ({ failure: `it took over ${timeoutMsOf(hook) / SECOND_MS} s` });

/** Throws only if the signal aborts. */
export async function execute(visit: Visit, hook: Hook, payload: object, signal: AbortSignal): Promise<Verdict> {
  const input = { session_id: visit.sessionId, hook_event_name: hook.event, permission_mode: visit.policy.mode };
  const full = { ...input, repo: visit.workspace.mirror.repo.name, user: visit.policy.principal, ...payload };
  const verdict = await (hook.type === 'http' ? post(hook, full, signal) : runCommand(visit, hook, full, signal)).catch(
    (error): Verdict => ({ failure: shorten(whyFetchFailed(error), 300) }),
  );
  signal.throwIfAborted();
  return verdict;
}

const HOOKS_FOLDER = /(?=\.(?:patchbay|claude)\/hooks\/)/.source;
const BY_VARIABLE = new RegExp(String.raw`(?<=\$\{?)(?:CLAUDE|PATCHBAY)_PROJECT_DIR(?=\}?"?/${HOOKS_FOLDER})`, 'g');
const BY_RELATIVE_PATH = new RegExp(String.raw`(^|[\s;&|("])(?:\./)?${HOOKS_FOLDER}`, 'g');

/** The agent can edit the workspace's copy of a script, so a repo's hooks folder means the committed one. */
export const pinScripts = (command: string) =>
  command
    .replace(BY_VARIABLE, 'PATCHBAY_SOURCE_DIR')
    .replace(
      BY_RELATIVE_PATH,
      (_, lead) => `${lead}${lead === '"' ? '$PATCHBAY_SOURCE_DIR' : '"$PATCHBAY_SOURCE_DIR"'}/`,
    );

async function runCommand(visit: Visit, hook: Of<'command'>, payload: object, signal: AbortSignal): Promise<Verdict> {
  const command = hook.inRepo ? pinScripts(hook.command) : hook.command;
  const cwd = await visit.workspace.root();
  // A copy of a whole repo is made only for a hook that names it.
  const folder = !hook.inRepo || /_(SOURCE|SKILL)_DIR/.test(command) ? await hook.folder() : undefined;
  const folders = {
    PROJECT_DIR: cwd,
    SOURCE_DIR: folder,
    PLUGIN_ROOT: folder,
    SKILL_DIR: folder && join(folder, hook.skillFolder ?? ''),
  };
  const env = Object.fromEntries(
    Object.entries(folders).flatMap(([name, path]) => ['PATCHBAY', 'CLAUDE'].map((by) => [`${by}_${name}`, path])),
  );
  const { code, cutShort, stdout, stderr, truncated } = await visit.workspace.run(
    {
      file: 'bash',
      args: ['-c', '--', command],
      env,
      input: `${JSON.stringify({ cwd, ...payload })}\n`,
      timeoutMs: timeoutMsOf(hook),
      maxBytes: MAX_OUTPUT_BYTES,
    },
    { signal, readable: folder ? [folder] : [] },
  );
  if (cutShort) return timedOut(hook);
  if (code === BLOCKING_EXIT_CODE) return blocked(stderr.trim() || stdout);
  if (code === 0) return truncated && stdout.trimStart().startsWith('{') ? TOO_LONG : verdictOf(hook.event, stdout);
  const lastLine = shorten((stderr.trim() || stdout.trim()).split('\n').at(-1) ?? '', 300);
  return { failure: `${code === null ? 'a signal ended it' : `exit code ${code}`}${lastLine && `: ${lastLine}`}` };
}

async function post(hook: Of<'http'>, payload: object, stop: AbortSignal): Promise<Verdict> {
  const headers = new Headers(hook.headers);
  headers.set('content-type', 'application/json');
  const signal = deadline(timeoutMsOf(hook), stop);
  const request = { method: 'POST', headers, body: JSON.stringify(payload), redirect: 'manual', signal } as const;
  try {
    const response = await fetch(hook.url, request);
    const body = await readAtMost(response.body, MAX_OUTPUT_BYTES);
    if (!body) return TOO_LONG;
    if (!response.ok) return { failure: `it answered with status ${response.status}` };
    return verdictOf(hook.event, body.toString());
  } catch (error) {
    if (signal.aborted) return timedOut(hook);
    throw error;
  }
}
