// Takes real agents through an edit, approvals, a stop and a restart. docs/external-agents.md says how to run it.
import assert from 'node:assert/strict';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { startFakeModel } from '../fakes/model/index.ts';
import { anyProcessWith, uniqueSleep } from '../support/processes.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { startRelay } from './relay.ts';

assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this in a network namespace that has only loopback');

/** How each agent's model would call its tools. */
const TOOLS = {
  claude: {
    write: (file_path, content) => ({ name: 'Write', input: { file_path, content } }),
    run: (command) => ({ name: 'Bash', input: { command } }),
  },
  opencode: {
    write: (filePath, content) => ({ name: 'write', input: { filePath, content } }),
    run: (command) => ({ name: 'bash', input: { command, description: 'Run it' } }),
  },
  codex: {
    write: (path, content) => ({
      name: 'exec_command',
      input: { cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${content}*** End Patch\nEOF` },
    }),
    run: (cmd) => ({
      name: 'exec_command',
      input: { cmd, sandbox_permissions: 'require_escalated', justification: 'It writes' },
    }),
  },
};

/** The call that the model makes whenever a person has had the last word. */
let nextCall: object | undefined;
const model = await startFakeModel(({ messages, body }) => {
  const isChore = body.max_tokens && !body.tools?.length;
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const [result, ...more] = messages.slice(lastReply + 1);
  const told = more.some(({ text }) => text.includes('same call again')) || result?.role !== 'tool';
  if (nextCall && !isChore && (told || more.some(({ text }) => text.includes('Please')))) return { calls: [nextCall] };
  return { text: `Replies so far: ${messages.filter(({ role }) => role === 'assistant').length}.` };
});
const relay = await startRelay(model.url);
const stack = await startStack({ env: { ANTHROPIC_BASE_URL: relay.url, OPENAI_BASE_URL: `${relay.url}/v1` } });

async function tryOut(name: string) {
  const { write, run } = TOOLS[name];
  const { sessionId } = await stack.api.chat({ text: `/model acp/${name}` });
  const fileOf = (path) => stack.workspaceFile(sessionId, path);
  async function show(step: string, pending) {
    const result = await pending;
    const { answers, notices, errors, approval } = result;
    console.log(`${name}, ${step}:`, JSON.stringify({ answers, notices, errors, card: approval?.markdown }));
    assert.deepEqual(errors, []);
    return result;
  }
  function ask(step: string, call?: object) {
    nextCall = call;
    return show(step, stack.api.chat({ sessionId, text: `Please do this: ${step}` }));
  }
  const press = (card, label) => show(label, stack.api.press(card, label));

  await ask('edit', write(join(stack.home, 'workspaces', sessionId, 'repo', 'note.txt'), 'hello\n'));
  assert.equal(fileOf('note.txt'), 'hello\n');

  const card = await ask('approval', run('echo x >> count'));
  assert.equal(fileOf('count'), undefined);
  assert.equal((await press(card, 'Allow')).answers.length, 1);
  assert.equal(fileOf('count'), 'x\n');
  assert.equal((await press(await ask('denial', run('touch denied')), 'Deny')).answers.length, 1);
  assert.equal(fileOf('denied'), undefined);

  const sleep = uniqueSleep();
  const running = press(await ask('stop', run(`touch began; ${sleep.replace(' ', ' ""')}`)), 'Allow');
  await until(() => anyProcessWith(sleep));
  await stack.api.chat({ sessionId, text: '/stop' });
  await running;
  await until(() => !anyProcessWith(sleep));

  const waiting = await ask('resume', run('echo y >> count'));
  await stack.worker.kill();
  await stack.worker.start();
  const { notices } = await press(waiting, 'Allow');
  assert.deepEqual(notices, []);
  assert.equal(fileOf('count'), 'x\ny\n');
  assert.match(model.requests.at(-1).said.join(), /this: edit/);
  await show('trace', stack.api.chat({ sessionId, text: '/trace' }));
  await show('cost', stack.api.chat({ sessionId, text: '/cost' }));
}

for (const name of process.argv.slice(2)) {
  await tryOut(name).then(
    () => console.log(`${name} passed`),
    (error) => {
      process.exitCode = 1;
      console.log(`${name} failed: ${error.stack}\nThe model last heard:`, model.requests.at(-1)?.messages.slice(-2));
    },
  );
}
console.log('The fake refused:', [...new Set(model.violations)]);
await Promise.all([stack.close(), relay.close(), model.close()]);
