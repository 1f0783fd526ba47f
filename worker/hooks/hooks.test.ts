import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Ask } from '../../protocol/ask.ts';
import { serveOnLoopback } from '../../test/support/loopback.ts';
import { beforeCall } from './calls.ts';
import { HOOK_SETTINGS, parseHooks } from './config.ts';
import { execute, pinScripts } from './execute.ts';
import { matches } from './find.ts';
import { verdictOf } from './verdict.ts';

test('sound hooks are kept beside faulty ones, and each fault has its path', () => {
  const { specs, faults } = parseHooks({
    pre_tool_use: [
      { matcher: 'Bash', hooks: [{ command: 'a' }, { type: 'prompt' }] },
      { matcher: '(', command: 'b' },
    ],
    Stop: { url: 'http://localhost/x', async: 'yes' },
    Notification: [],
  });
  expect(specs).toEqual([
    { event: 'PreToolUse', matcher: 'Bash', type: 'command', command: 'a' },
    { event: 'Stop', matcher: '', type: 'http', url: 'http://localhost/x', async: true },
  ]);
  expect(faults.map(({ path }) => path.join('.'))).toEqual([
    'pre_tool_use.0.hooks.1.type',
    'pre_tool_use.1.matcher',
    'Notification',
  ]);
});

test('a fault in the worker’s own hooks is refused, with its field', () => {
  expect(HOOK_SETTINGS.hooks.safeParse({ Stop: [{ comand: 'a' }] }).error.issues).toMatchObject([
    { message: 'Stop.0.command: expected a shell command' },
  ]);
});

test('no settings and no output throw', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const { specs, faults } = parseHooks({ Stop: [{ hooks: [value] }] });
      expect(specs.length + faults.length).toBeGreaterThan(0);
      expect(verdictOf('Stop', JSON.stringify({ hookSpecificOutput: value })).decision).toBeUndefined();
    }),
    { seed: 1 },
  );
});

test.each([
  ['PreToolUse', 'edit | Write', 'Write', true],
  ['PreToolUse', 'Write', 'TodoWrite', false],
  ['PreToolUse', 'mcp__github__.*', 'mcp__github__merge', true],
  ['FileChanged', '.env|.envrc', '.envrc', true],
  ['FileChanged', '.env', 'xenv', false],
  ['FileChanged', 'src/**/*.{ts,css}', 'src/ui/a.css', true],
  ['FileChanged', '\\.py$', 'a.py', true],
])('a %s matcher %j on %j gives %s', (event, matcher, name, expected) => {
  expect(matches({ event, matcher }, [name])).toBe(expected);
});

test.each([
  ['checking…\n{"decision": "block", "reason": "No."}', { decision: 'block', reason: 'No.' }],
  ['{"decision": "block", "hookSpecificOutput": {"permissionDecision": "allow"}}', { decision: 'block' }],
  ['{"decision": null}', {}],
  ['all good', {}],
  ['{"decision": block}', { failure: 'its output is not valid JSON' }],
])('the output %j means %j', (output, verdict) => {
  expect(verdictOf('PreToolUse', output)).toEqual(verdict);
});

test.each([
  ['"$CLAUDE_PROJECT_DIR/.claude/hooks/a.sh"', '"$PATCHBAY_SOURCE_DIR/.claude/hooks/a.sh"'],
  ['python3 ./.patchbay/hooks/a.py', 'python3 "$PATCHBAY_SOURCE_DIR"/.patchbay/hooks/a.py'],
  ['sh ".patchbay/hooks/a b.sh"', 'sh "$PATCHBAY_SOURCE_DIR/.patchbay/hooks/a b.sh"'],
  ['cd "$CLAUDE_PROJECT_DIR" && ~/.claude/hooks/a.sh', 'cd "$CLAUDE_PROJECT_DIR" && ~/.claude/hooks/a.sh'],
])('%s runs as %s', (command, pinned) => {
  expect(pinScripts(command)).toBe(pinned);
});

test('a permission rule in place of a matcher is named, since it would never match', () => {
  const faultsOf = (matcher) => parseHooks({ PreToolUse: { matcher, command: 'true' } }).faults;
  expect(faultsOf('Bash(git push:*)')).toEqual([
    { path: ['PreToolUse', 0, 'matcher'], message: expect.stringContaining('name alone') },
  ]);
  expect(['Web(Fetch|Search)', 'Edit(Cell)?'].flatMap(faultsOf)).toEqual([]);
});

test('an HTTP hook that never answers times out, also if memory is collected meanwhile', async () => {
  setFlagsFromString('--expose-gc');
  const silent = await serveOnLoopback(() => runInNewContext('gc')());
  onTestFinished(silent.close);
  const visit = { policy: {}, workspace: { mirror: { repo: {} } } };
  const hook = { event: 'Stop', type: 'http', url: silent.url, timeout: 0.3 };
  expect(await execute(visit, hook, {}, new AbortController().signal)).toEqual({ failure: 'it took over 0.3 s' });
});

test('a hook’s card for a very long input is cut to fit, and says so', async () => {
  const runner = { hooksFor: async () => [{}], run: async () => ({ decision: 'ask', reason: 'why '.repeat(1000) }) };
  const call = { id: 'call_1', name: 'bash', input: { command: 'a'.repeat(5_000_000) } };
  const { question } = await beforeCall(runner, { log: [], policy: {} }, call, { kind: 'shell', ...call.input });
  expect(Ask.safeParse({ kind: 'tool', callId: call.id, ...question }).error).toBeUndefined();
  expect(question.detail.text.length).toBeLessThan(1_000_000);
  expect(question.notes.at(-1)).toContain('too long to show whole');
});
