/** @module-tag slow */
import { once } from 'node:events';
import { eq } from 'drizzle-orm';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { outbox } from '../../db/schema.ts';
import { CLOSE, PROTOCOL_VERSION } from '../../protocol/frames.ts';
import { newId } from '../../protocol/ids.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { answer, dial, startBareGateway } from '../../test/support/bare-gateway.ts';
import { age } from '../../test/support/database.ts';
import { createPostgresDatabase, hasPostgres } from '../../test/support/postgres.ts';
import { until } from '../../test/support/until.ts';
import { Inbox } from '../intake/inbox.ts';
import { sweep } from '../sweep.ts';

let lastNumber = 0;
const newRepo = () => `repo${++lastNumber}`;
const [ANN, BOB] = ['telegram:1', 'telegram:2'];

/** A worker that is only a socket. */
async function enrol(gateway, repo, { info = {}, ...settings } = {}) {
  const name = `worker${++lastNumber}`;
  const { id, token } = await gateway.api.json('POST', 'workers', { name, ...settings });
  const claimed = { repos: [repo], labels: [], capacity: 10, model: 'anthropic/any', ...info };
  const redial = (hello = {}, url = gateway.url, key = token) => dial(url, key, { repo, info: claimed, ...hello });
  const link = await redial();
  await link.next('welcome');
  const read = () => gateway.api.json('GET', `workers/${id}`);
  const dispatches = () => link.unread.filter(({ type }) => type === 'dispatch');
  async function vanish() {
    link.socket.terminate();
    await until(async () => (await read()).status === 'offline');
  }
  return { id, name, token, link, redial, read, dispatches, vanish };
}

/** A conversation in which any member can speak. */
function thread(gateway, repo) {
  const conversationId = `telegram:${++lastNumber}`;
  const say = (text, id = ANN) =>
    new Inbox(gateway.context).receive([
      {
        type: 'message',
        key: `key${++lastNumber}`,
        conversationId,
        place: { id: conversationId, private: false },
        sender: { id, name: id },
        text,
        addressed: true,
      },
    ]);
  const posts = async () =>
    (
      await gateway.context.db.query((tx) => tx.select().from(outbox).where(eq(outbox.conversationId, conversationId)))
    ).map(({ message }) => message);
  const sees = (words) =>
    until(async () => (await posts()).find(({ markdown }) => markdown.includes(words)), words, 20_000);
  return { say, posts, sees, ready: say(`/repo ${repo}`) };
}

async function ask(gateway, repo, text = 'hi', who = ANN) {
  const chat = thread(gateway, repo);
  await chat.ready;
  await chat.say(text, who);
  return chat;
}

const finish = async ({ link }) => {
  const dispatch = await link.next('dispatch');
  await link.write(dispatch, answer('Done'));
  return dispatch;
};

async function start(settings = {}) {
  const gateway = await startBareGateway({ members: [ANN, BOB], ...settings });
  gateway.context.uptimeMs = () => 61_000;
  return gateway;
}

