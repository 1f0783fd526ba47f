// A gateway or a worker, kept running as a service manager would keep it.
import { setTimeout } from 'node:timers/promises';
import type { Program } from '../support/program.ts';

const RETRY_MS = 500;
const RESTART_MS = 120_000;

export class Machine {
  readonly name: string;
  readonly program: Program;
  /** How it ended, each time that it did so unasked after a good start. */
  readonly crashes: string[] = [];
  /** Where a gateway listens, while it does. */
  port: number | undefined;
  #wanted = false;
  #retired = false;

  constructor(name: string, program: Program) {
    this.name = name;
    this.program = program;
  }

  async start() {
    const { program } = this;
    const from = program.output.length;
    await program.start();
    this.port = Number(program.output.slice(from).match(/listening on http:\S+:(\d+)/)?.[1]);
    this.#wanted = true;
    program.child.once('exit', (code, signal) => {
      this.port = undefined;
      if (!this.#wanted) return;
      this.crashes.push(`${this.name} ended unasked (${code ?? signal}): ${program.output.slice(-1500)}`);
      void this.restart();
    });
  }

  /** A gateway that finds no database exits, so this tries many times. One that never starts counts as a crash. */
  async restart() {
    const deadline = Date.now() + RESTART_MS;
    while (!this.#retired && !this.program.running) {
      try {
        await this.start();
      } catch (error) {
        await this.program.kill();
        if (Date.now() > deadline)
          return void this.crashes.push(`${this.name} would not start: ${error.message.slice(-1500)}`);
        await setTimeout(RETRY_MS);
      }
    }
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
}
