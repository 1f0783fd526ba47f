// Which servers a session has: the operator's, then the repo's, then each plugin's. The first to take a name keeps it.
import { z } from 'zod';
import { inlineCode, shorten } from '../../protocol/markdown.ts';
import type { Visit } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { toolEnvironment } from '../process/environment.ts';
import { sourcesOf } from '../sources/index.ts';
import { check, type Reading, readJson } from '../sources/read.ts';
import { HOW_TO_TRUST, placeOf, type Source } from '../sources/source.ts';
import { ServerTable } from './config.ts';
import { type Entry, entrySchema, isDisabled, type Variables } from './entry.ts';
import { digestOf, serverName } from './names.ts';

const FILE = '.mcp.json';
const MAX_SERVERS_IN_FILE = 50;

export interface Definition {
  name: string;
  /** Changes when the entry is rewritten, but not when a variable in it gets a new value. */
  id: string;
  entry: Entry;
  /** Missing for the operator's own. */
  source?: Source;
}

export interface Roster {
  definitions: Definition[];
  /** Markdown. */
  problems: string[];
}

/** Plugins often leave out the `mcpServers` around their servers. */
const McpFile = z.preprocess(
  (file) => {
    const table = Object.entries(file ?? {}).find(([key]) => /^(mcp[ _-]?)?servers$/i.test(key.trim()));
    return { mcpServers: table ? (table[1] ?? {}) : file };
  },
  z.object({
    mcpServers: ServerTable.refine(
      (table) => Object.keys(table).length <= MAX_SERVERS_IN_FILE,
      `expected at most ${MAX_SERVERS_IN_FILE} servers`,
    ),
  }),
);

type Table = z.infer<typeof ServerTable>;

const enabledIn = (table: Table) => Object.entries(table).filter(([key, raw]) => key !== '$schema' && !isDisabled(raw));

/** Those that a source's file switches on, sound or not. */
export async function serverNamesIn(source: Source): Promise<Reading<string[]>> {
  const { value, problem } = (await readJson(source, FILE, McpFile)) ?? {};
  return problem ? { problem } : { value: enabledIn(value?.mcpServers ?? {}).map(([name]) => serverName(name)) };
}

function readTable(table: Table, place: string, variables: Variables, source?: Source): Roster {
  const roster: Roster = { definitions: [], problems: [] };
  const origin = [source?.kind, source?.name, source?.kind === 'plugin' && source.files.commit];
  for (const [written, raw] of enabledIn(table)) {
    const name = serverName(written);
    const subject = `the MCP server ${inlineCode(shorten(written, 100))} in ${place}`;
    const { value: entry, problem } = check(raw, entrySchema(variables), subject);
    if (!entry) roster.problems.push(problem);
    else if (roster.definitions.some((other) => other.name === name))
      roster.problems.push(`I am leaving out ${subject}: another is named ${inlineCode(name)} too. Rename one.`);
    else roster.definitions.push({ name, id: `${name}:${digestOf([origin, raw])}`, entry, source });
  }
  return roster;
}

export class Definitions {
  readonly #parts: Parts;
  readonly #own: Roster;
  readonly #read = new WeakMap<Table, Roster>();

  /** Reads the operator's servers at once, so that their secrets are masked from the start. */
  constructor(parts: Parts) {
    const { config, environment, log, redactor } = parts;
    this.#parts = parts;
    this.#own = readTable(config.mcpServers, 'the worker’s `config.yaml`', {
      lookUp: (name) => environment[name],
      advice: 'Set it in the worker’s .env',
      onSecret: (secret) => redactor.add(secret),
    });
    for (const problem of this.#own.problems) log.warn(problem);
  }

  async of(visit: Visit): Promise<Roster> {
    const rosters = [this.#own, ...(await Promise.all((await sourcesOf(visit)).map((source) => this.#in(source))))];
    const all = rosters.flatMap(({ definitions }) => definitions);
    return {
      definitions: all.filter((definition) => all.find(({ name }) => name === definition.name) === definition),
      problems: rosters.flatMap(({ problems }) => problems),
    };
  }

  async #in(source: Source): Promise<Roster> {
    const { value, problem } = (await readJson(source, FILE, McpFile)) ?? {};
    if (!value) return { definitions: [], problems: problem ? [problem] : [] };
    const table = value.mcpServers;
    const place = placeOf(source, FILE);
    if (!source.trusted) {
      const problems =
        enabledIn(table).length > 0 ? [`I have not started the MCP servers in ${place}. ${HOW_TO_TRUST}`] : [];
      return { definitions: [], problems };
    }
    const roster = this.#read.get(table) ?? readTable(table, place, await this.#variablesFor(source), source);
    this.#read.set(table, roster);
    return roster;
  }

  /** Only what every tool gets anyway, and what the operator has listed. */
  async #variablesFor(source: Source): Promise<Variables> {
    const { config, environment, redactor } = this.#parts;
    const root = source.kind === 'plugin' ? await source.folder() : undefined;
    const values = new Map([
      ...Object.entries(toolEnvironment(environment)),
      ...Object.entries({ PLUGIN_ROOT: root, CLAUDE_PLUGIN_ROOT: root, CLAUDE_PROJECT_DIR: '.', workspaceFolder: '.' }),
      ...config.mcpVariables.map((name) => [name, environment[name]] as const),
    ]);
    return {
      lookUp: (name) => values.get(name),
      advice: 'The worker must have it, and list it in mcpVariables',
      onSecret: (secret) => redactor.add(secret),
    };
  }
}
