// `patchbay admin` as a real process. Each run costs a start of Node, so the tour of every command is among the slow tests.
import { execFile } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { bash, steps } from '../fakes/model/index.ts';
import { signIn } from '../support/api.ts';
import { freePort } from '../support/loopback.ts';
import { BUILT_BIN } from '../support/program.ts';
import { makeRepo, scratchFolder } from '../support/scratch.ts';
import { STRANGER } from '../support/stack.ts';
import { begin, sharedStack } from '../support/surfaces.ts';
import { sees } from '../support/talk.ts';
import { until } from '../support/until.ts';

/** More than one page of them. */
const MEMBERS = Array.from({ length: 1200 }, (_, index) => `telegram:${100_002 + index}`);
const stack = sharedStack({ env: { PATCHBAY_MEMBERS: MEMBERS.join() } });

const run = (args: string[], env = {}) =>
  new Promise((resolve) => {
    const { PATCHBAY_HOME, PATCHBAY_ADMIN_TOKEN } = stack.env;
    const options = { env: { PATCHBAY_HOME, PATCHBAY_ADMIN_TOKEN, ...env }, cwd: scratchFolder('cwd') };
    execFile(process.execPath, [BUILT_BIN, 'admin', ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });

/** `more` is for arguments with spaces in them. */
async function admin(line: string, ...more: string[]) {
  const { code, stdout, stderr } = await run([...line.split(' '), ...more]);
  expect({ line, code, stderr }).toEqual({ line, code: 0, stderr: '' });
  return stdout;
}
const json = async (line: string, ...more: string[]) => JSON.parse(await admin(`--json ${line}`, ...more));

describe.concurrent('patchbay admin', () => {
  test('shows a request whole and harmless, and allows it', async () => {
    stack.model.on('clear the', steps(bash('printf "\x1b[2J" > out\ntouch tail-marker'), { text: 'Cleared.' }));
    const { sessionId, approval } = await stack.api.chat({
      text: 'clear the \x1b]0;title\x07 \x9b2J screen',
      repo: 'app',
    });
    const [pending, sessions] = await Promise.all([admin('approvals'), admin('sessions --status WAITING')]);
    expect(pending).toContain('  │ printf "\\u{1b}[2J" > out\n  │ touch tail-marker');
    expect(sessions).toMatch(new RegExp(`^${sessionId} +waiting +app +admin .* clear the`, 'm'));
    expect(pending + sessions).not.toMatch(/(?!\n)\p{Cc}/u);
    expect(await admin(`approvals allow ${approval.id}`)).toBe('Allowed.\n');
    await until(() => stack.workspaceFile(sessionId, 'tail-marker') !== undefined);
  });

  test('--json prints a whole list, or as much as was asked for', async () => {
    for (const usd of [11, 12]) await stack.api.json('PATCH', 'budgets/turn', { usd });
    const [people, entries] = await Promise.all([json('people'), json('audit -n 1')]);
    expect(people.map(({ id }) => id)).toEqual(expect.arrayContaining(MEMBERS));
    expect(entries).toHaveLength(1);
  });

  test.each([
    ['workers drian first', {}, 'Did you mean drain?'],
    ['repos remove nowhere', {}, 'There is no repo named nowhere. “patchbay admin repos” lists them.'],
    ['status', { PATCHBAY_ADMIN_TOKEN: 'a-made-up-token-that-is-wrong' }, 'refused the token'],
  ])('%s fails, saying what to do', async (line, env, words) => {
    expect(await run(line.split(' '), env)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(words) });
  });
});

describe.concurrent('every command of patchbay admin', { tags: ['slow'] }, () => {
  test('status, the console and tokens', async () => {
    expect(await admin('status')).toMatch(/^Workers +1 of \d online.*^Problems +none$/ms);
    const browser = await signIn(stack.url, (await admin('console')).split('\n')[0]);
    expect(await browser.json('GET', 'me')).toMatchObject({ role: 'admin' });
    const [token] = (await admin('tokens add nightly')).split('\n');
    const asToken = (line) => run(line.split(' '), { PATCHBAY_ADMIN_TOKEN: token });
    expect((await asToken('tokens')).stdout).toMatch(/nightly +read-only/);
    expect((await asToken('tokens revoke nightly')).code).toBe(1);
    await admin('tokens revoke Nightly');
    expect((await asToken('tokens')).stderr).toContain('refused the token');
    const elsewhere = { PATCHBAY_GATEWAY_URL: `http://127.0.0.1:${await freePort()}` };
    expect((await run(['status'], elsewhere)).stderr).toContain('Cannot reach a gateway');
  });

  test('sessions, and a question', async () => {
    stack.model.on(
      'choose',
      steps({ calls: [{ name: 'ask', input: { question: 'Which?', options: ['Red', 'Blue'] } }] }, ({ results }) => ({
        text: `Quokka ${results[0].text}`,
      })),
    );
    const { sessionId: id, approval } = await stack.api.chat({ text: 'choose', repo: 'app' });
    await admin(`approvals pick ${approval.id} 2`);
    await until(async () => (await stack.api.json('GET', `sessions/${id}`)).status === 'done');
    expect(await json('sessions --search', 'quokka blue')).toMatchObject([{ id }]);
    expect(await admin(`sessions rename ${id}`, 'A title')).toMatch(/^Title +A title$/m);
    await admin(`sessions archive ${id}`);
    expect(await json('sessions --archived')).toMatchObject([{ id }]);
    expect(await admin('usage --by repo')).toMatch(/^app +<?\$.*\ntotal /m);
    await admin(`sessions delete ${id}`);
    expect(await stack.api.status('GET', `sessions/${id}`)).toBe(404);
  });

  test('people', async () => {
    const person = stack.telegram.person(STRANGER);
    const dm = begin(stack, 'telegram', undefined, stack.telegram.open(person));
    const [code] = (await sees(dm, 'pairing code')).text.match(/\w{4}-\w{4}/);
    expect(await admin('people waiting')).toContain(person.id);
    expect(await admin(`people pair ${code} Viewer`)).toMatch(/User9000 +viewer/);
    expect(await admin('people grant User9000 app member')).toContain('app:member');
    expect(await json(`people set ${person.id} admin`)).toMatchObject({ name: person.name, role: 'admin' });
    expect(await json(`people remove ${person.id}`)).toMatchObject({ role: null, grants: {} });
  });

  test('repos, rules, budgets and profiles', async () => {
    await admin('repos add', makeRepo({ a: 'a' }, 'second'));
    expect(await admin('profiles set deep --model far/away --effort High')).toMatch(
      /deep +far\/away +high.*No worker can reach/s,
    );
    expect(await json('repos set second --trusted on --model deep')).toMatchObject({ trusted: true, model: 'deep' });
    expect(await admin('repos approvers second slack:u1,telegram:2 --second')).toContain('slack:U1, telegram:2, never');
    expect(await admin('repos bind slack:c0abc second')).toContain('slack:C0ABC');
    expect(await admin('rules add deny --repo second', 'bash(git push:*)')).toBe(
      'Added for second: deny Bash(git push:*)\n',
    );
    await admin('rules remove deny --repo second', 'Bash(git push:*)');
    expect(await json('budgets set session 2M tokens')).toMatchObject({ usd: 50, tokens: 2_000_000 });
    expect((await run(['budgets', 'set', 'turn', '1,5'])).stderr).toContain('is not an amount');
    expect(await admin('audit --action changed')).toContain('profile deep → model: far/away · effort: high');
  });

  test('schedules and undelivered messages', async () => {
    const { id } = await json('schedules add --repo app', 'every day at 9', 'tidy up');
    expect(await admin(`schedules pause ${id}`)).toContain('paused');
    const { sessionId } = await json(`schedules run ${id}`);
    expect(await admin(`schedules runs ${id}`)).toContain(sessionId);
    await admin(`schedules delete ${id}`);

    const dm = stack.open(stack.telegram);
    await stack.api.json('PUT', `bindings/${dm.person.id}`, { repo: 'app' });
    const mend = dm.fail({ kind: 'refused', containing: 'Echo: lost' });
    dm.say('lost');
    await sees(dm, 'could not deliver');
    const [dead] = await json('undelivered');
    mend();
    await admin(`undelivered retry ${dead.id}`);
    await sees(dm, 'Echo: lost');
  });
});

// Apart from the rest, since a repo can be added by its path only while there is one worker.
test('patchbay admin workers', { tags: ['slow'] }, async () => {
  expect(await admin('workers add box --labels gpu,linux')).toContain('worker --join');
  expect(await json('workers set box --name crate --repos app')).toMatchObject({
    labels: ['gpu', 'linux'],
    allowedRepos: ['app'],
  });
  expect(await json('workers drain crate')).toMatchObject({ drained: true });
  expect(await json('workers rotate crate')).toHaveProperty('token');
  await admin('workers revoke crate');
  expect(await admin('workers')).not.toContain('crate');
});
