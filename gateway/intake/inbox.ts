// Where every message and click comes in. Storing one, deduplicating it and acting on it are one transaction.
import { SECOND_MS } from '../../base/clock.ts';
import { isDataError } from '../../db/database.ts';
import type { Incoming, Receipt } from '../../protocol/chat.ts';
import type { Context } from '../context.ts';
import { tallyOf } from '../metrics/tally.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';
import { admitClick } from './clicks.ts';
import { Doorman } from './doorman.ts';
import { admitMessage } from './messages.ts';

export class Inbox {
  readonly #context: Context;
  readonly #doorman = new Doorman();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Throws if the batch was not stored, and then the platform must not be acknowledged. */
  async receive(batch: Incoming[]): Promise<Receipt[]> {
    const receipts: Receipt[] = [];
    const startedAt = performance.now();
    try {
      await transact(this.#context, async (work) => {
        for (const incoming of batch) receipts.push(await this.admit(work, incoming));
      });
      tallyOf(this.#context).intake.add({}, (performance.now() - startedAt) / SECOND_MS);
      return receipts;
    } catch (err) {
      if (!isDataError(err)) throw err;
      // One arrival that can never be stored must not hold up those around it for ever.
      if (batch.length === 1) {
        this.#context.log.error({ err, key: batch[0]?.key }, 'The database refused an arrival');
        return [{ outcome: 'refused', privately: 'I could not store that. Please send it again.' }];
      }
      receipts.length = 0;
      for (const incoming of batch) receipts.push(...(await this.receive([incoming])));
      return receipts;
    }
  }

  async admit(work: Work, incoming: Incoming): Promise<Receipt> {
    work.actor = incoming.sender;
    const receipt = await this.#actOn(work, incoming);
    this.#doorman.count(work, incoming, receipt);
    return receipt;
  }

  async #actOn(work: Work, incoming: Incoming): Promise<Receipt> {
    const role = await this.#doorman.roleFor(work, incoming);
    if (!role) return this.#doorman.turnAway(work, incoming);
    const refusal = await this.#doorman.slowDown(work, incoming);
    return (
      refusal ?? (incoming.type === 'click' ? admitClick(work, incoming, role) : admitMessage(work, incoming, role))
    );
  }
}
