import { existsSync } from 'node:fs';
import { cp, realpath } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { messageOf } from '../../base/log.ts';
import { inlineCode, literal } from '../../protocol/markdown.ts';
import type { Turn } from '../engine.ts';
import { readJson } from '../sources/read.ts';
import type { Source } from '../sources/source.ts';
import { warnOnce } from '../state.ts';
import { locate } from '../tools/files.ts';

const Settings = z.object({ copy: z.array(z.string().min(1)).max(100).default([]) });

/** Untracked files and folders of a local repo that its sessions need too. Nothing is overwritten. */
export async function copyListedFiles(turn: Turn, source: Source): Promise<void> {
  const { value, problem } = (await readJson(source, '.patchbay/settings.json', Settings)) ?? {};
  if (problem) warnOnce(turn, problem);
  const checkout = turn.workspace.mirror.repo.source;
  if (!isAbsolute(checkout)) return;

  for (const path of value?.copy.filter((each) => existsSync(join(checkout, each))) ?? []) {
    try {
      const from = await realpath(join(checkout, path));
      if (!from.startsWith(`${await realpath(checkout)}/`) || from.split('/').includes('.git'))
        throw new Error('it is not among the repo’s own files');
      await cp(from, (await locate(turn, path)).absolute, { recursive: true, force: false, verbatimSymlinks: true });
    } catch (error) {
      warnOnce(turn, `I could not copy in ${inlineCode(path)}: ${literal(messageOf(error))}`);
    }
  }
}
