// A gateway or a worker, kept running as a service manager would keep it.
import { setTimeout } from 'node:timers/promises';
import type { Program } from '../support/program.ts';

const RETRY_MS = 500;

export class Machine {
  readonly name: string;
  readonly program: Program;
  /** How it ended, each time that it did so unasked after a good start. */
  readonly crashes: string[] = [];
  /** Where a gateway listens, while it does. */
  port: number | undefined;
  #wanted = false;
  #retired = false;
  #starting: Promise<void> | undefined;

  constructor(name: string, program: Program) {
    this.name = name;
    this.program = program;
  }

  /** Tries until it works: a gateway that finds no database exits. */
  start() {
    this.#starting ??= this.#start().finally(() => (this.#starting = undefined));
    return this.#starting;
  }

  async end(signal: NodeJS.Signals = 'SIGKILL') {
    this.#wanted = false;
    await this.program.kill(signal);
  }

  retire() {
    this.#retired = true;
    return this.end();
  }

  signal(signal: NodeJS.Signals) {
    this.program.child.kill(signal);
  }

  async #start() {
    const { program } = this;
    while (!this.#retired) {
      const from = program.output.length;
      try {
        await program.start();
      } catch {
        await program.kill();
        await setTimeout(RETRY_MS);
        continue;
      }
      this.port = Number(program.output.slice(from).match(/listening on http:\S+:(\d+)/)?.[1]);
      this.#wanted = true;
      program.child.once('exit', (code, signal) => {
        this.port = undefined;
        if (!this.#wanted) return;
        this.crashes.push(`${this.name} ended unasked (${code ?? signal}): ${program.output.slice(-1500)}`);
        void this.start();
      });
      return;
    }
  }
}
