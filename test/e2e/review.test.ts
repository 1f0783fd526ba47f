/** @module-tag slow */
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bash } from '../fakes/model/index.ts';
import { png } from '../support/documents.ts';
import { makeRepo, writeFiles } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { sharedStack } from '../support/surfaces.ts';
import { rests, sees, seesCard, showing } from '../support/talk.ts';
import { until } from '../support/until.ts';

const files = { 'a.txt': 'a\n', 'b.txt': 'b\n', 'gone.txt': 'gone\n', '.gitignore': '*.log\n' };
const KEY = `sk-ant-api03-${'made0up1'.repeat(6)}`;
const git = (cwd, ...args) => execFileSync('git', args, { cwd, encoding: 'utf8' }).trim();
let jobs = 0;

const inOrder =
  (...replies) =>
  () =>
    replies.shift() ?? { text: 'Done.' };

/** A conversation in which the model does each job by one shell command. */
function talkTo(stack, sessionId?) {
  const talk = {
    get id() {
      return sessionId;
    },
    async say(text) {
      const result = await stack.api.chat({ sessionId, text });
      sessionId = result.sessionId;
      return { ...result, text: result.events.map(({ markdown }) => markdown ?? '').join('\n') };
    },
    job(command) {
      const marker = `job ${++jobs}.`;
      stack.model.on(marker, inOrder(bash(command)));
      return talk.say(marker);
    },
    tap: ({ events }, label) =>
      stack.api.press({ sessionId, approval: events.findLast(({ buttons }) => buttons?.length) }, label),
    /** What the model is sent for a plain message. */
    async transcript() {
      const marker = `look ${++jobs}.`;
      stack.model.on(marker, () => ({ text: 'Seen.' }));
      await talk.say(marker);
      return JSON.stringify(stack.model.requestsWith(marker)[0].body.messages);
    },
    file: (path) => stack.workspaceFile(sessionId, path),
    root: () => join(stack.home, 'workspaces', sessionId, 'repo'),
    git: (...args) => git(talk.root(), ...args),
  };
  return talk;
}

const sentFile = async (stack, { events }) =>
  (await stack.api.request('GET', `files/${events.find(({ file }) => file).file.id}`)).text();

const ALL_FOUR = 'echo A > a.txt && git commit -qam One && echo B > b.txt && echo new > "né w.txt" && rm gone.txt';

