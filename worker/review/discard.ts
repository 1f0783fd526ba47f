import { readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Report } from '../../protocol/frames.ts';
import type { Visit } from '../engine.ts';
import type { Parts } from '../extension.ts';

/** Removes all that a deleted session left here: its processes, its folder and its subagents' copies. */
export async function discard({ agent }: Parts, visit: Visit): Promise<Report> {
  await agent.endSession(visit);
  const { folder } = visit.workspace;
  const names = await readdir(dirname(folder)).catch(() => []);
  for (const name of names.filter((each) => each === basename(folder) || each.startsWith(`${basename(folder)}-`)))
    await rm(join(dirname(folder), name), { recursive: true, force: true });
  return { messages: [] };
}
