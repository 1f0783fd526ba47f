// Gets a trusted repo's fresh checkout ready for work: copies in the files that it lists, and runs its setup script.
import { z } from 'zod';
import { inlineCode } from '../../protocol/markdown.ts';
import { rootOf, type Turn } from '../engine.ts';
import type { Extension } from '../extension.ts';
import { readOnlyBecause } from '../permissions/refusals.ts';
import { repoSource } from '../sources/source.ts';
import { State, warnOnce } from '../state.ts';
import { copyListedFiles } from './copy.ts';
import { runSetupScript, SCRIPT } from './script.ts';

/** By the position of the checkout's event in the log. */
const PROGRESS = new State('setup', z.enum(['started', 'ended']));

export function setup(): Extension {
  /** Calls that run side by side all wait for the same setup. */
  const running = new WeakMap<Turn, Promise<void>>();
  return {
    async beforeRun(turn, access) {
      const root = rootOf(turn);
      // A turn that may only read must not set a script off.
      if (access.kind !== 'shell' || root.workspace.inPlace || readOnlyBecause(root)) return;
      running.set(root, running.get(root) ?? setUpOnce(root));
      await running.get(root);
    },
  };
}

async function setUpOnce(turn: Turn): Promise<void> {
  await turn.workspace.root();
  const checkout = String(turn.log.findLastIndex(({ type }) => type === 'workspace_created'));
  const progress = PROGRESS.get(turn, checkout);
  if (progress === 'ended') return;
  const source = await repoSource(turn);
  const script = await source.files.text(SCRIPT);
  if (!source.trusted) {
    if (script)
      warnOnce(
        turn,
        `I have not run ${inlineCode(SCRIPT)}, because this repo is not trusted. An admin’s /trust changes that.`,
      );
    return;
  }

  if (progress === 'started') {
    const words = `The setup script, ${SCRIPT}, was cut off, so its outcome is unknown. It has not been run again.`;
    turn.record({ type: 'notice', user: words, model: words });
  } else {
    await copyListedFiles(turn, source);
    if (script) {
      PROGRESS.set(turn, 'started', checkout);
      await turn.commit();
      await runSetupScript(turn, script);
    }
  }
  PROGRESS.set(turn, 'ended', checkout);
}