describe('with workspaces that stay', () => {
  const stack = sharedStack({ files, env: { PATCHBAY_MODE: 'bypassPermissions' } });

  test.concurrent('a turn’s commits, edits, new and deleted files are shown, undone and redone', async () => {
    const talk = talkTo(stack);
    const turn = await talk.job(`${ALL_FOUR} && printf '\\0\\1' > logo.bin && echo kept > build.log`);
    const answer = turn.events.find(({ type }) => type === 'answer');
    expect(answer.footer).toMatch(/^5 files changed \(\+3 −3\)/);
    expect(answer.buttons.map(({ label }) => label)).toEqual(['Diff', 'Undo', 'Open PR']);

    const [diff] = (await talk.tap(turn, 'Diff')).answers;
    for (const line of [
      '`a.txt` +1 −1',
      '`b.txt` +1 −1',
      '`né w.txt` new',
      '`gone.txt` deleted',
      'new, binary',
      '\n+B\n',
    ])
      expect(diff).toContain(line);

    expect((await talk.tap(turn, 'Undo')).notices).toEqual([expect.stringMatching(/^Undid .*`a.txt`.*its commits/)]);
    expect(talk.git('status', '--porcelain')).toBe('');
    expect(talk.git('rev-parse', 'HEAD')).toBe(git(stack.repo, 'rev-parse', 'HEAD'));
    expect(talk.file('build.log')).toBe('kept\n');
    expect(await talk.transcript()).toMatch(/undid the changes.*a\.txt/);

    await talk.say('/redo');
    expect(['a.txt', 'b.txt', 'né w.txt', 'gone.txt'].map(talk.file)).toEqual(['A\n', 'B\n', 'new\n', undefined]);
    expect(talk.git('log', '--format=%s', `${git(stack.repo, 'rev-parse', 'HEAD')}..`)).toBe('One');
  });

  test.concurrent('/undo goes back turn by turn, and a late button undoes no other turn', async () => {
    const talk = talkTo(stack);
    const first = await talk.job('echo 1 > a.txt');
    await talk.job('rm a.txt && mkdir a.txt && echo 2 > a.txt/$(printf "\\377\\n\\"x")');
    expect((await talk.job('cat b.txt')).events.some(({ buttons }) => buttons?.length)).toBe(false);
    expect((await talk.tap(first, 'Undo')).notices[0]).toContain('no longer the latest');
    await talk.say('/undo');
    expect(talk.file('a.txt')).toBe('1\n');
    await talk.say('/undo');
    expect(talk.file('a.txt')).toBe('a\n');
    expect((await talk.say('/undo')).text).toContain('nothing to undo');
    await talk.job('echo 3 > b.txt');
    expect((await talk.say('/redo')).text).toContain('nothing to redo');
  });

  test.concurrent('secret and ignored files are not shown, sent or undone', async () => {
    const talk = talkTo(stack);
    await talk.job('echo mine > old.log');
    const turn = await talk.job('rm .gitignore; seq 2000 > long.txt; echo TOKEN=hush > .env.local');
    expect(turn.answers).toEqual(['Done.']);
    stack.writeWorkspaceFile(talk.id, 'notes.txt', `key ${KEY}\n`);

    const diff = await talk.say('/diff');
    const patch = await sentFile(stack, diff);
    expect(patch).toContain('\n+2000\n');
    expect(diff.text + patch).not.toMatch(/hush|\.env|made0up1/);
    expect(await sentFile(stack, await talk.say('/get “notes.txt”'))).toMatch(/^key (?!.*made0up1made0up1)/);
    for (const path of ['.env.local', '../git/config', 'nothing.txt'])
      expect((await talk.say(`/get ${path}`)).notices).toEqual([expect.stringContaining('I cannot send that')]);

    await talk.say('/undo');
    expect(['.env.local', 'old.log', 'long.txt'].map(talk.file)).toEqual(['TOKEN=hush\n', 'mine\n', undefined]);
  });

  test.concurrent('/run asks as any command would, calls no model, and /diff works while it waits', async () => {
    const talk = talkTo(stack);
    await talk.job('echo B > b.txt');
    await talk.say('/mode manual');
    const asked = await talk.say('/run echo “two  words” | tee ran.txt');
    expect(talk.file('ran.txt')).toBeUndefined();
    expect((await talk.say('/diff')).text).toContain('`b.txt`');
    expect((await stack.api.press(asked, 'Allow')).answers[0]).toContain('```\ntwo  words\n```');
    expect(stack.model.requestsWith('two  words')).toEqual([]);
    expect(await talk.transcript()).toContain('two  words');
    await talk.say('/undo');
    expect(['ran.txt', 'b.txt'].map(talk.file)).toEqual([undefined, 'B\n']);
  });

  test.concurrent('/fork copies the conversation, files and commits, and the two then part', async () => {
    const origin = talkTo(stack);
    await origin.job(ALL_FOUR);
    const fork = talkTo(stack, origin.id);
    expect((await fork.say('/fork Other way')).text).toContain('Forked as “Other way”');
    await fork.job('echo fork >> b.txt');
    expect(await fork.transcript()).toContain('git commit -qam One');
    expect([fork.file('b.txt'), origin.file('b.txt')]).toEqual(['B\nfork\n', 'B\n']);
    expect(fork.git('rev-parse', 'HEAD')).toBe(origin.git('rev-parse', 'HEAD'));
    expect(fork.git('branch', '--show-current')).not.toBe(origin.git('branch', '--show-current'));
  });

  test.concurrent('twenty threads edit one file at once, and each sees only its own', {
    timeout: 120_000,
  }, async () => {
    const talks = Array.from({ length: 20 }, () => talkTo(stack));
    const diffs = await Promise.all(
      talks.map((talk, index) => talk.job(`echo thread${index} >> a.txt`).then(() => talk.say('/diff'))),
    );
    expect(diffs.map(({ text }) => text.match(/thread\d+/g))).toEqual(talks.map((_, index) => [`thread${index}`]));
    expect(git(stack.repo, 'status', '--porcelain')).toBe('');
  });

  test.concurrent('what a stopped command left is undone', async () => {
    const talk = talkTo(stack);
    await talk.job('true');
    const running = talk.job('echo half > a.txt; sleep 100');
    await until(() => talk.file('a.txt') === 'half\n');
    await Promise.all([talk.say('/stop'), running]);
    await talk.say('/undo');
    expect(talk.file('a.txt')).toBe('a\n');
  });

  test.concurrent('a fork has the images too, and a viewer cannot undo', async () => {
    const thread = stack.open(stack.telegram);
    stack.model.on('see this', inOrder(bash('echo A > a.txt')));
    thread.say('see this', { files: [{ name: 'shot.png', mediaType: 'image/png', content: png(20, 10) }] });
    thread.click(await seesCard(thread), 'Allow');
    await seesCard(thread, 'Done.', 'Undo');
    const origin = await rests(thread);
    thread.say('/fork');
    await sees(thread, 'What shall I try here?');
    const fork = await rests(thread);
    expect(fork.sessionId).not.toBe(origin.sessionId);

    stack.model.on('look again', () => ({ text: 'Seen again.' }));
    thread.say('look again');
    await sees(thread, 'Seen again.');
    expect(stack.model.requestsWith('look again')[0].messages[0].images).toEqual([png(20, 10)]);

    await stack.api.chat({ text: `/team add ${thread.person.id} viewer` });
    thread.say('/undo');
    await sees(thread, '/undo is for members');
    thread.say('/queue /undo');
    await until(() => showing(thread, '/undo is for members').length === 2);
    expect(stack.workspaceFile(fork.sessionId, 'a.txt')).toBe('A\n');
  });

  test('undo and redo outlast a kill -9', async () => {
    const talk = talkTo(stack);
    await talk.job('echo 1 > a.txt');
    await talk.job('echo 2 > a.txt');
    await talk.say('/undo');
    await stack.gateway.kill();
    await stack.gateway.start();
    await talk.say('/redo');
    expect(talk.file('a.txt')).toBe('2\n');
  });
});

