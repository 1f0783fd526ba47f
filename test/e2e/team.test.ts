// The team's routes, as people with each role meet them.
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { AWKWARD_SOURCE } from '../fakes/mcp/index.ts';
import { bash, steps } from '../fakes/model/index.ts';
import { apiAt, signIn } from '../support/api.ts';
import { anyProcessWith } from '../support/processes.ts';
import { commitFiles, makeRepo, scratchFolder, writeFiles } from '../support/scratch.ts';
import { ADMIN, STRANGER } from '../support/stack.ts';
import { begin, sharedStack } from '../support/surfaces.ts';
import { sees, showing } from '../support/talk.ts';
import { until } from '../support/until.ts';

const SECRET = 'made-up-value-for-a-server';
const marks = { own: randomUUID(), local: randomUUID() };
const folder = scratchFolder('server');
writeFiles(folder, { 'server.mjs': AWKWARD_SOURCE });
const server = (path, mark) => ({ command: process.execPath, args: [path, 'stdio', mark], env: { API_KEY: SECRET } });
const skill = (description) => `---\ndescription: ${description}\n---\nDo it.\n`;

const stack = sharedStack({
  files: {
    '.patchbay/skills/tidy/SKILL.md': skill('Tidies up.'),
    '.patchbay/skills/broken/SKILL.md': '---\ndescription: [\n---\n',
    '.mcp.json': JSON.stringify({ local: server('server.mjs', marks.local), missing: { command: 'no-such-program' } }),
    'server.mjs': AWKWARD_SOURCE,
  },
  env: { PATCHBAY_MCP_SERVERS: JSON.stringify({ own: server(join(folder, 'server.mjs'), marks.own) }) },
});

const admin = (...request) => stack.api.json(...request);
const items = async (api, path) => (await api.json('GET', path)).items;
const changesBy = async ({ id }) =>
  (await items(stack.api, `audit?action=changed&person=${id}`)).map(({ detail }) => detail).reverse();

async function refusal(api, ...request) {
  const response = await api.request(...request);
  return `${response.status} ${(await response.json()).error?.message}`;
}

/** Someone who has signed in to the console from their DM. */
async function signedIn(person, dm = stack.telegram.open(person)) {
  dm.say('/console');
  const [link] = (await sees(dm, '/sign-in#')).text.match(/http\S+/);
  return { ...(await signIn(stack.url, link)), person, dm };
}

let people = 100;
const member = () => signedIn(stack.telegram.person(++people));
let boss;
beforeAll(async () => {
  boss = await signedIn(stack.telegram.person(ADMIN));
});

