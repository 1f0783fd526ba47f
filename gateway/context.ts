import type { Logger } from '../base/log.ts';
import type { Redactor } from '../base/redact.ts';
import type { Database } from '../db/database.ts';
import type { GatewayConfig } from './config.ts';
import type { WorkerLink } from './link/worker-link.ts';
import type { LiveBoard } from './live-board.ts';
import type { Peers } from './peers/peers.ts';
import type { SettingsCache } from './settings/setting.ts';
import type { Signals } from './signals.ts';

/** What every part of a running gateway shares. Only `db` is the truth; the rest can be lost at any moment. */
export interface Context {
  /** The same after a restart on the same home. */
  id: string;
  config: GatewayConfig;
  /** The configured one, or else the one that was generated. */
  adminToken: string;
  db: Database;
  log: Logger;
  redactor: Redactor;
  signals: Signals;
  live: LiveBoard;
  settings: SettingsCache;
  /** The workers whose sockets this gateway holds, by worker id. */
  links: Map<string, WorkerLink>;
  /** The platforms that this gateway listens and sends for just now. */
  bots: Set<string>;
  /** The other gateways. The embedded database can have none. */
  peers?: Peers;
  /** For how long this gateway has been up, awake and in touch with the database. */
  uptimeMs(): number;
  resetUptime(): void;
  /** Aborts when the gateway is told to stop. It still serves requests and workers, until `closing`. */
  stopping: AbortSignal;
  /** Aborts when the gateway shuts down. */
  closing: AbortSignal;
}
