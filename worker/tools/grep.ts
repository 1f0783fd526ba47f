import { basename, dirname, isAbsolute } from 'node:path';
import { z } from 'zod';
import { MINUTE_MS } from '../../base/clock.ts';
import { MASK } from '../../base/redact.ts';
import type { Turn } from '../engine.ts';
import { mayRead } from '../permissions/reads.ts';
import { splitNul } from '../workspace/git.ts';
import { locateToSearch, type Place } from './files.ts';
import { filesLike, isFolder, listFiles, pathspecFor, SKIPS_IGNORED } from './listing.ts';
import { cutLine, defineTool, fitLines, ToolError } from './tool.ts';

const MAX_MATCHES = 200;
const LINE_CHARS = 300;
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;
/** Each has a match as a rule, so one run is enough. */
const FILES_PER_RUN = MAX_MATCHES + 1;

const Input = z.object({
  pattern: z.string().min(1).max(10_000),
  path: z.string().optional().describe('File or folder to search'),
  glob: z.string().max(1000).optional().describe('Only files like this, such as *.ts'),
  ignoreCase: z.boolean().optional(),
});
type Input = z.infer<typeof Input>;

export const grep = defineTool({
  name: 'grep',
  description: 'Search file contents with a Perl regular expression. Skips ignored and binary files.',
  input: Input,
  parallel: true,
  async prepare(input, turn) {
    const place = await locateToSearch(turn, input.path ?? '.');

    async function run() {
      const lines = await new Search(turn, input).linesIn(place);
      if (lines.length === 0) return `No matches. ${SKIPS_IGNORED}`;
      const { text, count } = fitLines(lines, MAX_MATCHES);
      return count < lines.length ? `${text}\n[The first ${count} matches. Narrow the search.]` : text;
    }
    return { access: { kind: 'read' }, activity: `Searching for ${input.pattern}`, run };
  },
});

const GREP_NAMED_FILES = [
  '--literal-pathspecs',
  '-c',
  'core.quotePath=false',
  'grep',
  '--untracked',
  '--no-exclude-standard',
];
const KEY_HEADER = { pattern: '-----BEGIN [A-Z0-9 ]*PRIVATE KEY' };
const ENDS_IN_BASE64 = /[A-Za-z\d+/=]{20,}(\\n)?\W*$/;

interface GrepOptions {
  input?: Input;
  maxBytes?: number;
}

class Search {
  readonly #turn: Turn;
  readonly #input: Input;
  readonly #deadline = Date.now() + MINUTE_MS;

  constructor(turn: Turn, input: Input) {
    this.#turn = turn;
    this.#input = input;
  }

  /** First the names of the files that match, so that no line is taken from one that is to be left out. */
  async linesIn(place: Place): Promise<string[]> {
    const named = (await isFolder(place)) ? undefined : [place.path];
    if (isAbsolute(place.path)) return this.#lines([basename(place.path)], dirname(place.path));
    const isReadable = await mayRead(this.#turn);
    const files = filesLike(this.#input.glob, place, named ?? (await this.#candidatesIn(place)));
    let lines: string[] = [];
    for (let start = 0; start < files.length && lines.length <= MAX_MATCHES; start += FILES_PER_RUN) {
      const batch = files.slice(start, start + FILES_PER_RUN).filter((file) => isReadable(file));
      if (batch.length > 0) lines = lines.concat(await this.#lines(batch));
    }
    return lines;
  }

  async #candidatesIn(place: Place): Promise<string[]> {
    const pathspec = pathspecFor(place, this.#input.glob);
    // Git's walk passes over every ignored file, also one that is tracked.
    const [matching, ignored] = await Promise.all([
      this.#run(['grep', '--untracked', '-lz'], [pathspec]),
      listFiles(this.#turn, ['--cached', '--ignored'], pathspec),
    ]);
    return [...new Set([...splitNul(matching), ...ignored])];
  }

  /** Git finds these files by walking the folders, and so follows no link on the way to them. */
  async #lines(files: string[], folder?: string): Promise<string[]> {
    const where = folder ? ['-C', folder, '--work-tree=.'] : [];
    const command = [...where, ...GREP_NAMED_FILES];
    const output = await this.#run([...command, '-n'], files, { maxBytes: MAX_OUTPUT_BYTES });
    const lines = output ? output.trimEnd().split(/\r?\n/, MAX_MATCHES + 1) : [];
    // A line of a private key is known for one only by the header above it.
    const keyFiles = lines.some((line) => ENDS_IN_BASE64.test(line.slice(-100)))
      ? splitNul(await this.#run([...command, '-lz'], files, { input: KEY_HEADER }))
      : [];
    return lines.map((line) => {
      const shown = cutLine(line.replace('\ufeff', ''), LINE_CHARS);
      const file = keyFiles.find((each) => line.startsWith(`${each}:`));
      return file ? file + shown.slice(file.length).replace(/[A-Za-z\d+/=]{20,}/g, MASK) : shown;
    });
  }

  async #run(command: string[], paths: string[], { input = this.#input, maxBytes }: GrepOptions = {}): Promise<string> {
    const { pattern, ignoreCase } = input;
    const git = await this.#turn.workspace.git();
    const options = { signal: this.#turn.signal, timeoutMs: this.#deadline - Date.now(), maxBytes };
    const attempt = (syntax: string, expression: string) =>
      git.try([...command, ignoreCase ? '-Ii' : '-I', syntax, '-e', expression, '--', ...paths], options);

    // The model is shown neither a BOM nor a carriage return, so `^` and `$` must not see them either.
    const tolerant = `(*ANYCRLF)${pattern.replace(/^\^/, '^(?:\ufeff)?')}`;
    let result = await attempt('-P', tolerant);
    // Some builds of git have no PCRE.
    if (result.stderr.includes('USE_LIBPCRE')) result = await attempt('-E', pattern);
    if (result.cutShort) throw new ToolError('The search took too long. Narrow it.');
    if (result.code !== 0 && result.code !== 1)
      throw new ToolError(`The search failed. ${result.stderr.replace(tolerant, () => pattern).trim()}`);
    return result.stdout;
  }
}
