import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { UserError } from '../../base/log.ts';
import { START_KEY } from '../../protocol/repos.ts';
import { serveOnLoopback } from '../../test/support/loopback.ts';
import { commitFiles, git, makeRepo, scratchFolder, writeFiles } from '../../test/support/scratch.ts';
import { workerOn } from '../../test/support/turn.ts';
import { Spawner } from '../process/spawner.ts';
import { Workspaces } from './workspaces.ts';

const versionIn = (worker) => worker.newTurn().bash('cat version');
const noticesOf = ({ log }) => log.flatMap((event) => event.user ?? []);
function begunAt(repo) {
  const commit = git(repo, 'rev-parse', 'HEAD');
  return [{ type: 'state', key: 'origin', value: { commit, settingsCommit: commit, branch: 'main' } }];
}

function repoWithHistory() {
  const repo = makeRepo({ version: '1' });
  commitFiles(repo, { version: '2' });
  return repo;
}

test('sessions share nothing, and the user’s checkout is untouched', async () => {
  const repo = repoWithHistory();
  writeFiles(repo, { version: 'uncommitted', '.env': 'private' });
  const snapshot = () =>
    readdirSync(repo, { recursive: true }).map((path) => [path, statSync(join(repo, path)).ctimeMs]);
  const before = snapshot();
  const worker = workerOn(repo);
  const [a, b] = [worker.newTurn(), worker.newTurn()];
  await Promise.all([a.workspace.root(), b.workspace.root()]);

  await a.bash('echo a > version; git commit -qam Mine; git tag mine; touch new; git stash -uq; git gc -q --prune=now');
  expect(await a.bash('git log --format=%s -1; git fsck --no-dangling')).toBe('Mine');
  expect(await b.bash('ls -A; cat version; git status -s; git tag; git stash list')).toBe('.git\nversion\n2');
  expect(await b.bash('git branch --format="%(refname:short)"')).toBe(b.workspace.branch);
  expect(a.workspace.branch).not.toBe(b.workspace.branch);
  expect(snapshot()).toEqual(before);
});

test('a new session sees new commits, and an old one keeps its own, even after a rewrite', async () => {
  const repo = repoWithHistory();
  const worker = workerOn(repo);
  const log = begunAt(repo);
  expect(await versionIn(worker)).toBe('2');
  git(repo, 'reset', '--hard', 'HEAD~');
  commitFiles(repo, { version: '3' });
  expect(await versionIn(worker)).toBe('3');
  expect(await worker.newTurn({ log }).bash('cat version')).toBe('2');
});

test('a session with no checkout yet begins at the repo’s head, however its refs are kept', async () => {
  const repo = repoWithHistory();
  const worker = workerOn(repo);
  const moves = [
    [],
    [],
    ['commit', '--allow-empty', '-qm', 'New'],
    ['checkout', '-qb', 'old', 'HEAD~'],
    ['pack-refs', '--all'],
  ];
  for (const args of moves) {
    if (args.length > 0) git(repo, ...args);
    expect(await worker.newTurn().workspace.baseCommit()).toBe(git(repo, 'rev-parse', 'HEAD'));
  }
});

test('git inside knows the branches and tags, and commits though the operator signs theirs', async () => {
  const repo = repoWithHistory();
  const worker = workerOn(repo);
  await versionIn(worker);
  git(repo, 'tag', '-am', 'Release', 'v2');
  writeFiles(worker.home, { '.gitconfig': '[commit]\ngpgSign=true\n[gpg]\nprogram=false\n' });
  const script = 'git describe; git commit -q --allow-empty -m New; git log --format="%an %s" origin/main..';
  expect(await worker.newTurn().bash(script)).toBe('v2\nPatchbay New');
});

