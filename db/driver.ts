/** The name by which PostgreSQL lists a serving gateway's connections. */
export const GATEWAY_APPLICATION = 'patchbay gateway';

/** Runs one statement. Rows are arrays, with booleans and small integers parsed and all else left as text. */
export type Run = (statement: string, params: unknown[]) => Promise<unknown[][]>;

/** The little that the embedded database and PostgreSQL each have to provide. */
export interface Driver {
  /** Runs `body` on one connection, outside any transaction. */
  connection<T>(body: (run: Run) => Promise<T>): Promise<T>;
  transaction<T>(body: (run: Run) => Promise<T>): Promise<T>;
  /** Absent where no other process can share the database. */
  shared?: Sharing;
  close(): Promise<void>;
}

export interface Sharing {
  /** From here on, no statement waits for ever. */
  keepDeadlines(): void;
  /** Runs statements in order, on a connection that no transaction ever holds. */
  aside: Run;
  /** `onResume` fires when the channel is heard again, after notifications may have been missed. */
  listen(channel: string, onPayload: (payload: string) => void, onResume: () => void): Promise<void>;
}
