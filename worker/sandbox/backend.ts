// What Linux and macOS each have to supply.
import type { Server } from 'node:http';
import type { Command } from '../process/messages.ts';
import type { HostView } from './host-view.ts';
import type { Target } from './hosts.ts';

export type Start = Pick<Command, 'file' | 'args' | 'cwd' | 'env'>;

/** Call `release` once the program has ended. */
export type Launch = Start & { release(): void };

/** All paths are real ones. */
export interface Cell {
  host: HostView;
  readable: string[];
  writable: string[];
  /** The private temp folder. */
  temp: string;
  /** Within the writable folders. The name of a folder ends in a slash. */
  masked: string[];
  /** Whether the spawn helper runs it, and so ends all that it starts. */
  supervised: boolean;
}

/** One session's way into its sandbox. Its programs share a localhost. */
export interface Entrance {
  proxyUrl: string;
  /** Settles if it stops working. */
  broken?: Promise<unknown>;
  /** Makes a service on the worker's machine answer on the same port inside. */
  forward?(target: Target): Promise<void>;
  wrap(start: Start, cell: Cell): Start;
  close(): void;
}

export interface Backend {
  /** Whether other sessions can reach a session's proxy, so that it needs a password. */
  sharesLoopback: boolean;
  /** What to tell the operator if it does not work. */
  remedy: string;
  /** Has the proxy listen where the programs will find it. `folder` is the session's. */
  open(proxy: Server, folder: string): Promise<Entrance>;
}