describe('a clone that an errand made', () => {
  const spawner = new Spawner();
  afterAll(() => spawner.close());

  /** One session's workspace, as an errand and as an attempt each open it. */
  function sessionOn(source) {
    const options = { home: scratchFolder('home'), repos: [{ name: 'app', source }], spawner };
    const workspaces = new Workspaces({ ...options, environment: { PATH: process.env.PATH } });
    const log = [];
    const visit = { log, live: { doing() {} }, signal: new AbortController().signal };
    const open = (record) => workspaces.open('ses_1', 'app', { ...visit, record });
    return { log, errand: () => open(), attempt: () => open((event) => log.push(event)) };
  }
  const versionOf = async (workspace) => readFileSync(join(await workspace.root(), 'version'), 'utf8');

  test('is where the session begins, though the repo has moved before and since', async () => {
    const repo = repoWithHistory();
    const { errand, attempt } = sessionOn(repo);
    await attempt().baseCommit();
    commitFiles(repo, { version: '3' });
    const commit = git(repo, 'rev-parse', 'HEAD');
    await errand().root();
    commitFiles(repo, { version: '4' });
    expect([await versionOf(attempt()), await attempt().baseCommit()]).toEqual(['3', commit]);
  });

  test('gives way to the branch that is asked for afterwards', async () => {
    const repo = repoWithHistory();
    git(repo, 'branch', 'old', 'HEAD~');
    const { log, errand, attempt } = sessionOn(repo);
    await errand().root();
    log.push({ type: 'state', key: START_KEY, value: 'old' });
    expect(await versionOf(attempt())).toBe('1');
  });

  test('is shared with an attempt that needs it at the same moment', async () => {
    const { errand, attempt } = sessionOn(repoWithHistory());
    expect(await Promise.all([errand(), attempt()].map(versionOf))).toEqual(['2', '2']);
  });
});

describe('sources', () => {
  function cloneOf(repo, ...flags) {
    const clone = scratchFolder('clone');
    git(clone, 'clone', '-q', ...flags, `file://${repo}`, '.');
    return clone;
  }
  const afterGit = (repo, ...args) => {
    git(repo, ...args);
    return repo;
  };

  test.each([
    ['a file:// URL', (repo) => `file://${repo}`, '2'],
    ['a bare repo', (repo) => cloneOf(repo, '--bare'), '2'],
    ['a shallow clone', (repo) => cloneOf(repo, '--depth=1'), '2'],
    ['a detached HEAD', (repo) => afterGit(repo, 'checkout', '-q', 'HEAD~'), '1'],
    ['a branch other than main', (repo) => afterGit(repo, 'checkout', '-qb', 'release/1', 'HEAD~'), '1'],
    ['a linked worktree', (repo) => `${afterGit(repo, 'worktree', 'add', '-q', '../app x', 'HEAD~')} x`, '1'],
  ])('%s', async (_, sourceFrom, version) => {
    const turn = workerOn(sourceFrom(repoWithHistory()), { settings: { sandbox: 'off' } }).newTurn();
    const script = 'git commit -q --allow-empty -m New && git log >/dev/null && git fsck --no-dangling && cat version';
    expect(await turn.bash(script)).toBe(version);
  });

  test('an empty repo', async () => {
    const turn = workerOn(makeRepo({})).newTurn();
    expect(await turn.workspace.baseCommit()).toBeNull();
    expect(await turn.bash('echo hi > a; git add a; git commit -qm First; git log --format=%s')).toBe('First');
    expect(await turn.call('grep', { pattern: 'hi' })).toBe('a:1:hi');
  });

  test('a HEAD that names no branch is explained', async () => {
    const repo = afterGit(repoWithHistory(), 'symbolic-ref', 'HEAD', 'refs/heads/gone');
    await expect(versionIn(workerOn(repo))).rejects.toThrow('HEAD names a branch that does not exist');
  });

  test('an unreachable one fails clearly at first, and later falls back on the last fetch', async () => {
    const repo = repoWithHistory();
    const source = `${repo}-moved`;
    const worker = workerOn(source);
    const error = await versionIn(worker).catch((error) => error);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toMatch(/cannot fetch `app`.*git credentials.*does not appear to be a git repo/s);

    renameSync(repo, source);
    expect(await versionIn(worker)).toBe('2');
    renameSync(source, repo);
    const turn = workerOn(source, worker).newTurn();
    expect(await turn.bash('cat version')).toBe('2');
    expect(noticesOf(turn)).toEqual([expect.stringContaining('could not fetch')]);
  });

  test('credentials in a URL never reach the disk, and can be changed', async () => {
    const repo = repoWithHistory();
    git(repo, 'update-server-info');
    let token = 'secret-token-1';
    const server = await serveOnLoopback(({ url, headers }, _, response) => {
      const path = join(repo, '.git', url.split('?')[0]);
      if (headers.authorization !== `Basic ${btoa(`me:${token}`)}`)
        response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
      else if (existsSync(path)) response.end(readFileSync(path));
      else response.writeHead(404).end();
    });
    onTestFinished(server.close);
    const home = scratchFolder('home');
    writeFiles(home, { '.gitconfig': '[credential]\nhelper=store\n[core]\nlogAllRefUpdates=always\n' });
    const start = () => workerOn(server.url.replace('//', `//me:${token}@`), { home });

    expect(await versionIn(start())).toBe('2');
    token = 'secret-token-2';
    const turn = start().newTurn();
    expect([await turn.bash('cat version'), noticesOf(turn)]).toEqual(['2', []]);
    expect(readdirSync(join(home, 'mirrors'))).toHaveLength(1);
    expect(spawnSync('grep', ['-rl', 'secret-token', home], { encoding: 'utf8' })).toMatchObject({ status: 1 });
  });
});

