type Listener<Value> = (value: Value) => void;

/** Listeners by key, so that telling some costs nothing for all the others. */
export class Listeners<Value> {
  readonly #byKey = new Map<string, Set<Listener<Value>>>();
  readonly #onKey: (key: string) => void;

  /** `onKey` is called when a key gains its first listener, and when it loses its last. */
  constructor(onKey = (_key: string) => {}) {
    this.#onKey = onKey;
  }

  get keys(): string[] {
    return [...this.#byKey.keys()];
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  add(key: string, until: AbortSignal, listener: Listener<Value>): void {
    if (until.aborted) return;
    const listeners = this.#byKey.get(key) ?? new Set();
    // The same function may be added twice, with different ends.
    const own: Listener<Value> = (value) => listener(value);
    this.#byKey.set(key, listeners.add(own));
    if (listeners.size === 1) this.#onKey(key);
    const remove = () => {
      listeners.delete(own);
      if (listeners.size > 0) return;
      this.#byKey.delete(key);
      this.#onKey(key);
    };
    until.addEventListener('abort', remove, { once: true });
  }

  tell(key: string, value: Value): void {
    for (const listener of this.#byKey.get(key) ?? []) listener(value);
  }
}
