// The classics that are refused in every mode. They catch mistakes; it is the sandbox that stops an adversary.
import { basename } from 'node:path';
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
  const { root } = repo;
  let folder = WORKSPACE;
  for (const [index, command] of [...commands, ...suspects].entries()) {
    const program = basename(command.words[0]?.text ?? '');
    const words = command.words.slice(1).map(({ text }) => text);
    // A suspect may be only a file's name, as in `find . -name reboot`.
    const sure = index < commands.length || words.length > 0;
    if (sure && BECOMES_ROOT.test(program)) return 'becoming root';
    const writesDisk = program === 'dd' && words.some((word) => word.startsWith('of=') && DISK.test(word));
    if (sure && (WRECKS_MACHINE.test(program) || writesDisk)) return 'wrecking the machine';
    if (program === 'cd') folder = follow(folder, words.at(-1) ?? '~', root);
    // The workspace itself may be searched and changed, but not removed.
    const mayWipe = (place: Place) => isInside(place, root) || (place.start === root && program !== 'rm');
    if (!wipedBy(program, words).every((path) => mayWipe(follow(folder, path, root))))
      return 'wiping files outside the workspace';
    if (program === 'git' && (await forcesDefaultBranch(words, repo)))
      return 'force-pushing or deleting the default branch';
  }
  return undefined;
}

function wipedBy(program: string, words: string[]): string[] {
  const operands = () => words.filter((word) => !word.startsWith('-'));
  const has = (flag: RegExp) => words.some((word) => flag.test(word));
  if (program === 'shred' || (program === 'rm' && has(/^(-[a-zA-Z]*[rR]|--r)/))) return operands();
  if (/^ch(mod|own|grp)$/.test(program) && has(/^(-[a-zA-Z]*R|--rec)/)) return operands().slice(1);
  if (program !== 'find' || !has(/^-delete$|(^|\/)rm$/)) return [];
  const rest = words.filter((word) => !/^-[HLP]$/.test(word));
  const firstTest = rest.findIndex((word) => word.startsWith('-'));
  return firstTest === 0 ? ['.'] : rest.slice(0, firstTest);
}

/** Only the start of its path is kept, since that decides, so a step costs the same at any depth. */
interface Place {
  start: string;
  above?: Place;
}

const WORKSPACE: Place = { start: '.' };
const FILE_SYSTEM: Place = { start: '' };
const ELSEWHERE: Place = { start: '~' };

function follow(from: Place, path: string, root: string): Place {
  if (/^(~|\$\{?HOME\b)/.test(path)) return ELSEWHERE;
  let place = path.startsWith('/') ? FILE_SYSTEM : from;
  for (const name of path.split('/')) {
    if (name === '..') place = place.above ?? (place === FILE_SYSTEM ? place : ELSEWHERE);
    else if (name === '' || name === '.') continue;
    else
      place = {
        start: place.start.length > root.length + '/tmp'.length ? place.start : `${place.start}/${name}`,
        above: place,
      };
  }
  return place;
}

const isInside = ({ start }: Place, root: string) =>
  start.startsWith('.') || start.startsWith(`${root}/`) || /^\/tmp\/[^*]/.test(start);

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
