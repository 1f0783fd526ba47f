// Whether git can read each repo, and its forge takes the token.
import { mkdir } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { messageOf } from '../../base/log.ts';
import { remoteEnvironment } from '../../worker/process/environment.ts';
import { FORGE_NAMES, projectOf } from '../../worker/ship/forge.ts';
import { github } from '../../worker/ship/github.ts';
import { gitlab } from '../../worker/ship/gitlab.ts';
import { Git } from '../../worker/workspace/git.ts';
import { Mirror } from '../../worker/workspace/mirror.ts';
import { type Repo, resolveRepos, withoutCredential } from '../../worker/workspace/repos.ts';
import { atBench, type Bench } from './bench.ts';
import { type Check, failed, ok, type Setup, skipped, type Verdict, warning } from './check.ts';

async function lookAtRepo(
  setup: Setup,
  repo: Repo,
  { spawner, scratch }: Bench,
  signal: AbortSignal,
): Promise<Verdict> {
  const { path, git } = new Mirror(repo, scratch, spawner, setup.environment);
  await mkdir(path);
  const address = withoutCredential(repo.source);
  const head = await git.run(['ls-remote', '--symref', repo.source, 'HEAD'], { signal });
  if (!/^\w+\tHEAD$/m.test(head))
    return warning(`${address} has no commit on its default branch.`, 'Commit something. Sessions see only commits.');
  return ok(`${address} can be read, at ${head.match(/^ref: refs\/heads\/(.+)\t/m)?.[1] ?? 'a detached HEAD'}.`);
}

async function lookAtForge(setup: Setup, repo: Repo, { spawner }: Bench, signal: AbortSignal): Promise<Verdict> {
  const git = new Git(spawner, repo.source, remoteEnvironment(setup.environment));
  const address = isAbsolute(repo.source)
    ? (await git.try(['remote', 'get-url', 'origin'])).stdout.trim()
    : repo.source;
  const project = projectOf(setup.config, repo.name, address);
  if (!project?.token) return skipped('It is not on a forge that has a token.');
  await { github, gitlab }[project.kind](project, signal).list('main');
  return ok(`The ${FORGE_NAMES[project.kind]} token can read the pull requests of ${project.path}.`);
}

export function repoChecks(setup: Setup): Check[] {
  const { config } = setup;
  const unusable = (detail: string): Check[] => {
    const fix = 'Set PATCHBAY_REPOS, or repos in config.yaml, to paths or git URLs.';
    return [{ name: 'Repo', fix, run: async () => failed(detail, fix) }];
  };
  let repos: Repo[];
  try {
    repos = resolveRepos(config.repos, process.cwd(), config.inPlace);
  } catch (error) {
    return unusable(messageOf(error));
  }
  if (repos.length === 0) return unusable('None is set, and this folder is not in one.');
  return repos.flatMap((repo) => {
    const access: Check = {
      name: `Repo ${repo.name}`,
      fix: `Check that git is installed, and that this works without asking anything: git ls-remote ${withoutCredential(repo.source)}`,
      run: (signal) => atBench((bench) => lookAtRepo(setup, repo, bench, signal)),
    };
    const forge: Check = {
      name: `Forge of ${repo.name}`,
      fix: 'Set PATCHBAY_GITHUB_TOKEN or PATCHBAY_GITLAB_TOKEN to a token for this repo: see docs/shipping.md.',
      run: (signal) => atBench((bench) => lookAtForge(setup, repo, bench, signal)),
    };
    return config.githubToken || config.gitlabToken ? [access, forge] : access;
  });
}
