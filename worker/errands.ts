// Answers the gateway's questions about a session, beside whatever attempt is running in it.
import { MINUTE_MS } from '../base/clock.ts';
import type { SessionEvent } from '../protocol/events.ts';
import type { Errand, Report } from '../protocol/frames.ts';
import type { Agent } from './agent/agent.ts';
import { type AttemptParts, explainFailure } from './attempt.ts';
import type { Visit } from './engine.ts';
import { catchUp } from './link/catch-up.ts';

const ERRAND_MS = 4 * MINUTE_MS;
const UNSEEN = { beginText() {}, write() {}, doing() {}, showTodos() {} };

export class Errands {
  readonly #parts: AttemptParts;
  readonly #agent: Agent;
  readonly #running = new Set<number>();

  constructor(parts: AttemptParts, agent: Agent) {
    this.#parts = parts;
    this.#agent = agent;
  }

  /** A report that finds no link is dropped: the gateway sends the errand again. */
  async run(errand: Errand): Promise<void> {
    if (this.#running.has(errand.id)) return;
    this.#running.add(errand.id);
    const { link, redactor } = this.#parts;
    const report = await this.#report(errand).catch(
      (error): Report => ({
        messages: [{ kind: 'error', markdown: explainFailure(this.#parts, errand.sessionId, error) }],
      }),
    );
    this.#running.delete(errand.id);
    link.send({ type: 'report', errandId: errand.id, report: redactor.json(report) });
  }

  async #report({ sessionId, name, argument, repo, profile, policy, plugins, lastSeq }: Errand): Promise<Report> {
    const { calls, workspaces, mirrorOf } = this.#parts;
    const signal = AbortSignal.timeout(ERRAND_MS);
    const gateway: Visit['gateway'] = (call, params) => calls.ask(sessionId, call, params, signal);
    const log: SessionEvent[] = [];
    await catchUp(gateway, log, lastSeq);
    const workspace = workspaces.open(sessionId, repo, { log, signal, gateway, live: UNSEEN, policy: () => policy });
    const visit: Visit = { sessionId, profile, policy, plugins, log, workspace, signal, mirrorOf, gateway };

    if (name === 'end') {
      await this.#agent.endSession(visit);
      return { messages: [] };
    }
    const handle = this.#agent.extensions.find(({ errands }) => errands?.[name])?.errands?.[name];
    if (!handle) throw new Error(`This worker does not know the errand ${name}`);
    return handle(visit, argument);
  }
}
