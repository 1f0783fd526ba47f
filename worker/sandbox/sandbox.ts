// The worker's sandbox: whether there is one, and how a program gets into it.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { MINUTE_MS } from '../../base/clock.ts';
import { messageOf } from '../../base/log.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { WorkerConfig } from '../config.ts';
import { type Environment, toolEnvironment } from '../process/environment.ts';
import type { Spawner } from '../process/spawner.ts';
import type { Repo } from '../workspace/repos.ts';
import type { Backend, Cell, Launch, Start } from './backend.ts';
import { bubblewrap } from './bubblewrap.ts';
import { type HostView, realPathOf, viewOfHost } from './host-view.ts';
import { HostRules, targetOfUrl } from './hosts.ts';
import { Network } from './network.ts';
import { sandboxVariables } from './variables.ts';

export interface SandboxOptions {
  config: WorkerConfig;
  home: string;
  repos: Repo[];
  spawner: Spawner;
  environment: Environment;
  /** No rule can open this to a session. */
  gatewayUrls?: string[];
}

/** How one program's sandbox differs from that of a command. */
export interface Needs {
  /** Further folders that it writes, such as an agent's own state. */
  writable?: string[];
  /** Hosts that the session may reach while it runs, such as an agent's API. */
  hosts?: string[];
  /** It may not change the repo. */
  readOnly?: boolean;
}

export interface Occupant extends Needs, Pick<Cell, 'readable' | 'masked' | 'supervised'> {
  /** The session's. */
  folder: string;
  /** The mirror's path. Sessions that borrow from the same one share their package caches. */
  mirror: string;
  rules(): HostRules;
}

interface Means {
  backend: Backend;
  host: HostView;
}

export class Sandbox {
  readonly #options: SandboxOptions;
  /** By the session's folder. */
  readonly #networks = new Map<string, Network>();
  #means: Promise<Means | string> | undefined;

  constructor(options: SandboxOptions) {
    this.#options = options;
  }

  /** Why programs run with no sandbox, and how to get one. The first call tries it out. */
  async problem(): Promise<string | undefined> {
    const means = await this.#findMeans();
    return typeof means === 'string' ? means : undefined;
  }

  async confine(start: Start, occupant: Occupant): Promise<Launch> {
    const means = await this.#findMeans();
    if (typeof means === 'string') throw new Error(`There is no sandbox. ${means}`);
    return this.#confine(means, start, occupant);
  }

  /** Opens the session's network ahead of a program that will need it. */
  async warm(folder: string, rules: Occupant['rules']): Promise<void> {
    const means = await this.#findMeans();
    if (typeof means !== 'string') (await this.#networkFor(means.backend, folder, rules).enter()).release();
  }

  /** Only while the session has a program running, or lately had. */
  networkOf(folder: string): Network | undefined {
    return this.#networks.get(folder);
  }

  close(): void {
    for (const network of this.#networks.values()) network.close();
  }

  #findMeans(): Promise<Means | string> {
    this.#means ??= this.#tryOut().catch(messageOf);
    return this.#means;
  }

  async #tryOut(): Promise<Means> {
    const { config, home, repos, spawner, environment } = this.#options;
    if (config.sandbox === 'off') throw new Error('It is turned off. To have one, remove PATCHBAY_SANDBOX=off.');
    const backend =
      process.platform === 'darwin' ? (await import('./seatbelt.ts')).seatbelt : bubblewrap(spawner, environment);
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const secret = [home, ...repos.flatMap(({ source, inPlace }) => (isAbsolute(source) && !inPlace ? source : []))];
    const means = { backend, host: await viewOfHost({ environment, secret, extra: config.sandboxReadable }) };
    const folder = realpathSync(mkdtempSync(join(home, 'sandbox-')));
    try {
      const start = { file: 'true', args: [], cwd: join(folder, 'repo'), env: toolEnvironment(environment) };
      const occupant = { folder, readable: [], masked: [], supervised: true, rules: () => new HostRules() };
      const { release, ...launch } = await this.#confine(means, start, occupant);
      const { code, stderr } = await spawner.run({ ...launch, timeoutMs: MINUTE_MS, maxBytes: 1000 }).finally(release);
      if (code !== 0) throw new Error(stderr);
      return means;
    } catch (error) {
      throw new Error(`It does not start (${shorten(messageOf(error).trim(), 130)}). ${backend.remedy}`);
    } finally {
      this.networkOf(folder)?.close();
      rmSync(folder, { recursive: true, force: true });
    }
  }

  async #confine(
    { backend, host }: Means,
    start: Start,
    {
      folder,
      mirror,
      rules,
      readable,
      writable = [],
      hosts,
      readOnly,
      ...cell
    }: Omit<Occupant, 'mirror'> & Partial<Occupant>,
  ): Promise<Launch> {
    const { home, config } = this.#options;
    const shared = mirror && config.sandboxCaches === 'repo';
    const caches = ensure(shared ? join(home, 'caches', basename(mirror, '.git')) : join(folder, 'caches'));
    const temp = ensure(join(folder, 'tmp'));
    const repo = ensure(start.cwd);
    const layout = {
      temp,
      writable: [...(readOnly ? [] : [repo]), caches, ...writable.map(ensure)],
      readable: [
        ensure(join(folder, 'files')),
        ...(mirror ? [join(mirror, 'objects')] : []),
        ...readable,
        ...(readOnly ? [repo] : []),
      ].flatMap((path) => [...new Set([path, realPathOf(path) ?? path])]),
    };
    const { entrance, proxyUrl, release } = await this.#networkFor(backend, folder, rules).enter(hosts);
    const env = { ...start.env, ...sandboxVariables(caches, temp, proxyUrl) };
    return { ...entrance.wrap({ ...start, env }, { ...cell, ...layout, host }), release };
  }

  #networkFor(backend: Backend, folder: string, rules: Occupant['rules']): Network {
    const { gatewayUrls } = this.#options;
    const network: Network =
      this.#networks.get(folder) ??
      new Network({
        backend,
        folder,
        rules,
        gateways: gatewayUrls?.map((url) => targetOfUrl(new URL(url))),
        onGone: () => this.#networks.get(folder) === network && this.#networks.delete(folder),
      });
    this.#networks.set(folder, network);
    return network;
  }
}

/** Returns the folder's real path. */
function ensure(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return realpathSync.native(folder);
}
