// The worker's servers. A repo's or a plugin's program runs for one session, in its sandbox. All others are shared.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { SECOND_MS } from '../../base/clock.ts';
import type { Visit } from '../engine.ts';
import type { Parts } from '../extension.ts';
import { toolEnvironment } from '../process/environment.ts';
import type { Target } from './connection.ts';
import type { Definition } from './definitions.ts';
import { Server } from './server.ts';

export const isShared = ({ entry, source }: Definition) => entry.type !== 'stdio' || !source;

const SHARED = '';

export class Pool {
  readonly #parts: Parts;
  /** By session, or `SHARED`, and then by the definition's id. */
  readonly #servers = new Map<string, Map<string, Server>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Nothing, if nobody has needed it lately. */
  find({ sessionId }: Visit, definition: Definition): Server | undefined {
    return this.#servers.get(isShared(definition) ? SHARED : sessionId)?.get(definition.id);
  }

  get(visit: Visit, definition: Definition): Server {
    const owner = isShared(definition) ? SHARED : visit.sessionId;
    const server: Server =
      this.find(visit, definition) ??
      new Server({
        definition,
        log: this.#parts.log,
        idleMs: this.#parts.config.mcpIdleSeconds * SECOND_MS,
        targetFor: (asker) => this.#targetFor(asker, server),
        onIdle: () => this.#retire(server),
      });
    this.#servers.set(owner, (this.#servers.get(owner) ?? new Map()).set(definition.id, server));
    return server;
  }

  /** Stops the session's own servers, but for those in `kept`. */
  prune({ sessionId }: Visit, kept: Definition[] = []): void {
    for (const [id, server] of this.#servers.get(sessionId) ?? [])
      if (!kept.some((definition) => definition.id === id)) this.#retire(server);
  }

  /** Stops it in every session that runs it. Each starts it afresh on its next use. */
  stopEvery({ id }: Definition): void {
    for (const server of this.#all()) if (server.definition.id === id) server.stop();
  }

  close(): void {
    for (const server of this.#all()) server.stop();
  }

  #all(): Server[] {
    return [...this.#servers.values()].flatMap((servers) => [...servers.values()]);
  }

  /** A shared one stays known, so that new sessions get its tools without starting it. */
  #retire(server: Server): void {
    server.stop();
    const { id } = server.definition;
    for (const [owner, servers] of this.#servers) {
      if (owner !== SHARED && servers.get(id) === server) servers.delete(id);
      if (servers.size === 0) this.#servers.delete(owner);
    }
  }

  async #targetFor(visit: Visit, server: Server): Promise<Target> {
    const { entry, source } = server.definition;
    if (entry.type !== 'stdio') return entry;
    this.#makeRoom();
    const { command, args, cwd, env } = entry;
    const program = { file: '/bin/sh', args: ['-c', 'cd -- "$1" && shift && exec "$@"', 'sh', cwd, command, ...args] };
    if (source) {
      const readable = source.kind === 'plugin' ? [await source.folder()] : [];
      return { type: 'stdio', launch: await visit.workspace.confine({ ...program, env }, { readable }) };
    }
    // Not the home itself: many servers read a .env that they find beside them.
    const folder = join(this.#parts.home, 'mcp');
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const environment = { ...toolEnvironment(this.#parts.environment), ...env };
    return { type: 'stdio', launch: { ...program, cwd: folder, env: environment, release() {} } };
  }

  #makeRoom(): void {
    const limit = this.#parts.config.mcpMaxProcesses;
    const running = this.#all().filter(
      ({ definition, state }) => definition.entry.type === 'stdio' && (state === 'starting' || state === 'ready'),
    );
    if (running.length < limit) return;
    const idle = running.filter(({ state, openRequests }) => state === 'ready' && openRequests === 0);
    const [oldest] = idle.sort((a, b) => a.usedAtMs - b.usedAtMs);
    if (!oldest)
      throw new Error(`The worker is busy with ${limit} other servers, which is all that mcpMaxProcesses allows`);
    oldest.stop();
  }
}
