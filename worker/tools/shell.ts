// Runs a command with a copy of its output in a file, so that the worker holds only the two ends in memory.
import { type FSWatcher, watch } from 'node:fs';
import { type FileHandle, mkdir, open, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { newId } from '../../protocol/ids.ts';
import type { Turn } from '../engine.ts';
import type { Result } from '../process/spawner.ts';
import type { RunOptions } from '../workspace/workspace.ts';
import { readRange } from './files.ts';
import { besideRepo } from './kept-files.ts';
import { SPILL_BYTES } from './spill.ts';
import { RESULT_CHARS } from './tool.ts';

/**
 * One pipe for both streams keeps them in the order that they were written. It goes through `tee` also because Node
 * gives its children sockets, and Linux cannot open those as /dev/stdout or /dev/stderr. At its size limit, `tee` gives
 * up on the file and goes on with the pipe. A sandbox shows the file under its own name for the temp folder.
 */
const THROUGH_TEE = [
  `[ -e "$2" ] || set -- "$1" "$TMPDIR/\${2##*/}"`,
  'trap "" TERM',
  `exec > >(trap "" XFSZ; ulimit -f ${SPILL_BYTES / 1024}; tee -- "$2" <&0 2>/dev/null &) 2>&1`,
  'trap - TERM',
  'exec bash -c -- "$1"',
].join('; ');

/** Commands can replace what is at the file's path, so it is read only through the handle that made it. */
export class Shell {
  readonly workspace: Turn['workspace'];
  readonly #path: string;
  readonly #file: FileHandle;

  private constructor(workspace: Turn['workspace'], path: string, file: FileHandle) {
    this.workspace = workspace;
    this.#path = path;
    this.#file = file;
  }

  static async open(turn: Turn): Promise<Shell> {
    const path = await besideRepo(turn, 'tmp', `.${newId('run')}`);
    await mkdir(dirname(path), { recursive: true });
    return new Shell(turn.workspace, path, await open(path, 'wx+'));
  }

  run(command: string, timeoutMs: number, options: RunOptions = {}): Promise<Result> {
    const args = ['-c', THROUGH_TEE, 'bash', command, this.#path];
    return this.workspace.run({ file: 'bash', args, timeoutMs, maxBytes: RESULT_CHARS }, options);
  }

  /** Calls `listener` whenever it has printed more, until the watcher is closed. */
  watch(listener: () => void): FSWatcher {
    return watch(this.#path, listener).on('error', () => {});
  }

  /** What it has printed so far, from this byte on. */
  output(start = 0): Promise<Buffer> {
    return readRange(this.#file, start, SPILL_BYTES - start);
  }

  async lastOutput(maxBytes: number): Promise<Buffer> {
    return this.output(Math.max(0, (await this.#file.stat()).size - maxBytes));
  }

  async close(): Promise<void> {
    await this.#file.close();
    // A command may have put a folder there, which is its own to remove.
    await rm(this.#path).catch(() => {});
  }
}

export const plainText = (output: string | Buffer) => stripVTControlCharacters(output.toString());

export const exitOf = ({ code }: Result) => (code === null ? 'Killed by a signal' : `Exit code ${code}`);
