// The classics that are refused in every mode. They catch mistakes; it is the sandbox that stops an adversary.
import { basename, isAbsolute, normalize } from 'node:path';
import type { Script } from './script.ts';

interface Repo {
  /** The workspace's real path. */
  root: string;
  defaultBranch(): Promise<string>;
}

const BECOMES_ROOT = /^(sudo|sudoedit|doas|su|pkexec|run0)$/;
const WRECKS_MACHINE = /^(mkfs(\..+)?|wipefs|fdisk|sfdisk|parted|shutdown|reboot|halt|poweroff)$/;
const DISK = /^(of=)?\/dev\/(sd|hd|vd|xvd|nvme|mmcblk|disk|mapper)/;

/** What the script would do that is never allowed, if anything. */
export async function destructionIn({ commands, suspects, writes }: Script, repo: Repo): Promise<string | undefined> {
  if (writes.some(({ text }) => DISK.test(text))) return 'writing to a disk';
  let folder = '.';
  for (const [index, command] of [...commands, ...suspects].entries()) {
    const [name = '', ...words] = command.words.map(({ text }) => text);
    const program = basename(name);
    // A suspect may be only a file's name, as in `find . -name reboot`.
    const sure = index < commands.length || words.length > 0;
    if (sure && BECOMES_ROOT.test(program)) return 'becoming root';
    const writesDisk = program === 'dd' && words.some((word) => word.startsWith('of=') && DISK.test(word));
    if (sure && (WRECKS_MACHINE.test(program) || writesDisk)) return 'wrecking the machine';
    if (program === 'cd') folder = from(folder, words.at(-1) ?? '~');
    if (wipedBy(program, words).some((path) => isOutside(from(folder, path), repo.root)))
      return 'wiping files outside the workspace';
    if (program === 'git' && (await forcesDefaultBranch(words, repo)))
      return 'force-pushing or deleting the default branch';
  }
  return undefined;
}

const isAnchored = (path: string) => /^(\/|~|\$\{?HOME\b)/.test(path);
const from = (folder: string, path: string) => (isAnchored(path) ? path : `${folder}/${path}`);

function wipedBy(program: string, words: string[]): string[] {
  const operands = words.filter((word) => !word.startsWith('-'));
  const recursive = words.some((word) => /^(-[a-zA-Z]*[rR]|--r)/.test(word));
  if (program === 'shred' || (program === 'rm' && recursive)) return operands;
  if (/^ch(mod|own|grp)$/.test(program) && words.some((word) => /^(-[a-zA-Z]*R|--rec)/.test(word)))
    return operands.slice(1);
  const deletes = program === 'find' && words.some((word) => word === '-delete' || basename(word) === 'rm');
  const firstTest = words.findIndex((word) => word.startsWith('-'));
  return deletes ? words.slice(0, firstTest) : [];
}

function isOutside(path: string, root: string): boolean {
  if (isAnchored(path) && !isAbsolute(path)) return true;
  const plain = normalize(path);
  if (!isAbsolute(plain)) return plain.split('/')[0] === '..';
  return !plain.startsWith(`${root}/`) && !/^\/tmp\/[^*]/.test(plain);
}

async function forcesDefaultBranch(words: string[], { defaultBranch }: Repo): Promise<boolean> {
  if (!words.includes('push')) return false;
  const rest = words.slice(words.indexOf('push') + 1);
  const forced = rest.some((word) => /^(-[a-z]*[fd]|--(force|delete))/.test(word));
  if (rest.includes('--mirror') || (forced && rest.includes('--all'))) return true;
  const targets = rest
    .filter((word) => /^[+:]/.test(word) || (forced && !word.startsWith('-')))
    .map((refspec) => refspec.replace(/^\+?(.*:)?(refs\/heads\/)?/, ''));
  if (targets.length === 0) return false;
  const guarded = ['main', 'master', '*', await defaultBranch()];
  return targets.some((branch) => guarded.includes(branch));
}