describe('recovery', () => {
  test('a restart keeps the files, and clears the locks of a git that was killed', async () => {
    const repo = repoWithHistory();
    const worker = workerOn(repo);
    const first = worker.newTurn();
    await first.bash('echo edited > version; touch .git/{index,HEAD}.lock .git/$(git symbolic-ref HEAD).lock');
    writeFiles(first.workspace.mirror.path, { 'config.lock': '', 'refs/heads/main.lock': '' });
    commitFiles(repo, { version: '3' });

    const restarted = workerOn(repo, worker);
    expect(await restarted.newTurn(first).bash('git commit -qam Edit && cat version')).toBe('edited');
    expect(first.log.flatMap(({ type }) => (type === 'state' ? [] : type))).toEqual(['workspace_created']);
    expect(await versionIn(restarted)).toBe('3');
  });

  test('a half-made mirror and clone are made again', async () => {
    const worker = workerOn(repoWithHistory());
    const turn = worker.newTurn();
    writeFiles(turn.workspace.mirror.path, { 'HEAD.lock': '', 'objects/pack/tmp_pack_1': 'half' });
    writeFiles(join(worker.home, 'workspaces', `${turn.sessionId}.unfinished`), { 'repo/.git/index.lock': '' });
    expect(await turn.bash('git status -s; cat version')).toBe('2');
    expect(readdirSync(join(worker.home, 'workspaces'))).toEqual([turn.sessionId]);
  });

  test('a mirror that was deleted is fetched again, with no restart', async () => {
    const worker = workerOn(repoWithHistory());
    await versionIn(worker);
    rmSync(join(worker.home, 'mirrors'), { recursive: true });
    expect(await versionIn(worker)).toBe('2');
  });

  test.each([
    ['its clone is deleted', (worker, root) => rmSync(root, { recursive: true }) ?? worker],
    ['its folder is deleted', (worker, root) => rmSync(dirname(root), { recursive: true }) ?? worker],
    ['it moves to another worker', (_worker, _root, repo) => workerOn(repo)],
  ])('when %s, a session starts again from its own commit and says so', async (_, lose) => {
    const repo = repoWithHistory();
    const worker = workerOn(repo);
    const first = worker.newTurn({ log: begunAt(repo) });
    const root = await first.workspace.root();
    commitFiles(repo, { version: '3' });
    expect(await lose(worker, root, repo).newTurn(first).bash('cat version')).toBe('2');
    expect(noticesOf(first)).toEqual([expect.stringContaining('fresh checkout')]);
  });
});
