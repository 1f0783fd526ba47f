import { createRequire } from 'node:module';
import { join } from 'node:path';

/** A file that is shipped with Patchbay, by its path from the package's top folder. */
export const installedPath = (...path: string[]) =>
  join(createRequire(import.meta.url).resolve('#dist/patchbay.js'), '..', '..', ...path);
