// A session's proxy and its entrance. They start with its first program, and go soon after its last.
import { randomUUID } from 'node:crypto';
import { SECOND_MS } from '../../base/clock.ts';
import type { Backend, Entrance } from './backend.ts';
import type { HostRules, Target } from './hosts.ts';
import { SessionProxy } from './proxy.ts';
import type { Blocked } from './route.ts';

/** Long enough for the model to think of its next command. */
const LINGER_MS = 30 * SECOND_MS;
const MAX_BLOCKED = 10;

interface Options {
  backend: Backend;
  folder: string;
  gateways?: Target[];
  rules(): HostRules;
  /** It takes no more programs. */
  onGone(): void;
}

export class Network {
  /** Those of the session's latest attempt. They also bind what earlier ones left running. */
  rules: () => HostRules;
  readonly #blocked = new Map<string, Blocked>();
  readonly #credentials: string | undefined;
  readonly #proxy: SessionProxy;
  readonly #entrance: Promise<Entrance>;
  readonly #onGone: () => void;
  /** The hosts that each running program has brought along. */
  readonly #brought = new Set<string[]>();
  #users = 0;
  #idle: NodeJS.Timeout | undefined;

  constructor({ backend, folder, gateways, rules, onGone }: Options) {
    this.rules = rules;
    this.#onGone = onGone;
    this.#credentials = backend.sharesLoopback ? `session:${randomUUID()}` : undefined;
    this.#proxy = new SessionProxy({
      gateways,
      credentials: this.#credentials,
      rules: () => this.#rulesNow(),
      onBlocked: (blocked) => this.#blocked.size < MAX_BLOCKED && this.#blocked.set(blocked.host, blocked),
    });
    this.#entrance = backend.open(this.#proxy.server.unref(), folder);
    this.#entrance.then(({ broken }) => broken?.then(() => this.#retire()), onGone);
  }

  /** Call `release` once the program has ended. Until then, the session may reach `hosts`. */
  async enter(hosts: string[] = []): Promise<{ entrance: Entrance; proxyUrl: string; release(): void }> {
    clearTimeout(this.#idle);
    this.#users++;
    const entrance = await this.#entrance;
    const brought = [...hosts];
    if (hosts.length > 0) this.#brought.add(brought);
    await Promise.all(
      this.#rulesNow()
        .loopbackTargets()
        .map((target) => entrance.forward?.(target)),
    );
    let released = false;
    const release = () => {
      if (!released && --this.#users === 0) this.#idle = setTimeout(() => this.close(), LINGER_MS).unref();
      released = true;
      this.#brought.delete(brought);
    };
    const proxyUrl = entrance.proxyUrl.replace('//', this.#credentials ? `//${this.#credentials}@` : '//');
    return { entrance, proxyUrl, release };
  }

  /** The hosts that were refused since the last call. */
  takeBlocked(): Blocked[] {
    const blocked = [...this.#blocked.values()];
    this.#blocked.clear();
    return blocked;
  }

  close(): void {
    clearTimeout(this.#idle);
    this.#retire();
    this.#entrance.then((entrance) => entrance.close()).catch(() => {});
  }

  #rulesNow(): HostRules {
    return this.#brought.size > 0 ? this.rules().with([...this.#brought].flat()) : this.rules();
  }

  /** Makes way for a successor, which will listen in the same place. */
  #retire(): void {
    this.#onGone();
    this.#proxy.close();
  }
}