describe.concurrent('with one repo', () => {
  test('an admin lets strangers in by code or by id, or refuses them', async () => {
    const [first, second, third] = [1, 2, 3].map((number) => stack.telegram.person(STRANGER + number));
    const dms = [first, second, third].map((person) =>
      begin(stack, 'telegram', undefined, stack.telegram.open(person)),
    );
    const codes = await Promise.all(
      dms.map(async (dm) => (await sees(dm, 'pairing code')).text.match(/\w{4}-\w{4}/)[0]),
    );
    const waiting = await items(stack.api, 'pairings');
    expect(waiting.map(({ person }) => person)).toEqual([first, second, third].map(({ id, name }) => ({ id, name })));

    expect(await admin('POST', 'pairings', { code: ` ${codes[0].toLowerCase()} ` })).toMatchObject({
      id: first.id,
      role: 'member',
    });
    expect(await admin('POST', 'pairings', { person: second.id, role: 'viewer' })).toMatchObject({ role: 'viewer' });
    await admin('DELETE', `pairings/${third.id}`);
    await sees(dms[0], 'has let you in, as a member');
    await sees(boss.dm, `${third.id}) was refused`);
    expect(await items(stack.api, 'pairings')).toEqual([]);
    for (const code of [codes[0], codes[2]])
      expect(await refusal(stack.api, 'POST', 'pairings', { code })).toMatch(/^404 .*expired/);
  });

  test('roles and grants take effect at once, and an admin cannot lock the team out', async () => {
    const [deputy, other] = await Promise.all([member(), member()]);
    await admin('PUT', `people/${deputy.person.id}`, { role: 'admin', name: 'Deputy' });
    const path = `people/${other.person.id}`;
    expect(await deputy.json('PUT', `${path}/grants/app`, { grant: 'viewer' })).toMatchObject({
      role: 'member',
      grants: { app: 'viewer' },
    });
    expect(await items(other, 'repos')).toMatchObject([{ name: 'app', role: 'viewer', source: null, workers: [] }]);
    await deputy.json('DELETE', `${path}/grants/app`);
    expect(await items(other, 'repos')).toMatchObject([{ role: 'member' }]);
    expect(await deputy.json('DELETE', path)).toMatchObject({ role: null });
    expect(await other.status('GET', 'repos')).toBe(401);
    expect((await changesBy(deputy.person)).filter(({ account }) => account === other.person.id)).toHaveLength(3);

    expect(await refusal(deputy, 'DELETE', 'people/deputy')).toMatch(/^409 Ask another admin/);
    expect(await refusal(deputy, 'PUT', `people/${boss.person.id}`, { role: 'viewer' })).toMatch(
      /^409 They are in PATCHBAY_ADMINS/,
    );
    expect(await refusal(deputy, 'PUT', 'people/api:admin', { role: 'viewer' })).toMatch(/^404 Nobody is known/);
    const ids = (await stack.api.pages('people?limit=300')).flat().map(({ id }) => id);
    expect(ids).toEqual([...new Set([...ids, ...stack.env.PATCHBAY_MEMBERS.split(',')])]);
  });

  test('a rule is stored in one spelling, holds in the next turn, and is the one that chat lists', async () => {
    const rule = { effect: 'deny', rule: 'Bash(touch ruled-out:*)', repo: 'app' };
    expect(await admin('POST', 'rules', { ...rule, rule: ' bash(touch ruled-out:*) ' })).toEqual(rule);
    const thread = begin(
      stack,
      'telegram',
      steps(bash('touch ruled-out'), ({ results }) => ({ text: results[0].text })),
    );
    await sees(thread, 'Refused');
    thread.say('/permissions');
    await sees(thread, `deny ${rule.rule}`);

    expect(await refusal(stack.api, 'POST', 'rules', { effect: 'deny', rule: 'rm -rf' })).toMatch(
      /^400 That is not a rule\. Write one like Bash/,
    );
    expect(await stack.api.status('POST', 'rules', { ...rule, repo: 'nowhere' })).toBe(404);
    expect(await stack.api.status('DELETE', `rules?${new URLSearchParams({ ...rule, effect: 'allow' })}`)).toBe(404);
    await admin('DELETE', `rules?${new URLSearchParams(rule)}`);
    expect(await items(stack.api, 'rules')).not.toContainEqual(rule);
  });

  test('a profile keeps the fields that a change leaves out, and a session can choose it', async () => {
    await admin('PATCH', 'profiles/Deep', {
      model: 'Anthropic/claude-opus-5-6',
      effort: 'high',
      smallModel: 'far/away',
    });
    expect(await admin('PATCH', 'profiles/deep', { effort: null })).toEqual({
      name: 'deep',
      model: 'anthropic/claude-opus-5-6',
      smallModel: 'far/away',
      unreachable: ['far/away'],
    });
    expect((await stack.api.chat({ text: '/model deep' })).notices[0]).toContain('claude-opus-5-6');
    expect(await refusal(stack.api, 'PATCH', 'profiles/deep', { model: 'opus' })).toMatch(
      /^400 model: expected vendor\/model/,
    );
    await admin('DELETE', 'profiles/deep');
    expect(await stack.api.status('DELETE', 'profiles/deep')).toBe(404);
  });

  test('people share a repo’s memory, and nobody else sees their own, not even in the audit log', async () => {
    const [author, viewer] = await Promise.all([member(), member()]);
    await admin('PUT', `people/${viewer.person.id}`, { role: 'viewer' });
    const shared = await author.json('POST', 'memory', { repo: 'app', text: 'Zebras   deploy\non Fridays' });
    const own = await author.json('POST', 'memory', { repo: null, text: 'Zebras worry me' });
    expect(await author.json('POST', 'memory', { repo: 'app', text: shared.text })).toEqual(shared);
    expect(await items(author, 'memory?q=zebra')).toEqual([own, shared]);
    expect(await items(author, 'memory?q=zebra+friday')).toEqual([shared]);
    expect(await items(author, 'memory?personal=true')).toEqual([own]);
    for (const api of [viewer, boss]) expect(await items(api, 'memory?q=zebra')).toEqual([shared]);
    author.dm.say('/memory zebras');
    await sees(author.dm, 'Zebras deploy on Fridays');

    expect(await viewer.status('POST', 'memory', { repo: 'app', text: 'Mine' })).toBe(403);
    expect([
      await viewer.status('DELETE', `memory/${shared.id}`),
      await boss.status('DELETE', `memory/${own.id}`),
    ]).toEqual([404, 404]);
    for (const { id } of [shared, own]) await author.json('DELETE', `memory/${id}`);
    const audited = JSON.stringify(await changesBy(author.person));
    expect([audited.includes('Fridays'), audited.includes('worry')]).toEqual([true, false]);
  });

  test.each(['telegram', 'slack'])(
    'a member’s job on %s runs in their name, reports to their DM, and is theirs alone',
    async (platform) => {
      const person = stack[platform].person(++people);
      const [owner, other] = await Promise.all([
        signedIn(person, platform === 'slack' ? stack.slack.openDirect(person) : undefined),
        member(),
      ]);
      const request = [
        'POST',
        'schedules',
        { when: 'webhook', task: `report for ${platform}` },
        { 'idempotency-key': 'same' },
      ];
      const [job, theirs] = await Promise.all(
        [owner, other].map(async (api) => (await api.request(...request)).json()),
      );
      expect([job.owner.id, theirs.owner.id]).toEqual([person.id, other.person.id]);
      expect(await items(owner, 'schedules')).toEqual([{ ...job, secret: undefined }]);
      for (const [method, path] of [
        ['DELETE', ''],
        ['GET', '/runs'],
        ['POST', '/runs'],
        ['POST', '/secret'],
        ['POST', '/stop'],
      ])
        expect(await other.status(method, `schedules/${job.id}${path}`)).toBe(404);
      expect(await owner.status('POST', 'schedules', { when: 'hourly', task: 'x', mode: 'bypassPermissions' })).toBe(
        403,
      );
      const { id: sessionId } = await other.json('POST', 'sessions', {});
      expect(await owner.status('POST', 'schedules', { when: 'hourly', task: 'x', sessionId })).toBe(404);

      const { secret } = await owner.json('POST', `schedules/${job.id}/secret`);
      expect([secret.length, secret === job.secret]).toEqual([job.secret.length, false]);
      stack.model.on(job.task, () => ({ text: `Done on ${platform}` }));
      await owner.json('POST', `schedules/${job.id}/runs`);
      const threads = () => (platform === 'slack' ? stack.slack.directThreads(person) : [owner.dm]);
      await until(() => threads().some((thread) => showing(thread, `Done on ${platform}`).length > 0));
      await until(async () => (await items(owner, `schedules/${job.id}/runs`))[0].outcome === 'done');
      expect(await refusal(owner, 'POST', `schedules/${job.id}/stop`)).toBe(`409 Job ${job.id} is not running.`);
    },
  );

  test('a member sees only their own usage', async () => {
    const [spender, idle] = await Promise.all([member(), member()]);
    await sees(begin(stack, 'telegram', undefined, spender.dm), 'Echo');
    const own = await spender.json('GET', 'usage');
    expect(own.people).toMatchObject([{ id: spender.person.id, name: spender.person.name, calls: 1 }]);
    expect(await admin('GET', `usage?person=${spender.person.id}`)).toEqual(own);
    expect((await idle.json('GET', 'usage')).total.calls).toBe(0);
    expect(await idle.status('GET', `usage?person=${spender.person.id}`)).toBe(403);
  });

  test('an undelivered sign-in link is listed without its text, and can be discarded', async () => {
    const dm = stack.telegram.open(stack.telegram.person(++people));
    dm.fail({ kind: 'refused', containing: 'signs you in' });
    dm.say('/console');
    const reader = apiAt(stack.url, (await admin('POST', 'tokens', { name: 'reader', scope: 'read-only' })).token);
    const find = async () =>
      (await items(reader, 'undelivered')).find(({ conversationId }) => conversationId === dm.id);
    const dead = await until(find);
    expect(dead).toMatchObject({ kind: 'notice', markdown: null });
    await admin('DELETE', `undelivered/${dead.id}`);
    expect([await find(), await stack.api.status('POST', `undelivered/${dead.id}/retry`)]).toEqual([undefined, 404]);
  });

  test('a plugin is pinned, brings its skills, and moves only when it is updated', async () => {
    const source = makeRepo({ 'skills/greet/SKILL.md': skill('Greets.') }, 'extras');
    const added = await boss.json('POST', 'plugins', { source });
    commitFiles(source, { 'skills/wave/SKILL.md': skill('Waves.') });
    const found = await admin('GET', 'skills');
    expect(found.items.filter(({ origin }) => origin.kind !== 'bundled')).toEqual([
      {
        name: 'tidy',
        description: 'Tidies up.',
        origin: { kind: 'repo', name: 'app' },
        forPeople: true,
        forModel: true,
      },
      {
        name: 'greet',
        description: 'Greets.',
        origin: { kind: 'plugin', name: 'extras' },
        forPeople: true,
        forModel: true,
      },
    ]);
    expect(found.problems).toEqual([expect.stringContaining('broken/SKILL.md')]);

    expect(await refusal(boss, 'POST', 'plugins/extras/update', { ref: 'nowhere' })).toMatch(
      /^409 .*has no branch, tag or commit nowhere/,
    );
    const updated = await boss.json('POST', 'plugins/extras/update', {});
    expect([updated.commit === added.commit, await items(boss, 'plugins')]).toEqual([false, [updated]]);
    await boss.json('DELETE', 'plugins/extras');
    expect((await changesBy(boss.person)).filter(({ plugin }) => plugin).map(({ to }) => to)).toEqual([
      added,
      updated,
      null,
    ]);
  });
});

