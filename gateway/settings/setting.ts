// What a team changes as it goes. Every turn reads these, so each gateway keeps a copy until a signal outdates it.
import type { z } from 'zod';
import { lockSettings, readSettings, writeSetting } from '../../db/queries/settings.ts';
import { RepoName } from '../../protocol/frames.ts';
import type { Work } from '../sessions/work.ts';

type Values = ReadonlyMap<string, unknown>;

export class SettingsCache {
  #kinds = new Map<string, Values>();

  /** Without a kind, everything. */
  forget(kind?: string): void {
    this.#kinds = new Map([...this.#kinds].filter(([each]) => kind !== undefined && each !== kind));
  }

  async through(kind: string, load: () => Promise<Values>): Promise<Values> {
    // Taken first: what is loaded while a change comes in then goes into the map that was thrown away.
    const kinds = this.#kinds;
    const values = kinds.get(kind) ?? (await load());
    kinds.set(kind, values);
    return values;
  }
}

/** Named values of one kind. */
export class Setting<Value> {
  readonly #kind: string;
  readonly #schema: z.ZodType<Value>;
  readonly #byRepo: boolean;
  /** Transactions that have written this kind, and must neither read nor fill the cache. */
  readonly #writers = new WeakSet<Work>();

  /** With `byRepo`, each name is a repo's, and the audit log files the change under it. */
  constructor(kind: string, schema: z.ZodType<Value>, { byRepo = false } = {}) {
    this.#byRepo = byRepo;
    this.#kind = kind;
    this.#schema = schema;
  }

  async all(work: Work): Promise<ReadonlyMap<string, Value>> {
    const load = async () =>
      new Map((await readSettings(work.tx, this.#kind)).map(({ name, value }) => [name, this.#schema.parse(value)]));
    if (this.#writers.has(work)) return load();
    return work.context.settings.through(this.#kind, load) as Promise<ReadonlyMap<string, Value>>;
  }

  async get(work: Work, name: string): Promise<Value | undefined> {
    return (await this.all(work)).get(name);
  }

  /** Returning nothing removes it. */
  async update(work: Work, name: string, change: (current: Value | undefined) => Value | undefined): Promise<void> {
    this.#writers.add(work);
    await lockSettings(work.tx, this.#kind);
    const value = change(await this.get(work, name));
    await writeSetting(work.tx, this.#kind, name, value);
    const repo = this.#byRepo && RepoName.safeParse(name).success ? name : null;
    if (work.actor)
      work.audit({ action: 'changed', person: work.actor, repo, detail: { [this.#kind]: name, to: value ?? null } });
    work.signal({ type: 'settings', kind: this.#kind });
  }

  set(work: Work, name: string, value: Value | undefined): Promise<void> {
    return this.update(work, name, () => value);
  }
}
