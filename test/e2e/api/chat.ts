import { expect, test } from 'vitest';
import { bash, gate, steps } from '../../fakes/model/index.ts';
import { apiAt } from '../../support/api.ts';
import { until } from '../../support/until.ts';

export function chatTests(stack) {
  /** Reads a stream to its end, and calls `then` when an event of this type comes. */
  async function eventsOnce(response: Response, type: string, then: () => void) {
    let seen = '';
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      seen += chunk;
      if (seen.includes(`event: ${type}`)) then();
    }
    return stack.api.eventsOf(new Response(seen));
  }

  test('health needs no token', async () => {
    expect((await fetch(`${stack.url}/healthz`)).status).toBe(200);
    expect(await (await fetch(`${stack.url}/readyz`)).json()).toEqual({ status: 'ready' });
  });

  test('a worker is created, listed without its token, and revoked', async () => {
    const { id, token } = await stack.api.json('POST', 'workers', { name: 'laptop' });
    const listed = await stack.api.json('GET', 'workers');
    expect(listed.items).toMatchObject([
      { status: 'online', repos: ['app'] },
      { id, name: 'laptop', status: 'offline' },
    ]);
    expect(JSON.stringify(listed)).not.toContain(token);
    expect((await apiAt(stack.url, token).request('GET', 'workers')).status).toBe(401);

    await stack.api.json('DELETE', `workers/${id}`);
    expect((await stack.api.json('GET', 'workers')).items).toHaveLength(1);
    expect((await stack.api.request('DELETE', `workers/${id}`)).status).toBe(404);
  });

  test.each([
    ['workers', {}, 400, /name/],
    ['workers', { name: 'a\0b' }, 400, /one line/],
    ['chat', {}, 400, /either text or action/],
    ['chat', { text: 'hi', sessionId: 'ses_nothing' }, 404, /no session ses_nothing/],
    ['chat', { text: 'hi', repo: 'other' }, 400, /No worker has a repo named other. They have: app/],
    ['chat', { action: 'allow:ask_nothing' }, 409, /no longer know/],
    ['chat', { text: 'x'.repeat(3_000_000) }, 413, /over the limit/],
  ])('bad request %# to %s names its cause', async (path, body, status, message) => {
    const response = await stack.api.request('POST', path, body);
    expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringMatching(message)]);
  });

  test('a body that is not marked as JSON says so', async () => {
    const response = await stack.api.request('POST', 'chat', { text: 'hi' }, { 'content-type': 'text/plain' });
    expect([response.status, await response.text()]).toEqual([415, expect.stringContaining('application/json')]);
  });

  test('chat streams a preview before the answer, and goes on in the same session', async () => {
    const held = gate();
    stack.model.on('stream it', steps({ text: ['First, ', held.opened, 'second.'] }, { text: 'Again.' }));
    const response = await stack.api.request('POST', 'chat', { text: 'stream it' });
    const first = await eventsOnce(response, 'text', held.open);
    expect(first.events[1]).toMatchObject({ type: 'text', keep: 0, append: 'First, ' });
    expect(first).toMatchObject({ status: 'done', answers: ['First, second.'] });

    expect((await stack.api.chat({ text: 'more', sessionId: first.sessionId })).answers).toEqual(['Again.']);
  });

  test('thinking is streamed ahead of the answer, and kept in the transcript', async () => {
    const held = gate();
    stack.model.on('think first', () => ({ thinking: 'Let me see.', text: [held.opened, 'Seen.'] }));
    const { sessionId } = await stack.api.chat({ text: '/model anthropic/claude-sonnet-4-6' });
    const response = await stack.api.request('POST', 'chat', { text: 'think first', sessionId });
    const { events } = await eventsOnce(response, 'thinking', held.open);
    expect(events[1]).toMatchObject({ type: 'thinking', keep: 0, append: expect.stringMatching(/^Let me/) });
    const { items } = await stack.api.json('GET', `sessions/${sessionId}/transcript`);
    expect(items.find(({ type }) => type === 'thinking').text).toBe('Let me see.');
  });

  test('a stream is taken up again after its last event', async () => {
    const first = await stack.api.chat({ text: 'one' });
    await stack.api.chat({ text: 'two', sessionId: first.sessionId });
    const { eventId } = first.events.find(({ type }) => type === 'answer');
    const response = await stack.api.request('GET', `chat/${first.sessionId}`, undefined, { 'last-event-id': eventId });
    expect((await stack.api.eventsOf(response)).answers).toEqual(['Echo: two']);
  });

  test('a request that is repeated with its key acts once and gives the same answer', async () => {
    const send = () => stack.api.chat({ text: 'only once' }, { 'idempotency-key': 'k1' });
    const results = [...(await Promise.all([send(), send()])), await send()];
    expect(results.map(({ answers }) => answers)).toEqual(Array(3).fill(['Echo: only once']));
    expect(stack.model.requestsWith('only once')).toHaveLength(1);
  });

  test('a watcher that missed several turns gets each answer once', async () => {
    const { sessionId } = await stack.api.chat({ text: 'before' });
    const watch = async (headers) =>
      stack.api.eventsOf(await stack.api.request('GET', `chat/${sessionId}`, undefined, headers));
    const [{ eventId }] = (await watch({})).events;
    for (const text of ['missed', 'missed too']) await stack.api.chat({ text, sessionId });
    expect((await watch({ 'last-event-id': eventId })).answers).toEqual(['Echo: missed', 'Echo: missed too']);
  });

  test('a key that is used again loses no other message, and undoes no /new', async () => {
    const key = { 'idempotency-key': 'k3' };
    const { sessionId } = await stack.api.chat({ text: 'this' }, key);
    expect((await stack.api.chat({ text: 'that', sessionId }, key)).answers).toEqual(['Echo: that']);
    const fresh = await stack.api.chat({ text: '/new', sessionId }, key);
    expect(fresh.sessionId).not.toBe(sessionId);
    expect((await stack.api.chat({ text: '/new', sessionId }, key)).sessionId).toBe(fresh.sessionId);
  });

  test('an approval ends the stream, and pressing its button goes on', async () => {
    stack.model.on('touch it', steps(bash('touch made'), { text: 'Touched.' }));
    const asked = await stack.api.chat({ text: 'touch it' });
    expect(asked.status).toBe('waiting');
    expect(asked.approval.markdown).toContain('touch made');
    expect(stack.workspaceFile(asked.sessionId, 'made')).toBeUndefined();

    expect(await stack.api.press(asked, 'Allow')).toMatchObject({ status: 'done', answers: ['Touched.'] });
    expect(stack.workspaceFile(asked.sessionId, 'made')).toBe('');
    await expect(stack.api.press(asked, 'Deny')).rejects.toThrow(/409.*already decided/);
  });

  test('a client that hangs up does not stop the turn', async () => {
    const held = gate();
    stack.model.on('hang up', () => ({ text: [held.opened, 'Still here.'] }));
    const response = await stack.api.request('POST', 'chat', { text: 'hang up' }, { 'idempotency-key': 'k2' });
    await until(() => stack.model.requestsWith('hang up').length);
    await response.body.cancel();
    held.open();
    expect((await stack.api.chat({ text: 'hang up' }, { 'idempotency-key': 'k2' })).answers).toEqual(['Still here.']);
  });

  test('any text survives storage, and one over the limit is refused with a reason', async () => {
    const odd = await stack.api.chat({ text: "nul \0 quote ' half \ud83d emoji 😀" });
    expect(odd.answers).toEqual(["Echo: nul \0 quote ' half \ufffd emoji 😀"]);
    const long = await stack.api.chat({ text: 'x'.repeat(200_001) });
    expect(long.notices).toEqual([expect.stringContaining('over my limit of 200,000 characters')]);
  });
}