test('MCP servers are listed without their secrets, tested and restarted, and a test leaves nothing behind', async () => {
  const untrusted = await admin('GET', 'mcp');
  expect(untrusted).toMatchObject({
    items: [{ name: 'own', shared: true }],
    problems: [expect.stringContaining('not trusted')],
  });
  await admin('PATCH', 'repos/app', { trusted: true });
  const listed = await admin('GET', 'mcp?repo=app');
  expect(listed.items.slice(1)).toMatchObject([
    { name: 'local', state: 'stopped', shared: false, tools: null },
    { name: 'missing' },
  ]);
  expect(JSON.stringify(listed)).not.toMatch(new RegExp(`${SECRET}|API_KEY|server\\.mjs`));

  const workspaces = () =>
    existsSync(join(stack.home, 'workspaces')) ? readdirSync(join(stack.home, 'workspaces')) : [];
  const before = workspaces();
  const [local, missing, own] = await Promise.all(
    ['local/test', 'missing/test', 'own/restart'].map((path) => admin('POST', `mcp/${path}`)),
  );
  for (const working of [local, own])
    expect(working).toMatchObject({ state: 'ready', failure: null, tools: expect.arrayContaining(['grow']) });
  expect(missing).toMatchObject({ state: 'failed', failure: expect.stringContaining('no-such-program') });
  await until(() => !anyProcessWith(marks.local));
  expect(workspaces()).toEqual(before);
  expect(await stack.api.status('POST', 'mcp/nothing/test')).toBe(404);
  expect(await stack.api.status('GET', 'mcp?worker=wrk_0')).toBe(404);
  await admin('PATCH', 'repos/app', { trusted: false });
});

