import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CLOSE } from '../../protocol/frames.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { answer, dial, reply, startBareGateway } from '../../test/support/bare-gateway.ts';
import { age } from '../../test/support/database.ts';
import { createPostgresDatabase, hasPostgres } from '../../test/support/postgres.ts';
import { until } from '../../test/support/until.ts';
import { Inbox } from '../intake/inbox.ts';
import { sweep } from '../sweep.ts';

describe.each(['embedded', ...(hasPostgres ? ['postgres'] : [])])('the worker link, on the %s database', (database) => {
  let gateway;
  let lastRepo = 0;
  beforeAll(async () => {
    gateway = await startBareGateway({
      databaseUrl: database === 'postgres' ? await createPostgresDatabase() : undefined,
    });
  });
  afterAll(() => gateway.close());

  /** A worker with a repo of its own, so that no other test's turns come to it. */
  async function enrol(options = {}) {
    const { id, token } = await gateway.api.json('POST', 'workers', { name: 'bare' });
    const repo = options.repo ?? `repo${++lastRepo}`;
    const redial = (hello = {}) => dial(gateway.url, token, { repo, ...options, ...hello });
    const link = await redial();
    await link.next('welcome');
    return { id, repo, link, redial, chat: (text = 'hi') => gateway.api.chat({ text, repo }) };
  }

  async function busyWorker(options) {
    const worker = await enrol(options);
    const result = worker.chat();
    return { ...worker, result, dispatch: await worker.link.next('dispatch') };
  }

  const statusOf = async (id) =>
    (await gateway.api.json('GET', 'workers')).items.find((worker) => worker.id === id)?.status;

  test('events that are sent twice, or overlap, are stored once', async () => {
    const { link, dispatch, result } = await busyWorker();
    expect(await link.write(dispatch, [reply('One')])).toMatchObject({ type: 'ack', seq: 2 });
    expect(await link.write(dispatch, [reply('One')])).toMatchObject({ type: 'ack', seq: 2 });
    expect(await link.write(dispatch, [reply('One'), ...answer('Two')])).toMatchObject({ type: 'ack', seq: 4 });
    expect((await result).answers).toEqual(['One', 'Two']);
  });

  test('a result sent just before a disconnect, and again after it, makes one reply', async () => {
    const { link, dispatch, result, redial } = await busyWorker();
    link.send({ type: 'events', ref: dispatch.ref, afterSeq: dispatch.lastSeq, events: answer('Done') });
    link.socket.close();
    const { sessionId } = await result;
    const again = await redial({ attempts: [dispatch.ref] });
    expect((await again.next('welcome')).cursors).toEqual([]);
    expect((await again.write(dispatch, answer('Done'))).type).toBe('revoke');
    expect(
      (
        await gateway.api.eventsOf(
          await gateway.api.request('GET', `chat/${sessionId}`, undefined, { 'last-event-id': '0' }),
        )
      ).answers,
    ).toEqual(['Done']);
  });

  test('an errand’s call is answered even if it comes before a new link has been sent that errand', async () => {
    const { id, link, dispatch, result } = await busyWorker();
    await link.write(dispatch, answer('Done'));
    const { sessionId } = await result;
    const diff = gateway.api.chat({ text: '/diff', sessionId });
    const errand = await link.next('errand');
    // As the link stands just after a welcome.
    gateway.context.links.get(id).errandDone(errand.id);
    link.send({ type: 'call', id: 1, sessionId, name: 'readLog', params: { afterSeq: 0 } });
    expect(await link.next('reply')).not.toHaveProperty('error');
    link.send({ type: 'report', errandId: errand.id, report: { messages: [] } });
    await diff;
  });

  test('a reconnect keeps a live attempt, with its cursor and the messages that it missed', async () => {
    const { link, dispatch, result, redial } = await busyWorker();
    await link.write(dispatch, [{ type: 'notice', model: 'note' }]);
    link.socket.terminate();
    await gateway.api.request('POST', 'chat', { text: 'meanwhile', sessionId: dispatch.ref.sessionId });
    const again = await redial({ attempts: [dispatch.ref] });
    expect((await again.next('welcome')).cursors).toEqual([{ ref: dispatch.ref, seq: 2 }]);
    const inputs = [(await again.next('steer')).input];
    expect(inputs).toMatchObject([{ text: 'meanwhile' }]);
    await again.write({ ...dispatch, lastSeq: 2 }, [...inputs, ...answer('Both')]);
    expect(await result).toMatchObject({ status: 'done', answers: ['Both'] });
  });

  test('a message that the attempt never read begins the next turn', async () => {
    const { link, dispatch, result } = await busyWorker();
    await gateway.api.request('POST', 'chat', { text: 'too late', sessionId: dispatch.ref.sessionId });
    await link.write(dispatch, answer('First'));
    const next = await link.next('dispatch');
    expect(next).toMatchObject({ ref: { turn: 2, attempt: 1 }, lastSeq: 4 });
    await link.write(next, answer('Second'));
    expect((await result).answers).toEqual(['First', 'Second']);
  });

  test('a superseded attempt’s writes are refused, and resumes are bounded', async () => {
    const { dispatch, result, redial } = await busyWorker();
    for (let resume = 1; resume <= LIMITS.resumesPerTurn; resume++) {
      const link = await redial();
      expect((await link.next('dispatch')).ref.attempt).toBe(resume + 1);
      expect((await link.write(dispatch, answer('Stale'))).type).toBe('revoke');
    }
    await redial();
    expect(await result).toMatchObject({
      status: 'failed',
      answers: [],
      errors: [expect.stringContaining('cut off 6 times')],
    });
  });

  test('a lease runs out without heartbeats, but not before the gateway has been up that long', async () => {
    const { context } = gateway;
    const [silent, beating] = [await busyWorker(), await busyWorker()];
    const uptimeMs = context.uptimeMs;
    await age(context.db, '2 minutes');
    context.uptimeMs = () => 1000;
    await sweep(context);
    expect((await silent.link.write(silent.dispatch, [{ type: 'notice', model: 'alive' }])).type).toBe('ack');

    await age(context.db, '2 minutes');
    beating.link.send({ type: 'heartbeat', attempts: [beating.dispatch.ref, silent.dispatch.ref] });
    expect((await beating.link.next('revoke')).ref).toEqual(silent.dispatch.ref);
    context.uptimeMs = () => 61_000;
    await sweep(context);
    context.uptimeMs = uptimeMs;
    const second = await silent.link.next('dispatch');
    expect(second.ref.attempt).toBe(2);
    await silent.link.write(second, answer('Second try'));
    await beating.link.write(beating.dispatch, answer('First try'));
    expect((await Promise.all([silent.result, beating.result])).flatMap(({ answers }) => answers)).toEqual([
      'Second try',
      'First try',
    ]);
  });

  test('a stop is stored: it refuses `started`, and is repeated on hello', async () => {
    const { link, dispatch, result, redial } = await busyWorker();
    link.socket.terminate();
    await gateway.api.chat({ text: '/stop', sessionId: dispatch.ref.sessionId });
    expect((await result).status).toBe('stopped');
    const again = await redial({ attempts: [dispatch.ref] });
    expect((await again.next('welcome')).cursors).toEqual([]);
    expect(
      (
        await again.write(dispatch, [
          { type: 'tool_started', callId: 'call_1', tool: 'bash', subject: 'ls', allowedBy: 'a rule' },
        ])
      ).type,
    ).toBe('revoke');
  });

  test('a batch that holds a message and a stop starts nothing', async () => {
    const { link, dispatch, result } = await busyWorker();
    await link.write(dispatch, answer('Idle now'));
    const conversationId = `api:${(await result).sessionId}`;
    const message = (text) => ({
      type: 'message',
      key: `${conversationId} ${text}`,
      conversationId,
      sender: { id: 'api:admin', name: 'admin' },
      text,
      addressed: true,
    });
    await new Inbox(gateway.context).receive([message('rm everything'), message('/stop'), message('this instead')]);
    const next = await link.next('dispatch');
    link.send({ type: 'call', id: 1, sessionId: next.ref.sessionId, name: 'readLog', params: { afterSeq: 1 } });
    expect((await link.next('reply')).result.flatMap(({ text }) => text ?? [])).toEqual(['this instead']);
    await link.write(next, answer('Done'));
  });

  test('a worker can neither write nor read a session that is another’s', async () => {
    const owner = await busyWorker();
    const { link } = await enrol({ repo: owner.repo });
    expect((await link.write(owner.dispatch, answer('Forged'))).type).toBe('revoke');
    link.send({
      type: 'call',
      id: 1,
      sessionId: owner.dispatch.ref.sessionId,
      name: 'readLog',
      params: { afterSeq: 0 },
    });
    expect(await link.next('reply')).toEqual({ type: 'reply', id: 1, error: expect.any(String) });
    await owner.link.write(owner.dispatch, answer('Real'));
    expect((await owner.result).answers).toEqual(['Real']);
  });

  test('an invalid event fails its turn and spares the link; an invalid frame closes only its own link', async () => {
    const { link, dispatch, result, chat } = await busyWorker();
    expect((await link.write(dispatch, [{ type: 'decided', choice: 'allow', by: { id: 'x', name: 'x' } }])).type).toBe(
      'revoke',
    );
    expect(await result).toMatchObject({ status: 'failed', errors: [expect.stringContaining('could not store')] });

    const other = await enrol();
    other.link.socket.send('{"type":');
    expect((await other.link.closed).code).toBe(CLOSE.invalidFrame);
    const next = chat();
    await link.write(await link.next('dispatch'), answer('Fine'));
    expect((await next).answers).toEqual(['Fine']);
  });

  test('a frozen socket gives way to the same worker’s new one, but a live one is not pushed out', async () => {
    const { id, link, redial, chat } = await enrol();
    expect((await (await redial({ process: 'run_2' })).closed).reason).toContain(
      'Another running worker uses this token',
    );

    link.socket.pause();
    const fresh = await redial({ process: 'run_3' });
    await fresh.next('welcome');
    link.socket.terminate();
    const result = chat();
    await fresh.write(await fresh.next('dispatch'), answer('Here'));
    expect((await result).answers).toEqual(['Here']);
    expect(await statusOf(id)).toBe('online');
    fresh.socket.close();
    await until(async () => (await statusOf(id)) === 'offline');
  });

  test('a full worker gets the next turn when a slot comes free, and a waiting turn holds none', async () => {
    const { link, dispatch, result, repo } = await busyWorker({ capacity: 1 });
    const queued = await gateway.api.request('POST', 'chat', { text: 'second', repo });
    expect(link.unread.filter(({ type }) => type === 'dispatch')).toEqual([]);
    await link.write(dispatch, [{ type: 'asked', ask: { kind: 'continue', reason: 'Why not?' } }]);
    expect((await result).status).toBe('waiting');
    await link.write(await link.next('dispatch'), answer('Next'));
    expect((await gateway.api.eventsOf(queued)).answers).toEqual(['Next']);
  });

  test('revoking a worker cuts its link, refuses its token, and moves its turn to another', async () => {
    const { id, repo, link, result, redial } = await busyWorker();
    const other = await enrol({ repo });
    await gateway.api.json('DELETE', `workers/${id}`);
    expect((await link.closed).code).toBe(CLOSE.revoked);
    await expect(redial()).rejects.toThrow('401');
    await other.link.write(await other.link.next('dispatch'), answer('Moved'));
    expect((await result).answers).toEqual(['Moved']);
  });

  test('a version mismatch says which side to upgrade', async () => {
    const { redial } = await enrol();
    expect((await (await redial({ version: 0, info: 'changed' })).closed).reason).toContain(
      'Upgrade Patchbay on the worker',
    );
    expect((await (await redial({ version: 99 })).closed).reason).toContain('Upgrade Patchbay on the gateway');
  });

  test('a long log is read in pages that each fit a frame', async () => {
    const { link, dispatch } = await busyWorker();
    const big = (index) => ({ type: 'notice', model: `${index} ${'x'.repeat(3_000_000)}` });
    for (const index of [0, 1, 2]) await link.write({ ...dispatch, lastSeq: 1 + index }, [big(index)]);
    const page = async (afterSeq) => {
      link.send({
        type: 'call',
        id: afterSeq,
        sessionId: dispatch.ref.sessionId,
        name: 'readLog',
        params: { afterSeq },
      });
      return (await link.next('reply')).result.map((event) => event.model?.[0] ?? event.text);
    };
    expect([await page(0), await page(3), await page(4)]).toEqual([['hi', '0', '1'], ['2'], []]);
    await link.write({ ...dispatch, lastSeq: 4 }, answer('Done'));
  });
});
