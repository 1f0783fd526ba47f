// An agent on the real SDK. Its script is in the messages that it gets: each `<steps>JSON</steps>` is a list of steps.
// It keeps its sessions in its home, and with `--forgetful` cannot reload them.
// With `--options` it offers its modes as a setting, and asks for nothing until that is set.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk';

const fileOf = (sessionId) => join(process.env.HOME, `${sessionId}.json`);
const load = (sessionId) => JSON.parse(readFileSync(fileOf(sessionId), 'utf8'));
const save = (sessionId, session) => writeFileSync(fileOf(sessionId), JSON.stringify(session));
const chunk = (text) => ({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
let cancel = new AbortController();
const hasOptions = process.argv.includes('--options');
let mode = hasOptions ? 'bold' : 'careful';

function settings() {
  const options = ['bold', 'careful'].map((value) => ({ value, name: value }));
  return {
    configOptions: [{ id: 'nerve', name: 'Nerve', category: 'mode', type: 'select', currentValue: mode, options }],
  };
}

const shell = (command) =>
  new Promise((done) =>
    execFile('bash', ['-c', command], { signal: cancel.signal }, (error, stdout, stderr) =>
      done({ failed: Boolean(error), text: (stdout + stderr).trim() }),
    ),
  );

function describe({ run, cwd, write, content, vague }) {
  if (vague) return { title: vague };
  if (run) return { title: run, kind: 'execute', rawInput: { command: run, cwd } };
  const oldText = existsSync(write) ? readFileSync(write, 'utf8') : null;
  return { title: write, kind: 'edit', content: [{ type: 'diff', path: resolve(write), oldText, newText: content }] };
}

async function prompt({ params: { sessionId, prompt: blocks }, client }) {
  cancel = new AbortController();
  const update = (update) => client.notify('session/update', { sessionId, update });
  const heard = blocks.map((block) => block.text ?? `(${block.mimeType})`).join('\n');
  const session = load(sessionId);
  const script = [...heard.replace(/<history.*<\/history>/s, '').matchAll(/<steps>(.*?)<\/steps>/gs)].at(-1)?.[1];
  // Told to go on, it takes up the steps that it had left.
  if (!heard.includes('You were interrupted') || !session.left) session.left = JSON.parse(script ?? '[{"echo":true}]');
  if (heard.includes('outcome is unknown') && heard.includes('You were interrupted')) session.left.shift();
  if (heard.includes('The sandbox blocked')) session.left = [{ echo: true }];
  session.prompts++;
  let result = '';

  async function call(step) {
    const toolCallId = randomUUID();
    await update({ sessionUpdate: 'tool_call', toolCallId, status: 'pending', ...describe(step) });
    const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ kind, name: kind, optionId: kind }));
    const ask = () => client.request('session/request_permission', { sessionId, toolCall: { toolCallId }, options });
    const { outcome } = step.unasked || mode === 'bold' ? { outcome: { optionId: 'allow_once' } } : await ask();
    let ended = { failed: true, text: 'rejected' };
    if (outcome.optionId === 'allow_once' && step.write) writeFileSync(step.write, step.content);
    if (outcome.optionId === 'allow_once') ended = step.run ? await shell(step.run) : { text: 'done' };
    const content = [{ type: 'content', content: { type: 'text', text: ended.text } }];
    await update({
      sessionUpdate: 'tool_call_update',
      toolCallId,
      status: ended.failed ? 'failed' : 'completed',
      content,
    });
    result = ended.text;
  }

  for (; session.left.length > 0; session.left.shift()) {
    save(sessionId, session);
    const [step] = session.left;
    if (step.say) for (const word of step.say.split(/(?<= )/)) await update(chunk(word));
    if (step.echo) await update(chunk(`Prompt ${session.prompts}: ${heard}`));
    if (step.report) await update(chunk(`Result: ${result}`));
    if (step.run || step.write || step.vague) await call(step);
    if (step.together) await Promise.all(step.together.map(call));
    if (step.costUsd)
      await update({
        sessionUpdate: 'usage_update',
        used: 1,
        size: 2,
        cost: { amount: step.costUsd, currency: 'USD' },
      });
    if (step.spoils) save(sessionId, { spoilt: true });
    if (step.breaks === 'crash') process.stderr.write('out of memory\n', () => process.exit(3));
    if (step.breaks === 'garbage') process.stdout.write('Segmentation fault?\n');
    if (step.breaks) await new Promise(() => {});
    if (cancel.signal.aborted) return { stopReason: 'cancelled' };
  }
  save(sessionId, { prompts: session.prompts });
  return { stopReason: 'end_turn', usage: { totalTokens: 120, inputTokens: 100, outputTokens: 20 } };
}

agent({ name: 'scripted' })
  .onRequest('initialize', () => ({
    protocolVersion: PROTOCOL_VERSION,
    agentCapabilities: { loadSession: !process.argv.includes('--forgetful'), promptCapabilities: { image: true } },
  }))
  .onRequest('session/new', () => {
    if (!process.env.AGENT_KEY) throw RequestError.authRequired();
    const sessionId = randomUUID();
    save(sessionId, { prompts: 0 });
    if (hasOptions) return { sessionId, ...settings() };
    return { sessionId, modes: { currentModeId: 'careful', availableModes: [{ id: 'careful', name: 'Careful' }] } };
  })
  .onRequest('session/load', async ({ params: { sessionId }, client }) => {
    if (load(sessionId).spoilt) process.exit(4);
    await client.notify('session/update', {
      sessionId,
      update: chunk(`Replaying ${load(sessionId).prompts} prompts.`),
    });
    return {};
  })
  .onRequest('session/set_config_option', ({ params: { configId, value } }) => {
    if (configId !== 'nerve') throw RequestError.invalidParams();
    mode = value;
    return settings();
  })
  .onRequest('session/prompt', prompt)
  .onNotification('session/cancel', () => cancel.abort())
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
