// Attachments on the worker's disk, outside the repo's tree.
import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { UserEvent } from '../../protocol/events.ts';
import type { StoredFile } from '../../protocol/files.ts';
import type { Turn } from '../engine.ts';
import { downloadIfStored } from '../files.ts';
import { State } from '../state.ts';
import { keepFile } from '../tools/kept-files.ts';

/** By file: the path that the model was given, or null once it has been told that the file is gone. */
const STAGED = new State('staged', z.string().nullable());

/** One word that means nothing to a shell, with the sender's ending, and short enough for any file system. */
export function safeName({ id, name }: Pick<StoredFile, 'id' | 'name'>): string {
  const plain = name.normalize().replace(/[^\p{L}\p{N}_.-]+/gu, '_');
  return `${id.slice(-8)}-${[...plain].slice(-50).join('')}`;
}

/** Returns the file's path. */
export async function stage(turn: Turn, file: StoredFile, content: Buffer): Promise<string> {
  const path = await keepFile(turn, safeName(file), content);
  if (STAGED.get(turn, file.id) !== path) STAGED.set(turn, path, file.id);
  return path;
}

const checked = new WeakSet<Turn>();

/** Once in each attempt, brings back what a move or a clean-up has removed. */
export async function restage(turn: Turn): Promise<void> {
  if (turn.subagent || checked.has(turn)) return;
  checked.add(turn);
  const messages = turn.log.filter((event): event is UserEvent => event.type === 'user' && !!event.files?.length);
  for (const file of messages.flatMap(({ files }) => files ?? [])) {
    const before = STAGED.get(turn, file.id);
    if (!before || (existsSync(before) && turn.workspace.exists)) continue;
    const content = await downloadIfStored(turn, file);
    const now = content && (await stage(turn, file, content));
    if (!now) STAGED.set(turn, null, file.id);
    if (now !== before) turn.record({ type: 'notice', model: `${before} is ${now ? `now at ${now}` : 'gone'}.` });
  }
}
