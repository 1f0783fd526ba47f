import fc from 'fast-check';
import postgres from 'postgres';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MAX_PAYLOAD_BYTES, secretChannel } from '../../db/queries/notify.ts';
import { Wire } from '../../test/chaos/wire.ts';
import { liveOf } from '../../test/contract/stub-host.ts';
import { answer, dial, startBareGateway } from '../../test/support/bare-gateway.ts';
import { chatAcross } from '../../test/support/gateways.ts';
import { createPostgresDatabase, hasPostgres } from '../../test/support/postgres.ts';
import { until } from '../../test/support/until.ts';
import { transact } from '../sessions/transact.ts';
import { atBotHolder } from './deliveries.ts';
import { partJoiner, toParts } from './messages.ts';
import { Peers } from './peers.ts';

test('any text is cut into parts that fit a notification, and joined again', () => {
  const texts = fc.tuple(fc.string({ unit: 'binary' }), fc.nat(2000)).map(([text, times]) => text.repeat(times));
  const joined = partJoiner('run_b');
  const property = fc.property(texts, (text) => {
    const parts = toParts('run_0123456789abcdef', text);
    expect(Math.max(...parts.map((part) => Buffer.byteLength(part)))).toBeLessThanOrEqual(MAX_PAYLOAD_BYTES);
    expect(parts.flatMap((part) => joined(part)?.text ?? [])).toEqual([text]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

describe.runIf(hasPostgres)('two gateways', () => {
  let a;
  let b;
  let sql;
  let wire: Wire;
  /** What any gateway has said to the others. */
  const said = [];
  const meet = () => until(() => a.context.peers.any && b.context.peers.any);
  const shownOn = ({ context }, id: string) => context.live.get(id);
  const post = ({ context }, id: string) =>
    transact(context, async (work) => {
      work.post(id, { kind: 'notice', markdown: 'Stored.' });
    });

  /** Returns every text that the gateway shows there from now on. */
  function follow({ context }, topic: string) {
    const ended = new AbortController();
    onTestFinished(() => ended.abort());
    const texts = [];
    context.live.follow(topic, ended.signal, (id) => texts.push(context.live.get(id)?.text));
    return texts;
  }

  /** Resolves once all that `a` had to say of its previews has reached `b`. */
  async function flushed(id = `api:${said.length}`) {
    follow(b, id);
    a.context.live.set(id, liveOf());
    await until(() => shownOn(b, id));
    a.context.live.set(id, undefined);
  }

  beforeAll(async () => {
    const databaseUrl = await createPostgresDatabase();
    sql = postgres(databaseUrl);
    wire = await new Wire(() => Number(new URL(databaseUrl).port)).open();
    a = await startBareGateway({ databaseUrl, unreadySeconds: 0 });
    const joined = partJoiner('');
    await sql.listen(`${await a.context.db.query(secretChannel)}_peers`, (part) => {
      const whole = joined(part);
      if (whole) said.push(JSON.parse(whole.text).body);
    });
    const alone = new AbortController();
    a.context.live.follow('api:alone', alone.signal, () => {});
    a.context.live.set('api:alone', liveOf());
    a.context.live.set('api:alone', undefined);
    alone.abort();
    b = await startBareGateway({ databaseUrl: wire.reroute(databaseUrl), unreadySeconds: 0 });
    await meet();
  });
  afterAll(async () => {
    await Promise.all([a.close(), b.close(), sql.end()]);
    wire.close();
  });

  test('nothing is said of a preview while a gateway is alone, or while no other follows it', async () => {
    follow(a, 'api:local');
    a.context.live.set('api:local', liveOf({ text: 'for this gateway only' }));
    await flushed();
    await until(() => said.some(({ changes }) => changes?.length > 0));
    expect(JSON.stringify(said)).not.toMatch(/api:alone|for this gateway only/);
  });

  test('a follower gets a long preview whole, then only its changes, and sees it taken down', async () => {
    const id = 'slack:long';
    const first = liveOf({ text: `\0"${'日本語😀'.repeat(30_000)}`, thinking: 'Hm', activity: 'Reading' });
    a.context.live.set(id, first);
    follow(b, 'slack');
    const grown = { ...first, text: `${first.text}\ud83d`, thinking: 'Hmm' };
    for (const live of [first, grown, { ...grown, text: 'Anew', thinking: undefined, activity: '' }, undefined]) {
      a.context.live.set(id, live);
      await until(() => shownOn(b, id)?.text === live?.text);
      expect(shownOn(b, id)).toEqual(live);
    }
    await until(() => said.some(({ changes }) => changes?.some(([to, change]) => to === id && change === null)));
    const changes = said.flatMap(({ changes = [] }) => changes).filter(([to]) => to === id);
    expect(changes[1][1]).toEqual({
      text: { keep: first.text.length, append: '\ud83d' },
      thinking: { keep: 2, append: 'm' },
    });
  });

  test('a preview that is on its way as the answer is stored is never shown after it', async () => {
    const id = 'api:late';
    const texts = follow(b, id);
    await flushed();
    wire.hold('replies');
    await post(a, id);
    a.context.live.set(id, liveOf({ text: 'too late' }));
    await until(() => JSON.stringify(said).includes('too late'));
    a.context.live.set(id, undefined);
    wire.heal();
    await flushed();
    expect(texts).not.toContain('too late');
  });

  test('a preview comes back after a message that did not end it', async () => {
    const texts = follow(b, 'api:noted');
    a.context.live.set('api:noted', liveOf({ text: 'going on' }));
    await until(() => texts.length === 1);
    await post(b, 'api:noted');
    await until(() => texts.length === 3);
    expect(texts).toEqual(['going on', undefined, 'going on']);
  });

  test('a sign of waiting gives way to another gateway’s preview, or its answer', async () => {
    for (const id of ['api:started', 'api:answered']) {
      follow(b, id);
      b.context.live.flash(id, liveOf({ activity: 'Waiting' }), 600_000);
    }
    a.context.live.set('api:started', liveOf({ text: 'Begun' }));
    await post(a, 'api:answered');
    await until(() => shownOn(b, 'api:started')?.text === 'Begun' && !shownOn(b, 'api:answered'));
  });

  test('a delivery is stored by the bot’s holder, and by whoever got it if the holder fails or is silent', async () => {
    const stored = [];
    const storeOn = (name: string, { context }) =>
      atBotHolder(context, 'chat', async ({ text }) => {
        if (text === 'refused' && name === 'a') throw new Error('on purpose');
        stored.push(`${text} on ${name}`);
      });
    const [, viaB] = [storeOn('a', a), storeOn('b', b)];
    await viaB({ text: 'unheld' });
    a.context.bots.add('chat');
    await viaB({ text: 'held' });
    await viaB({ text: 'refused' });
    await until(() => stored.includes('held on a'));
    expect(stored).toEqual(expect.arrayContaining(['unheld on b', 'held on a', 'refused on b']));
    expect(stored).not.toContain('unheld on a');
  });

  test('gateways whose homes are copies of one do not hold leases in one name', async () => {
    const twin = new Peers({ ...a.context, db: b.context.db }, 'twins');
    const original = new Peers(a.context, 'twins');
    await original.join();
    expect(original.leaseHolder).toBe(a.context.id);
    await twin.join();
    await until(() => twin.any && original.any);
    expect(new Set([a.context.id, original.leaseHolder, twin.leaseHolder]).size).toBe(3);
  });

  test('what was signalled and relayed while a gateway could not listen reaches it afterwards', async () => {
    const { token } = await a.api.json('POST', 'workers', { name: 'far' });
    const worker = await dial(b.url, token, { repo: 'app' });
    await worker.next('welcome');
    const chat = await chatAcross(a, a, 'Begin');
    const dispatch = await worker.next('dispatch');
    const live = { type: 'live', ref: dispatch.ref, afterSeq: dispatch.lastSeq, activity: '', steps: [], todos: [] };
    worker.send({ ...live, keep: 0, append: 'Before' });
    await until(() => chat.preview === 'Before');
    follow(b, 'api:ended');
    a.context.live.set('api:ended', liveOf());
    await until(() => shownOn(b, 'api:ended'));

    wire.refuse();
    worker.send({ ...live, keep: 6, append: ' and during' });
    a.context.live.set('api:ended', undefined);
    const steering = await a.api.request('POST', 'chat', { sessionId: chat.sessionId, text: 'One more thing' });
    await until(() => said.some(({ changes }) => changes?.some(([to, change]) => to === 'api:ended' && !change)));
    wire.heal();

    const { input } = await worker.next('steer');
    expect(input.text).toBe('One more thing');
    await until(() => chat.preview === 'Before and during' && !shownOn(b, 'api:ended'));
    await worker.write(dispatch, [input, ...answer('Done.')]);
    await Promise.all([chat.ended, steering.text()]);
    expect(chat.answers).toEqual(['Done.']);
  });
});
