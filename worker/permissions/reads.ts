import type { Visit } from '../engine.ts';
import { rulesFor } from './layers.ts';
import { isSecretByName, restrictedReads } from './paths.ts';

/** Whether a path from the repo's root may be read without asking: for what reads many files, and so cannot ask. */
export async function mayRead(visit: Visit): Promise<(path: string) => boolean> {
  const { deny, ask } = await rulesFor(visit);
  const isRestricted = restrictedReads([...deny, ...ask]);
  return (path) => !isSecretByName(path) && !isRestricted(path);
}