describe('a fleet', () => {
  let gateway;
  beforeAll(async () => {
    gateway = await start();
  });
  afterAll(() => gateway.close());

  /** A session that has had one turn on a worker. */
  async function settled(settings = {}) {
    const repo = newRepo();
    const first = await enrol(gateway, repo, settings);
    const chat = await ask(gateway, repo);
    await finish(first);
    return { repo, first, chat };
  }

  test('one person’s backlog does not starve another’s one turn', async () => {
    const repo = newRepo();
    const worker = await enrol(gateway, repo, { info: { capacity: 1 } });
    for (let turn = 0; turn < 25; turn++) await ask(gateway, repo);
    await ask(gateway, repo, 'hi', BOB);
    const served = [];
    for (let turn = 0; turn < 26; turn++) served.push((await finish(worker)).policy.principal.id);
    expect(served.indexOf(BOB)).toBe(1);
  });

  test('new sessions go by the share of each worker’s capacity that is in use', async () => {
    const repo = newRepo();
    const small = await enrol(gateway, repo, { info: { capacity: 2 } });
    const large = await enrol(gateway, repo, { info: { capacity: 6 } });
    for (let turn = 0; turn < 4; turn++) await ask(gateway, repo);
    expect([(await small.read()).running, (await large.read()).running]).toEqual([1, 3]);
  });

  test('a repo’s labels and a session’s label choose the worker, and a missing one is named', async () => {
    const repo = newRepo();
    const plain = await enrol(gateway, repo);
    const mac = await enrol(gateway, repo, { info: { labels: ['OS=mac'] } });
    const chat = await ask(gateway, repo, '/move os=Mac');
    await chat.say('hi');
    await finish(mac);

    await chat.say(`/workers require ${repo} gpu`);
    await chat.sees('Only admins');
    await gateway.api.chat({ text: `/workers require ${repo} GPU` });
    await (await ask(gateway, repo)).sees('is labelled `gpu`');
    await gateway.api.json('PATCH', `workers/${plain.id}`, { labels: ['gpu'] });
    await finish(plain);
    await chat.say('A session stays with its files');
    await finish(mac);
  });

  test('a token serves only its repos, whatever the worker offers', async () => {
    const [mine, other] = [newRepo(), newRepo()];
    await (await enrol(gateway, other)).vanish();
    const worker = await enrol(gateway, mine, { allowedRepos: [mine], info: { repos: [mine, other] } });
    await (await ask(gateway, other)).sees('Waiting for a worker that has the repo');
    expect(await worker.read()).toMatchObject({ repos: [mine], running: 0 });
    await gateway.api.json('PATCH', `workers/${worker.id}`, { allowedRepos: null });
    expect((await finish(worker)).repo).toBe(other);
  });

  test('a private worker serves only its owner, and is hidden from others', async () => {
    const { repo, first: laptop, chat } = await settled({ ownerId: ANN });
    for (const text of ['hi', '/diff', '/move']) await chat.say(text, BOB);
    for (const words of ['have not run your request', 'answers only them', 'only they or an admin'])
      await chat.sees(words);
    expect(laptop.link.unread.filter(({ type }) => type === 'dispatch' || type === 'errand')).toEqual([]);

    const shared = await enrol(gateway, repo);
    const bobs = await ask(gateway, repo, 'hi', BOB);
    await finish(shared);
    await bobs.say('/workers', BOB);
    expect((await bobs.sees('has this session')).markdown).not.toContain(laptop.name);
    await chat.say('/workers');
    expect((await chat.sees('has this session')).markdown).toContain(
      `**${laptop.name}**: online, 0 of 10 busy, private`,
    );
    expect((await gateway.api.request('PATCH', `workers/${laptop.id}`, { ownerId: 'telegram:99' })).status).toBe(400);
  });

  test('a drained worker finishes its turn and gets no more, even after a restart, until it is undrained', async () => {
    const { first, chat } = await settled();
    await chat.say('second');
    expect(await gateway.api.json('POST', `workers/${first.id}/drain`)).toMatchObject({
      status: 'draining',
      running: 1,
    });
    await finish(first);
    await chat.say('third');
    expect((await chat.sees('is draining')).buttons.map(({ label }) => label)).toEqual(['Wait', 'Move']);
    const link = await first.redial();
    await link.next('welcome');
    await sweep(gateway.context);
    expect(await first.read()).toMatchObject({ status: 'draining', running: 0 });
    await gateway.api.json('POST', `workers/${first.id}/undrain`);
    expect((await finish({ link })).ref.turn).toBe(3);
  });

  test('a new token cuts the link, also one that has yet to say hello, and the worker keeps its sessions', async () => {
    const { first, chat } = await settled();
    const early = new WebSocket(`${gateway.url}/worker`, { headers: { authorization: `Bearer ${first.token}` } });
    await once(early, 'open');
    const { token, command } = await gateway.api.json('POST', `workers/${first.id}/rotate`);
    expect(command).toContain(token);
    expect((await first.link.closed).code).toBe(CLOSE.revoked);
    early.send(
      JSON.stringify({
        type: 'hello',
        version: PROTOCOL_VERSION,
        process: 'run_1',
        info: { repos: [], labels: [], capacity: 1, model: 'm' },
        attempts: [],
      }),
    );
    expect((await once(early, 'close'))[0]).toBe(CLOSE.revoked);
    await expect(first.redial()).rejects.toThrow('401');
    const link = await first.redial({}, gateway.url, token);
    await chat.say('again');
    expect((await finish({ link })).ref.turn).toBe(2);
  });

  test('a pooled worker’s sessions move after the grace time, but not one that was told to wait', async () => {
    const { repo, first, chat } = await settled({ info: { pooled: true } });
    const patient = await ask(gateway, repo);
    await finish(first);
    const second = await enrol(gateway, repo);
    await first.vanish();
    for (const each of [chat, patient]) await each.say('again');
    await chat.sees('gone for 2 min, I will move by myself');
    await patient.say('/move wait');
    await sweep(gateway.context);
    expect((await second.read()).running).toBe(0);

    await age(gateway.context.db, '121 seconds');
    second.link.send({ type: 'heartbeat', attempts: [] });
    await until(async () => (await second.read()).status === 'online');
    await sweep(gateway.context);
    await chat.sees(`Moved to worker \`${second.name}\``);
    expect((await second.read()).running).toBe(1);
    expect((await finish({ link: await first.redial() })).ref.turn).toBe(2);
  });

  test('a pooled worker that is drained stores the files, and hands its session over', async () => {
    const { repo, first, chat } = await settled({ info: { pooled: true } });
    const second = await enrol(gateway, repo);
    await gateway.api.json('POST', `workers/${first.id}/drain`);
    await chat.say('again');
    const errand = await first.link.next('errand');
    expect(second.dispatches()).toEqual([]);
    first.link.send({ type: 'report', errandId: errand.id, report: { messages: [], value: null } });
    expect((await finish(second)).ref.turn).toBe(2);
  });

  test('nothing moves out of a user’s own checkout, or into one', async () => {
    const repo = newRepo();
    const inPlace = { info: { inPlace: [repo], pooled: true } };
    const own = await enrol(gateway, repo, inPlace);
    const chat = await ask(gateway, repo);
    await finish(own);
    const cloning = await enrol(gateway, repo);
    const other = await ask(gateway, repo, `/move ${cloning.name}`);
    await other.say('hi');
    await finish(cloning);
    await other.say(`/move ${own.name}`);
    await other.sees('cannot take this session');

    await gateway.api.json('DELETE', `workers/${own.id}`);
    await chat.say('again');
    expect((await chat.sees('was revoked. It works in a checkout')).buttons).toBeUndefined();
    await chat.say('/move');
    await chat.sees('/new starts one');
    await sweep(gateway.context);
    expect((await cloning.read()).running).toBe(0);
  });

  test.each([
    ['goes on with the same attempt', undefined, 1],
    ['is refused, if the session has been elsewhere meanwhile', '/move', 0],
  ])('a worker that wakes after its lease ran out %s', async (_, command, kept) => {
    const { repo, first, chat } = await settled();
    await chat.say('again');
    const dispatch = await first.link.next('dispatch');
    await first.vanish();
    await age(gateway.context.db, '5 minutes');
    await sweep(gateway.context);
    await enrol(gateway, repo);
    if (command) await chat.say(command);
    const link = await first.redial({ attempts: [dispatch.ref] });
    expect((await link.next('welcome')).cursors).toHaveLength(kept);
    expect((await link.write(dispatch, answer('Awake'))).type).toBe(kept ? 'ack' : 'revoke');
  });

  test('a worker that hangs up mid-turn is missed before its lease runs out, and can still carry on', async () => {
    const { config } = gateway.context;
    const [{ first, chat }, blip] = [await settled(), await settled()];
    for (const each of [chat, blip.chat]) await each.say('again');
    const [dispatch, unbroken] = [await first.link.next('dispatch'), await blip.first.link.next('dispatch')];
    // Only the wait for a redial is shortened: the lease is whole again long before it could run out.
    config.leaseSeconds = 12;
    await blip.first.vanish();
    const back = await blip.first.redial({ attempts: [unbroken.ref] });
    await back.next('welcome');
    await first.vanish();
    config.leaseSeconds = 60;
    expect((await chat.sees('is offline')).buttons).toHaveLength(2);
    expect((await back.write(unbroken, answer('Unbroken'))).type).toBe('ack');
    const link = await first.redial({ attempts: [dispatch.ref] });
    await link.next('welcome');
    expect((await link.write(dispatch, answer('Back'))).type).toBe('ack');
  });

  test('a new token mid-turn is noticed at once', async () => {
    const { first, chat } = await settled();
    await chat.say('again');
    await gateway.api.json('POST', `workers/${first.id}/rotate`);
    await chat.sees('is offline');
  });

  test('revoked workers that keep dialling do not shut out others at their address', async () => {
    const { first } = await settled();
    for (let count = 0; count <= LIMITS.failedRequestsPerMinute; count++)
      await expect(first.redial({}, gateway.url, 'revoked')).rejects.toThrow('401');
    await (await first.redial()).next('welcome');
  });

  test('what the old worker was asked is not asked again after a move', async () => {
    const { repo, first, chat } = await settled();
    await enrol(gateway, repo);
    await chat.say('/diff');
    const { sessionId } = await first.link.next('errand');
    await first.vanish();
    await chat.say('/move');
    await chat.sees('moved before its old worker had answered `/diff`');
    const link = await first.redial();
    await link.next('welcome');
    link.send({ type: 'call', id: 1, sessionId, name: 'readLog', params: { afterSeq: 0 } });
    expect(await link.next('reply', 'errand')).toMatchObject({ error: 'That session is not yours.' });
  });

  test('a clone counts as replaced only if the log names it, and then another', async () => {
    const { first, chat } = await settled();
    await chat.say('again');
    const dispatch = await first.link.next('dispatch');
    const [old, current, unknown] = [newId('run'), newId('run'), newId('run')];
    const clones = [old, current].map((value) => ({ type: 'state', key: 'checkout', value }));
    await first.link.write(dispatch, [...clones, ...answer('Done')]);
    const { sessionId } = dispatch.ref;
    for (const checkoutId of [old, current, unknown]) {
      first.link.send({ type: 'call', id: 1, sessionId, name: 'isReplaced', params: { checkoutId } });
      expect((await first.link.next('reply')).result).toBe(checkoutId === old);
    }
  });

  test('a turn whose own worker is full, or out of reach, says which and offers to move', async () => {
    const [full, lost] = [await settled({ info: { capacity: 1 } }), await settled()];
    await ask(gateway, full.repo);
    gateway.context.links.delete(lost.first.id);
    for (const { chat } of [full, lost]) await chat.say('again');
    await age(gateway.context.db, '11 seconds');
    await sweep(gateway.context);
    expect((await full.chat.sees(`a free slot on worker \`${full.first.name}\``)).buttons).toHaveLength(2);
    expect((await lost.chat.sees(`worker \`${lost.first.name}\` to answer`)).buttons).toHaveLength(2);
  });

  test('/move says why it cannot', async () => {
    const { first, chat } = await settled();
    for (const text of ['/move', '/move nobody', `/move “${first.name.toUpperCase()}”`, 'work', '/move'])
      await chat.say(text);
    for (const words of ['No other worker', 'name or the label `nobody`', 'already', 'I am at work'])
      await chat.sees(words);
  });
});

