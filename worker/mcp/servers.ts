// A session's view of its servers. What each offers is kept in the session's log, so the model's tools stay the same
// when a server drops or the worker restarts, and change only when the server says something new.
import { z } from 'zod';
import { messageOf } from '../../base/log.ts';
import { inlineCode } from '../../protocol/markdown.ts';
import { rootOf, type Turn, type Visit, Waiting } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { State, warnOnce } from '../state.ts';
import { cutLine, ToolError } from '../tools/tool.ts';
import { type Catalog, NO_CATALOG } from './catalog.ts';
import { type Definition, Definitions } from './definitions.ts';
import { Pool } from './pool.ts';

/** Checked when the server sent it, and too large to check again before every step. */
const CATALOGS = new State('mcp', z.custom<Catalog>());
const ERROR_CHARS = 2000;

export interface Offering {
  server: string;
  catalog: Catalog;
}

export const recordedCatalog = (visit: Visit, { id }: Definition) => CATALOGS.get(visit, id);

/** Subagents share the servers, and the record, of the session's own agent. */
export class Servers {
  readonly definitions: Definitions;
  readonly pool: Pool;

  constructor(parts: Parts) {
    this.definitions = new Definitions(parts);
    this.pool = new Pool(parts);
  }

  /** Brings the log up to date with the servers. Only a session's first look at one can wait for it. */
  async sync(turn: Turn): Promise<void> {
    const root = rootOf(turn);
    const { definitions, problems } = await this.definitions.of(root);
    for (const problem of problems) warnOnce(root, problem);
    this.pool.prune(root, definitions);
    await Promise.all(definitions.map((definition) => this.#sync(root, definition)));
  }

  async #sync(turn: Turn, definition: Definition): Promise<void> {
    const before = recordedCatalog(turn, definition);
    const server = before?.digest ? this.pool.find(turn, definition) : this.pool.get(turn, definition);
    if (!server) return;
    if (server.state === 'failed' || (!server.catalog && !before?.digest)) await server.start(turn);
    if (!server.catalog && !before) await server.waitBriefly(turn.signal);

    const recorded = recordedCatalog(turn, definition);
    const catalog = server.catalog ?? recorded ?? NO_CATALOG;
    if (catalog.digest !== recorded?.digest) CATALOGS.set(turn, catalog, definition.id);
    if (!catalog.digest && !recorded)
      warnOnce(
        turn,
        `The MCP server ${inlineCode(definition.name)} is not ready, so I am going on without it. See /mcp.`,
      );
  }

  async offerings(turn: Turn): Promise<Offering[]> {
    const root = rootOf(turn);
    const { definitions } = await this.definitions.of(root);
    return definitions.map((each) => ({ server: each.name, catalog: recordedCatalog(root, each) ?? NO_CATALOG }));
  }

  async request(turn: Turn, name: string, method: string, params: Record<string, unknown>): Promise<unknown> {
    // A server that this call starts must not run in a subagent's copy, which it would outlive.
    const root = rootOf(turn);
    const definition = (await this.definitions.of(root)).definitions.find((each) => each.name === name);
    if (!definition) throw new ToolError(`There is no MCP server named ${name}.`);
    const server = this.pool.get(root, definition);
    try {
      const result = await server.request(root, method, params);
      await server.catchUp(turn.signal);
      return result;
    } catch (error) {
      if (error instanceof Waiting) throw error;
      if (turn.signal.aborted)
        throw new ToolError('Stopped. The server was asked to cancel, but may have acted already.');
      const cause = cutLine(messageOf(error), ERROR_CHARS);
      throw new ToolError(
        `The MCP server ${name} failed: ${cause}\nIf this call changes something, check before you repeat it.`,
      );
    }
  }
}
