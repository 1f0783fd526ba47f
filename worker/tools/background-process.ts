import { EventEmitter, once } from 'node:events';
import { DAY_MS } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import type { Redactor } from '../../base/redact.ts';
import { formatBytes } from '../../protocol/files.ts';
import type { RunOptions } from '../workspace/workspace.ts';
import { exitOf, plainText, type Shell } from './shell.ts';
import { SPILL_BYTES } from './spill.ts';

/** Room for awaited text, with its colour codes, to begin in one piece of output and end in the next. */
const OVERLAP_BYTES = 4096;

/** A command that runs on between calls and between turns. */
export class BackgroundProcess {
  readonly command: string;
  /** How it ended, once it has. */
  ending: string | undefined;
  readonly #shell: Shell;
  readonly #stop = new AbortController();
  readonly #news = new EventEmitter().setMaxListeners(0);
  readonly #ended: Promise<void>;
  #takenBytes = 0;
  /** What the spawner kept, for when the file is full. */
  #lastWords = '';

  constructor(shell: Shell, command: string, options: RunOptions) {
    this.#shell = shell;
    this.command = command;
    this.#ended = this.#run(options).then((ending) => {
      this.ending = this.#stop.signal.reason ?? ending;
      this.#news.emit('news');
    });
  }

  /** That of the workspace that it runs in. */
  get folder(): string {
    return this.#shell.workspace.folder;
  }

  async #run(options: RunOptions): Promise<string> {
    try {
      const watcher = this.#shell.watch(() => this.#news.emit('news'));
      const result = await this.#shell
        .run(this.command, DAY_MS, { ...options, signal: this.#stop.signal })
        .finally(() => watcher.close());
      this.#lastWords = result.stdout.slice(result.stdout.indexOf('\n', result.stdout.length - 2000) + 1);
      return result.cutShort ? 'Stopped after a day' : `${exitOf(result)} ${result.stderr}`.trim();
    } catch (error) {
      return `Lost: ${messageOf(error)}`;
    }
  }

  /** Resolves once it is gone. */
  stop(why: string): Promise<void> {
    this.#stop.abort(why);
    return this.#ended;
  }

  async discard(): Promise<void> {
    await this.stop('Stopped');
    await this.#shell.close();
  }

  /** Resolves when its new output holds `text`, in any letter case, or it ends, or the signal aborts. */
  async wait(text: string | undefined, signal: AbortSignal): Promise<void> {
    for (let start = this.#takenBytes; !this.ending && !signal.aborted; ) {
      // Listens first, so that nothing printed during the look is missed.
      const news = once(this.#news, 'news', { signal }).catch(() => {});
      if (text) {
        const output = await this.#shell.output(start);
        if (plainText(output).toLowerCase().includes(text.toLowerCase())) return;
        start += Math.max(0, output.length - OVERLAP_BYTES);
      }
      await news;
    }
  }

  /** What it has printed since the last call. An unfinished line comes again, so that no secret is ever split. */
  async takeOutput(redactor: Redactor): Promise<string> {
    const isOver = this.ending !== undefined;
    const output = await this.#shell.output(this.#takenBytes);
    const isFull = this.#takenBytes + output.length >= SPILL_BYTES;
    this.#takenBytes += isOver && !isFull ? output.length : output.lastIndexOf('\n') + 1;
    const text = (isOver && !isFull ? plainText(output) : redactor.unfinished(plainText(output))).trimEnd();
    if (!isFull) return text;
    const end = this.#lastWords && `It ended with:\n${plainText(this.#lastWords).trimEnd()}`;
    return `${text}\n[Output past ${formatBytes(SPILL_BYTES)} is not kept.] ${end}`.trim();
  }
}
