import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bash, steps } from '../fakes/model/index.ts';
import { serveOnLoopback } from '../support/loopback.ts';
import { hasProgram } from '../support/needs.ts';
import { anyProcessWith, uniqueSleep } from '../support/processes.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack, service;
let lastTask = 0;

const report = ({ messages }) => ({ text: messages.at(-1).text });
const reportAll = ({ messages }) => ({ text: messages.map(({ text }) => text).join('\n') });
const isForHost = ({ approval }) => approval?.markdown.includes('Let commands reach');

/** Allows commands until the turn ends or asks about a host. */
async function carryOn(pending) {
  const result = await pending;
  return result.approval && !isForHost(result) ? carryOn(stack.api.press(result, 'Allow')) : result;
}

function begin(...script) {
  const text = `task ${++lastTask};`;
  stack.model.on(text, steps(...script));
  return carryOn(stack.api.chat({ text }));
}
const press = (card, label) => carryOn(stack.api.press(card, label));
const again = ({ sessionId }) => carryOn(stack.api.chat({ sessionId, text: 'again' }));

describe.runIf(process.platform === 'linux' && hasProgram('bwrap') && hasProgram('curl'))('the sandbox', () => {
  beforeAll(async () => {
    service = await serveOnLoopback((_request, _body, response) => response.end('served'));
    stack = await startStack();
  });
  afterAll(async () => {
    await Promise.all([stack.close(), service.close()]);
    expect(stack.violations()).toEqual([]);
  });
  const get = () => bash(`curl -s --noproxy '' ${service.url}`);

  test.concurrent('a blocked host becomes a card, and Allow holds for the turn', async () => {
    const card = await begin(get(), get(), reportAll, get(), report);
    expect(card.approval.markdown).toContain(`Network(127.0.0.1:${service.port})`);
    expect(card.approval.markdown).toContain('private network');
    const allowed = await press(card, 'Allow');
    expect(allowed.answers).toEqual([expect.stringMatching(/not an allowed host.*so try again.*served$/s)]);
    expect(isForHost(await again(allowed))).toBe(true);
  });

  test.concurrent('a subagent’s worktree asks for a host too, and then reaches it', async () => {
    stack.model.on('fetch in a copy', steps(get(), get(), report));
    const card = await begin(
      { calls: [{ name: 'agent', input: { prompt: 'fetch in a copy', worktree: true } }] },
      ({ results }) => ({ text: results[0].text }),
    );
    expect((await press(card, 'Allow')).answers).toEqual([expect.stringMatching(/^served/)]);
  });

  test.concurrent('Always allow holds for the session', async () => {
    const first = await press(await begin(get(), report, bash(`curl -s ${service.url}`), report), 'Always allow');
    expect((await again(first)).answers).toEqual(['served']);
  });

  test.concurrent('Deny is told to the model, and not asked again in that turn', async () => {
    const fetching = bash('curl -s https://packages.invalid');
    const card = await begin(fetching, fetching, reportAll);
    expect(card.approval.markdown).toContain('Network(packages.invalid)');
    expect(card.approval.markdown).not.toContain('private network');
    expect((await press(card, 'Deny')).answers).toEqual([expect.stringContaining('denied access')]);
  });

  test.concurrent('the gateway and its token are out of reach, with no card', async () => {
    const looking = bash(`curl -s --noproxy '' ${stack.url}/healthz; ls ${stack.home}`);
    const { answers } = await begin(looking, reportAll);
    expect(answers[0]).toMatch(/not an allowed host.\ncaches\nmirrors\nworkspaces\n<notice>.*do not allow/);
  });

  test.concurrent('dontAsk refuses a host with no card', async () => {
    const fetching = bash('curl -s https://packages.invalid');
    const text = `task ${++lastTask};`;
    stack.model.on(text, steps(fetching, { text: 'Gave up.' }, fetching, report));
    const { sessionId } = await press(await stack.api.press(await stack.api.chat({ text }), 'Always allow'), 'Deny');
    await stack.api.chat({ sessionId, text: '/mode dontAsk' });
    expect((await again({ sessionId })).answers).toEqual([expect.stringContaining('the mode do not allow')]);
  });

  test('Patchbay dumps no core, and kill -9 ends a daemon', async () => {
    expect(readFileSync(`/proc/${stack.worker.child.pid}/limits`, 'utf8')).toMatch(/core file size +0 +0/);
    const sleep = uniqueSleep();
    const running = begin(bash(`setsid ${sleep.replace(' ', ' ""')} & wait`)).catch(() => {});
    await until(() => anyProcessWith(sleep));
    await stack.worker.kill();
    await until(() => !anyProcessWith(sleep) && !anyProcessWith(stack.home));
    await running;
  });
});