describe.runIf(hasPostgres)('a fleet on two gateways', () => {
  let one;
  let two;
  beforeAll(async () => {
    const databaseUrl = await createPostgresDatabase();
    one = await start({ databaseUrl });
    two = await start({ databaseUrl });
  });
  afterAll(() => Promise.all([one.close(), two.close()]));

  test('turns that all come to one gateway spread over both, and fill every slot', async () => {
    const repo = newRepo();
    const workers = [
      await enrol(one, repo, { info: { capacity: 4 } }),
      await enrol(two, repo, { info: { capacity: 4 } }),
    ];
    const loads = () => workers.map((worker) => worker.dispatches().length);
    for (let turns = 1; turns <= 8; turns++) {
      await ask(one, repo);
      await until(() => loads()[0] + loads()[1] === turns);
      if (turns === 4) expect(loads()[1]).toBeGreaterThan(0);
    }
    await ask(one, repo);
    await finish(workers[1]);
    await until(() => loads()[1] === 4);
  });

  test('a turn is not left for ever to a worker whose gateway has died', async () => {
    const repo = newRepo();
    const [near, far] = [await enrol(one, repo), await enrol(two, repo)];
    two.context.links.delete(far.id);
    for (const _ of [1, 2]) await ask(one, repo);
    await until(() => near.dispatches().length === 2);
  });

  test('a token’s second process is refused at another gateway while the first answers, and no longer', async () => {
    const worker = await enrol(one, newRepo());
    const rival = () => worker.redial({ process: 'run_2' }, two.url);
    expect((await (await rival()).closed).code).toBe(CLOSE.replaced);
    expect(await worker.read()).toMatchObject({ status: 'online', gatewayId: one.context.id });
    // As if the first gateway had died with it.
    one.context.links.delete(worker.id);
    await (await rival()).next('welcome');
    expect(await worker.read()).toMatchObject({ status: 'online', gatewayId: two.context.id });
  });

  test('draining and revoking reach a link on the other gateway', async () => {
    const repo = newRepo();
    const worker = await enrol(two, repo);
    await one.api.json('POST', `workers/${worker.id}/drain`);
    await until(() => two.context.links.get(worker.id).worker.draining);
    await (await ask(two, repo)).sees('are draining');
    await one.api.json('POST', `workers/${worker.id}/undrain`);
    await finish(worker);
    await one.api.json('DELETE', `workers/${worker.id}`);
    expect((await worker.link.closed).code).toBe(CLOSE.revoked);
  });
});