test('a repo is added only if a worker can fetch it, and an address with a secret is neither kept nor repeated', async () => {
  for (const source of [
    `https://me:${SECRET}@127.0.0.1/a.git`,
    `ssh://me:${SECRET}@127.0.0.1/a`,
    `https://127.0.0.1/a?t=${SECRET}`,
  ])
    for (const noun of ['repos', 'plugins']) {
      const said = await refusal(stack.api, 'POST', noun, { source });
      expect([said.slice(0, 3), said.includes(SECRET)]).toEqual(['400', false]);
    }
  expect(await refusal(stack.api, 'POST', 'repos', { source: join(folder, 'absent') })).toMatch(
    /^409 I cannot fetch absent/,
  );

  const source = makeRepo({ 'a.txt': 'a' }, 'second');
  expect(await admin('POST', 'repos', { source })).toMatchObject({ name: 'second', added: true, source, online: true });
  expect((await stack.api.pages('repos?limit=1')).map(([{ name }]) => name)).toEqual(['app', 'second']);
  expect(await refusal(stack.api, 'POST', 'repos', { source })).toMatch(/^400 There is a repo named second/);
  expect(await refusal(stack.api, 'DELETE', 'repos/app')).toMatch(/^409 .*PATCHBAY_REPOS/);
  expect(await stack.api.status('PATCH', 'repos/second', { trusted: true, model: 'no-such-profile' })).toBe(400);
  const approvers = { named: [boss.person.id], secondPerson: true };
  expect(await admin('PATCH', 'repos/second', { approvers })).toMatchObject({ approvers, trusted: false });

  const [outsider, bound] = await Promise.all([member(), member()]);
  await admin('PUT', `people/${outsider.person.id}/grants/second`, { grant: 'none' });
  await admin('POST', 'rules', { effect: 'ask', rule: 'Edit(hidden/**)', repo: 'second' });
  await admin('POST', 'memory', { repo: 'second', text: 'Hidden' });
  for (const path of ['repos', 'rules', 'memory']) {
    expect(JSON.stringify(await items(bound, path))).toContain('"second"');
    expect(JSON.stringify(await items(outsider, path))).not.toContain('"second"');
  }
  for (const path of ['memory', 'skills', 'mcp']) expect(await outsider.status('GET', `${path}?repo=second`)).toBe(404);

  await admin('PUT', `bindings/${bound.person.id.toUpperCase()}`, { repo: 'second' });
  bound.dm.say('/repo');
  await sees(bound.dm, 'New sessions here use second');
  await admin('DELETE', `bindings/${bound.person.id}`);
  await admin('DELETE', 'repos/second');
  expect([await items(stack.api, 'bindings'), (await items(stack.api, 'repos')).length]).toEqual([[], 1]);
});
