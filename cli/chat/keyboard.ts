// Line editing, with two additions: a paste is one entry, and what is typed ahead never answers a question.
import { createInterface, type Interface, type Key } from 'node:readline';
import { Writable } from 'node:stream';

const BRACKETED_PASTE = { on: '\x1b[?2004h', off: '\x1b[?2004l' };

interface Listeners {
  onInterrupt(): void;
  /** Something was typed while there was no prompt to echo it. */
  onTypeAhead(): void;
}

/** A paste is echoed a character at a time, and goes out as one write. */
function echo(chunk: Buffer): void {
  process.stderr.cork();
  process.stderr.write(chunk);
  process.nextTick(() => process.stderr.uncork());
}

export class Keyboard {
  /** Finished entries that no prompt was waiting for. */
  readonly queued: string[] = [];
  readonly #editor: Interface;
  readonly #listeners: Listeners;
  /** The finished lines of the entry being typed. */
  #lines: string[] = [];
  #pasting = false;
  #closed = false;
  /** Whether the entry being typed was begun before the question that is now on screen. */
  #begunEarly = false;
  #deliver: ((entry: string | undefined) => void) | undefined;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
    const output = new Writable({
      write: (chunk, _encoding, done) => {
        if (this.#deliver) echo(chunk);
        done();
      },
    });
    Object.defineProperty(output, 'columns', { get: () => process.stderr.columns });
    this.#editor = createInterface({ input: process.stdin, output, terminal: true })
      .on('line', (line) => this.#onLine(line))
      .on('SIGINT', () => this.#onInterrupt())
      .on('SIGCONT', () => this.#editor.prompt(true))
      .on('close', () => this.#onClose());
    process.stdin.on('keypress', (_text, key: Key) => this.#onKey(key));
    process.stderr.write(BRACKETED_PASTE.on);
    process.on('exit', () => process.stderr.write(BRACKETED_PASTE.off));
  }

  get draft(): string {
    return [...this.#lines, this.#editor.line].join('\n');
  }

  /** The next message, which may have been typed ahead. Undefined once the user has left. */
  async read(prompt: string): Promise<string | undefined> {
    const entry = this.queued.shift();
    if (entry === undefined) return this.#prompt(prompt);
    process.stderr.write(`${prompt}${entry}\n\n`);
    return entry;
  }

  /** An entry that was typed wholly after this prompt appeared. */
  async ask(prompt: string): Promise<string | undefined> {
    for (;;) {
      this.#begunEarly = this.draft !== '';
      const entry = await this.#prompt(prompt);
      if (entry === undefined || !this.#begunEarly) return entry;
      this.queued.push(entry);
      process.stderr.write('You began that before the question, so it waits to be sent as a message.\n');
    }
  }

  close(): void {
    if (!this.#closed) this.#editor.close();
  }

  async #prompt(prompt: string): Promise<string | undefined> {
    if (this.#closed) return undefined;
    const typed = this.#editor.line;
    this.#clearLine();
    const entry = new Promise<string | undefined>((resolve) => (this.#deliver = resolve));
    for (const line of this.#lines) process.stderr.write(`${line}\n`);
    this.#editor.setPrompt(prompt);
    this.#editor.prompt();
    this.#editor.write(typed);
    return entry;
  }

  #clearLine(): void {
    for (const name of ['e', 'u']) this.#editor.write(null, { ctrl: true, name });
  }

  #onKey({ name }: Key): void {
    if (name === 'paste-start' || name === 'paste-end') this.#pasting = name === 'paste-start';
    if (this.draft === '') this.#begunEarly = false;
    if (!this.#deliver && !this.#pasting) this.#listeners.onTypeAhead();
  }

  #onLine(line: string): void {
    const count = this.#lines.push(line);
    this.#editor.setPrompt('');
    if (this.#pasting) return;
    // A terminal that does not mark pastes still delivers one in a single read, so look again after this read.
    setImmediate(() => {
      if (this.#lines.length !== count || this.#editor.line !== '') return;
      const entry = this.#lines.splice(0).join('\n').trimEnd();
      if (this.#deliver) return this.#finish(entry);
      if (entry) this.queued.push(entry);
      this.#listeners.onTypeAhead();
    });
  }

  #onInterrupt(): void {
    const discardsDraft = this.#deliver && this.draft !== '';
    if (discardsDraft) this.#discardDraft();
    else this.#listeners.onInterrupt();
  }

  #discardDraft(): void {
    this.#lines = [];
    this.#clearLine();
    this.#begunEarly = false;
    this.#finish('');
  }

  #onClose(): void {
    this.#closed = true;
    if (this.#deliver) process.stderr.write('\n');
    this.#finish(undefined);
  }

  #finish(entry: string | undefined): void {
    if (this.#deliver && entry !== '') process.stderr.write('\n');
    this.#deliver?.(entry);
    this.#deliver = undefined;
  }
}
