/** What was put in last, within a count and a total size. The latest entry stays whatever its size. */
export class Recent<Key, Value> {
  /** Oldest first. */
  readonly #entries = new Map<Key, { value: Value; size: number }>();
  readonly #most: { entries: number; size: number };
  #size = 0;

  constructor({ entries = Number.POSITIVE_INFINITY, size = Number.POSITIVE_INFINITY }) {
    this.#most = { entries, size };
  }

  /** Removes the entry. */
  take(key: Key): Value | undefined {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    this.#size -= entry?.size ?? 0;
    return entry?.value;
  }

  put(key: Key, value: Value, size = 0): void {
    this.take(key);
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size < this.#most.entries && this.#size + size <= this.#most.size) break;
      this.take(oldest);
    }
    this.#entries.set(key, { value, size });
    this.#size += size;
  }
}
