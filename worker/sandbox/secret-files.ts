// Finds the files in a workspace that read denies cover, so that the sandbox can cover them too.
import { closeSync, constants, lstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { parseRules } from '../permissions/layers.ts';
import { isExample, isSecretByName, PERHAPS_KEY_FILE, restrictedReads } from '../permissions/paths.ts';
import { realPathOf } from './host-view.ts';

const KEY_WITHIN_BYTES = 16 * 1024;

const NOT_SEARCHED = /^(\.git|node_modules|\.?venv|site-packages|__pycache__|target)$/;
/** The search runs before every command. Files of the base commit are found wherever they are. */
const MAX_ENTRIES_SEARCHED = 3000;

/** Says which paths, from the repo's root, may hold secrets. */
export class ReadDenies {
  /** The same for the same rules. */
  readonly key: string;
  readonly #byRule: (path: string) => boolean;

  constructor(denyRules: readonly string[]) {
    this.key = `read denies ${JSON.stringify(denyRules)}`;
    this.#byRule = restrictedReads(parseRules(denyRules));
  }

  mayCover(path: string): boolean {
    return this.covers(path) || PERHAPS_KEY_FILE.test(path);
  }

  /** The files that are covered, and folders with a closing slash. `known` paths are looked at besides. */
  findIn(root: string, known: readonly string[]): string[] {
    const found = new Set<string>();
    const candidates = new Set(known);
    const folders = [''];
    let searched = 0;
    for (const folder of folders) {
      if (searched > MAX_ENTRIES_SEARCHED) break;
      for (const entry of entriesOf(join(root, folder))) {
        const path = folder + entry.name;
        searched++;
        if (!entry.isDirectory()) candidates.add(path);
        else if (NOT_SEARCHED.test(entry.name)) continue;
        // A name that no rule would give: if that is covered, all in the folder is.
        else if (this.#byRule(`${path}/\x01/\x01`)) found.add(`${path}/`);
        else folders.push(`${path}/`);
      }
    }
    const covered = [...found];
    for (const path of candidates) {
      if (!this.mayCover(path) || covered.some((folder) => path.startsWith(folder))) continue;
      // A link is as secret as what it leads to, and only a real path is safe to mount over.
      const real = realPathOf(join(root, path));
      if (!real?.startsWith(`${root}/`) || !lstatSync(real, { throwIfNoEntry: false })?.isFile()) continue;
      if (this.covers(path) ? !isExample(real) || this.#byRule(path) : holdsKey(real))
        found.add(real.slice(root.length + 1));
    }
    return [...found].sort();
  }

  /** By its name alone. */
  covers(path: string): boolean {
    return isSecretByName(path) || this.#byRule(path);
  }
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export function holdsKey(path: string): boolean {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const start = Buffer.alloc(KEY_WITHIN_BYTES);
    readSync(file, start);
    return start.includes('PRIVATE KEY');
  } catch {
    return true;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
