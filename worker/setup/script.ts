import { MINUTE_MS } from '../../base/clock.ts';
import { dropFirstWord } from '../../base/redact.ts';
import { codeBlock, inlineCode } from '../../protocol/markdown.ts';
import type { Turn } from '../engine.ts';
import { plainText, Shell } from '../tools/shell.ts';

export const SCRIPT = '.patchbay/setup.sh';
const SCRIPT_MS = 20 * MINUTE_MS;
const TAIL_CHARS = 1500;

function tailOf(output: string | Buffer): string {
  const text = output.toString();
  return plainText(text.length > TAIL_CHARS ? dropFirstWord(text.slice(-TAIL_CHARS)) : text).trim();
}

/** The text comes from the default branch, so the agent cannot have changed it. A failure does not stop the turn. */
export async function runSetupScript(turn: Turn, script: string): Promise<void> {
  const shell = await Shell.open(turn);
  function showProgress(output: string | Buffer) {
    const lines = tailOf(output).split(/[\r\n]/);
    turn.live.doing(`Setting up: ${lines.at(-1) || SCRIPT}`);
  }
  const watcher = shell.watch(() => shell.lastOutput(4 * TAIL_CHARS).then(showProgress, () => {}));
  try {
    showProgress('');
    const { code, cutShort, stdout, stderr } = await shell.run(`set -e; ${script}`, SCRIPT_MS);
    turn.signal.throwIfAborted();
    turn.record({ type: 'traced', text: `Setup script: ${cutShort ?? `exit code ${code}`}` });
    if (code === 0) return;
    const fate = cutShort ? 'timed out' : `failed with exit code ${code}`;
    const said = tailOf(stdout + stderr);
    turn.record({
      type: 'notice',
      user: `${inlineCode(SCRIPT)} ${fate}. I am going on without it.\n\n${codeBlock(said)}`,
      model: `The repo's setup script, ${SCRIPT}, ${fate}:\n${said}`,
    });
  } finally {
    watcher.close();
    await shell.close();
  }
}