describe.concurrent('with idle workspaces removed at once', () => {
  const own = makeRepo(files);
  let stack;
  beforeAll(async () => {
    const env = {
      PATCHBAY_MODE: 'bypassPermissions',
      PATCHBAY_KEEP_WORKSPACES_HOURS: '0',
      PATCHBAY_REPOS: `app=${makeRepo(files)},own=${own}`,
      PATCHBAY_IN_PLACE: 'own',
    };
    stack = await startStack({ env });
  });
  afterAll(() => stack.close());

  async function talkOn(repo) {
    const talk = talkTo(stack);
    await talk.say(`/repo ${repo}`);
    return talk;
  }
  const kept = (talk) => until(() => stack.output().match(new RegExp(`${talk.id}.*stays|stays.*${talk.id}`)));

  test('one comes back with its edits, commits and undo history', async () => {
    const talk = await talkOn('app');
    const removed = () => until(() => !existsSync(talk.root()));
    await talk.job(`echo forced > kept.log && git add -f kept.log && ${ALL_FOUR}`);
    await removed();
    await talk.job('echo later > b.txt');
    await removed();
    const state = async () => (await talk.say('/run git log -1 --format=%s; git status -s; cat b.txt')).text;
    expect(await state()).toMatch(/```\nOne\n M b.txt\n D gone.txt\n\?\? "n.* w.txt"\nlater\n```/);
    await talk.say('/undo');
    await removed();
    expect(await state()).toContain('\nB\n');
  });

  test.each([
    ['is over the cap', 'head -c 22000000 /dev/urandom > big.bin'],
    ['has a stash', 'echo 1 > a.txt && git stash'],
    ['has a secret file that no checkpoint holds', 'echo A=1 > .env.test'],
    ['has a repo inside it', 'git init -q inner && echo 1 > inner/x'],
  ])('one that %s stays', async (_, command) => {
    const talk = await talkOn('app');
    await talk.job(command);
    await kept(talk);
    expect(talk.file('b.txt')).toBe('b\n');
  });

  test('a user’s own checkout stays, and undo never discards their edits', async () => {
    const read = (path) => readFileSync(join(own, path), 'utf8');
    writeFiles(own, { 'b.txt': 'mine before\n' });
    git(own, 'add', 'b.txt');
    const talk = await talkOn('own');
    await talk.job('echo agent > a.txt && echo agent >> b.txt && echo new > new.txt');
    await kept(talk);

    writeFiles(own, { 'a.txt': 'mine after\n', 'other.txt': 'mine too\n' });
    expect((await talk.say('/undo')).text).toMatch(/I changed nothing: `a.txt`\./);
    expect(['a.txt', 'new.txt'].map(read)).toEqual(['mine after\n', 'new\n']);

    writeFiles(own, { 'a.txt': 'agent\n' });
    await talk.say('/undo');
    expect(['a.txt', 'b.txt', 'other.txt'].map(read)).toEqual(['a\n', 'mine before\n', 'mine too\n']);
    expect(git(own, 'status', '--porcelain')).toBe('M  b.txt\n?? other.txt');

    // They edit while the turn waits for an approval, which is between two of its tools.
    const write = { calls: [{ name: 'write', input: { path: 'a.txt', content: 'agent\n' } }] };
    stack.model.on('two tools', inOrder(write, bash('rm gone.txt')));
    await talk.say('/mode acceptEdits');
    const asked = await talk.say('two tools');
    rmSync(join(own, 'other.txt'));
    writeFiles(own, { 'b.txt': 'mine between\n' });
    await stack.api.press(asked, 'Allow');
    await talk.say('/undo');
    expect(['a.txt', 'b.txt', 'gone.txt'].map(read)).toEqual(['a\n', 'mine between\n', 'gone\n']);
    expect(existsSync(join(own, 'other.txt'))).toBe(false);
  });
});
