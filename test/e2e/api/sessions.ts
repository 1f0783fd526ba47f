import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TraceStep, TranscriptItem } from '../../../protocol/api/transcript.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { bash, gate, steps } from '../../fakes/model/index.ts';
import { ADMIN_TOKEN, apiAt } from '../../support/api.ts';
import { until } from '../../support/until.ts';

export const FILES = { 'README.md': '# App\n', 'date.js': 'one\ntwo\nthree\n' };
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);

export const call = (name: string, input: object) => ({ calls: [{ name, input }] });

export const upload = (stack, sessionId: string, name: string, body: Buffer | string, type = 'text/plain') =>
  fetch(`${stack.url}/api/v1/sessions/${sessionId}/files?name=${encodeURIComponent(name)}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': type },
    body,
  });

export function sessionTests(stack) {
  /** A token of its own, so that it lists only what its test made. */
  async function newClient() {
    return apiAt(stack.url, (await stack.api.json('POST', 'tokens', { name: 'script', scope: 'chat' })).token);
  }
  const titlesOf = async (api, query = '') =>
    (await api.pages(`sessions?limit=2&${query}`)).flat().map(({ title }) => title);

  test('sessions are listed newest first, and can be pinned, renamed, archived, filtered and searched', async () => {
    const api = await newClient();
    const ids = [];
    for (const text of ['zebra crossing', 'zebra café', 'plain horse', 'zebra stripes'])
      ids.push((await api.chat({ text })).sessionId);
    expect(await titlesOf(api)).toEqual(['zebra stripes', 'plain horse', 'zebra café', 'zebra crossing']);

    for (const id of ids.slice(0, 3)) await api.json('PATCH', `sessions/${id}`, { pinned: true });
    expect(await titlesOf(api)).toEqual(['plain horse', 'zebra café', 'zebra crossing', 'zebra stripes']);
    expect(await api.json('PATCH', `sessions/${ids[2]}`, { title: 'Okapi', archived: true })).toMatchObject({
      ...{ title: 'Okapi', archived: true, pinned: true, repo: 'app', status: 'done', turns: 1, platform: 'api' },
      owner: { name: 'script' },
    });
    expect(await titlesOf(api, 'archived=true')).toEqual(['Okapi']);
    expect(await titlesOf(api, 'archived=any&repo=app&status=done&platform=api')).toHaveLength(4);
    for (const filter of ['repo=other', 'status=failed', 'platform=slack', 'owner=api:admin', 'q=okapi', 'q=%00%27%26'])
      expect([filter, await titlesOf(api, filter)]).toEqual([filter, []]);

    expect(await titlesOf(api, 'q=zeb')).toEqual(['zebra stripes', 'zebra café', 'zebra crossing']);
    expect(await titlesOf(api, 'q=okapi&archived=any')).toEqual(['Okapi']);
    expect((await api.json('GET', 'sessions?q=CAFE+zebra')).items).toMatchObject([{ excerpt: 'Echo: zebra café' }]);
    expect(await api.json('GET', 'overview')).toEqual({
      queue: { queued: 0, running: 0, waiting: 0, oldestQueuedAt: null },
      sessions: { total: 4, activeInLastDay: 4 },
      workers: expect.objectContaining({ online: 1 }),
    });
    expect(await api.status('GET', 'sessions?cursor=nonsense')).toBe(400);
  });

  test('a transcript and a trace pair each call and request with its outcome, however they are paged', async () => {
    stack.model.on(
      'look and touch',
      steps({ text: 'Looking.', ...call('read', { path: 'date.js' }) }, bash('touch x'), { text: 'Done.' }),
    );
    const asked = await stack.api.chat({ text: 'look and touch' });
    const path = `sessions/${asked.sessionId}`;
    expect((await stack.api.json('GET', `${path}/transcript`)).items.at(-2)).not.toHaveProperty('result');
    await stack.api.press(asked, 'Allow');

    const { items } = await stack.api.json('GET', `${path}/transcript`);
    expect(items.filter(({ type }) => type !== 'notice').map((item) => TranscriptItem.parse(item))).toMatchObject([
      { type: 'user', text: 'look and touch', sender: { name: 'admin' } },
      { type: 'assistant', markdown: 'Looking.' },
      {
        type: 'tool',
        name: 'read',
        subject: 'date.js',
        result: { outcome: 'ok', text: expect.stringContaining('two') },
      },
      { type: 'tool', name: 'bash', input: { command: 'touch x' }, result: { outcome: 'ok' } },
      { type: 'approval', ask: { kind: 'tool' }, decision: { choice: 'allow', by: { name: 'admin' } } },
      { type: 'assistant', markdown: 'Done.' },
      { type: 'turn_ended', outcome: 'done' },
    ]);
    const trace = (await stack.api.json('GET', `${path}/trace`)).items;
    const timed = trace.map((step) => TraceStep.parse(step)).filter(({ durationMs }) => durationMs >= 0);
    expect(timed.map(({ kind }) => kind)).toEqual(['model', 'tool', 'model', 'tool', 'approval', 'model']);
    expect(Date.parse(timed[0].at) + timed[0].durationMs).toBeLessThanOrEqual(Date.parse(timed[1].at) + 1);
    expect((await stack.api.pages(`${path}/transcript?limit=1`)).reverse().flat()).toEqual(items);
    expect((await stack.api.pages(`${path}/trace?limit=2`)).reverse().flat()).toEqual(trace);

    const markdown = await stack.api.request('GET', `${path}/export`);
    expect(markdown.headers.get('content-disposition')).toContain(`${asked.sessionId}.md`);
    expect(await markdown.text()).toMatch(/^# look and touch\n[\s\S]*admin chose: allow[\s\S]*> Done\.\n$/);
    const lines = (await (await stack.api.request('GET', `${path}/export?format=jsonl`)).text()).trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).seq)).toEqual(lines.map((_, index) => index + 1));
  });

  test('a diff has numbered lines, a fork has the same files, and deleting one leaves the other', async () => {
    const edit = call('edit', { path: 'date.js', edits: [{ oldText: 'two', newText: '2' }] });
    stack.model.on('edit the date', steps(call('read', { path: 'date.js' }), edit, { text: 'Edited.' }));
    const { sessionId } = await stack.api.chat({ text: 'edit the date' });
    const diff = await stack.api.json('GET', `sessions/${sessionId}/diff`);
    const lines = [
      { kind: 'context', text: 'one', oldNumber: 1, newNumber: 1 },
      { kind: 'removed', text: 'two', oldNumber: 2, newNumber: null },
      { kind: 'added', text: '2', oldNumber: null, newNumber: 2 },
      { kind: 'context', text: 'three', oldNumber: 3, newNumber: 3 },
    ];
    const hunks = [{ header: '@@ -1,3 +1,3 @@', lines }];
    expect(diff).toEqual({
      files: [{ path: 'date.js', status: 'modified', added: 1, removed: 1, hunks }],
      moreFiles: 0,
    });

    const fork = await stack.api.json('POST', `sessions/${sessionId}/fork`, { title: 'Another way' });
    expect(fork).toMatchObject({ title: 'Another way', repo: 'app' });
    await stack.api.json('DELETE', `sessions/${sessionId}`);
    expect(existsSync(join(stack.home, 'workspaces', sessionId))).toBe(false);
    for (const method of ['GET', 'DELETE']) expect(await stack.api.status(method, `sessions/${sessionId}`)).toBe(404);
    expect(await stack.api.json('GET', `sessions/${fork.id}/diff`)).toEqual(diff);
  });

  test('an empty session has no diff and cannot be forked', async () => {
    const { id } = await stack.api.json('POST', 'sessions', { repo: 'app' });
    expect(await stack.api.json('GET', `sessions/${id}/diff`)).toEqual({ files: [], moreFiles: 0 });
    expect(await stack.api.json('GET', `sessions/${id}/transcript`)).toEqual({ items: [], nextCursor: null });
    await expect(stack.api.json('POST', `sessions/${id}/fork`, {})).rejects.toThrow(/409.*nothing to fork/);
  });

  test('a running turn cannot be deleted, but can be aborted', async () => {
    const held = gate();
    stack.model.on('go on and on', () => ({ text: ['Going', held.opened] }));
    const { id } = await stack.api.json('POST', 'sessions', {});
    const chatting = stack.api.chat({ text: 'go on and on', sessionId: id });
    await until(() => stack.model.requestsWith('go on and on').length);
    expect(await stack.api.status('DELETE', `sessions/${id}`)).toBe(409);
    await stack.api.json('POST', `chat/${id}/abort`);
    expect(await chatting).toMatchObject({ status: 'stopped', notices: ['Stopped by admin.'] });
    expect(await stack.api.status('POST', `chat/${id}/abort`)).toBe(204);
    held.open();
  });

  test('uploads reach the model, and come back as pictures or downloads, never as pages', async () => {
    const { id } = await stack.api.json('POST', 'sessions', {});
    const page = await (await upload(stack, id, 'page “1”.html', '<p>Hello</p>', 'text/html')).json();
    const picture = await (await upload(stack, id, 'dot.png', PNG, 'image/png')).json();
    await stack.api.chat({ text: 'see these uploads', sessionId: id, files: [page, picture] });
    expect(JSON.stringify(stack.model.requestsWith('see these uploads'))).toContain('dot.png');
    expect((await stack.api.json('GET', `sessions/${id}/transcript`)).items[0].files).toEqual([page, picture]);

    const served = await Promise.all([page, picture].map((file) => stack.api.request('GET', `files/${file.id}`)));
    expect(served.map(({ headers }) => headers.get('content-type'))).toEqual(['application/octet-stream', 'image/png']);
    expect(Buffer.from(await served[1].arrayBuffer())).toEqual(PNG);
    expect(await (await newClient()).status('GET', `files/${page.id}`)).toBe(404);
    await expect(stack.api.chat({ text: 'elsewhere', files: [page] })).rejects.toThrow(
      /400.*not an upload to this session/,
    );

    const sizes = [0, LIMITS.httpBodyBytes + 1, LIMITS.fileBytes + 1];
    const statuses = [];
    for (const size of sizes)
      statuses.push(
        await upload(stack, id, 'a', Buffer.alloc(size)).then(
          ({ status }) => status,
          () => 413,
        ),
      );
    expect(statuses).toEqual([400, 201, 413]);
  });

  test('a share link shows its session and nothing else, until it is revoked', async () => {
    const [{ sessionId }, other] = [
      await stack.api.chat({ text: 'show the world' }),
      await stack.api.json('POST', 'sessions', {}),
    ];
    const [own, foreign] = await Promise.all(
      [sessionId, other.id].map(async (id) => (await upload(stack, id, 'a', 'b')).json()),
    );
    const share = await stack.api.json('POST', `sessions/${sessionId}/shares`, {});
    const guest = apiAt(stack.url, share.url.split('#')[1]);
    expect(await guest.json('GET', 'shared')).toMatchObject({ title: 'show the world', expiresAt: share.expiresAt });
    const { items } = await guest.json('GET', 'shared/transcript');
    expect(items[0]).toMatchObject({ text: 'show the world', sender: { id: '', name: 'admin' } });
    expect(await Promise.all([own, foreign].map(({ id }) => guest.status('GET', `shared/files/${id}`)))).toEqual([
      200, 404,
    ]);

    expect((await stack.api.json('GET', `sessions/${sessionId}/shares`)).items).toMatchObject([{ id: share.id }]);
    expect(await stack.api.status('DELETE', `sessions/${other.id}/shares/${share.id}`)).toBe(404);
    await stack.api.json('DELETE', `sessions/${sessionId}/shares/${share.id}`);
    expect(await guest.status('GET', 'shared/transcript')).toBe(401);
  });

  test('an admin’s overview has the gateway’s health', async () => {
    expect((await stack.api.json('GET', 'overview')).health).toMatchObject({
      platforms: ['telegram'],
      problems: {},
      undelivered: 0,
    });
    expect((await stack.api.json('GET', 'version')).version).toMatch(/^\d+\.\d+\.\d+/);
  });
}
