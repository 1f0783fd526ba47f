// What happens to arrivals from strangers, and from anyone who sends too many.
import { RateLimit } from '../../adapters/rate-limit.ts';
import { MINUTE_MS } from '../../base/clock.ts';
import type { Incoming, IncomingMessage, Receipt } from '../../protocol/chat.ts';
import { readCommandLine } from '../../protocol/command-line.ts';
import { isActive } from '../../protocol/events.ts';
import { platformOf } from '../../protocol/ids.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Role } from '../../protocol/policy.ts';
import { mayStop } from '../commands/ownership.ts';
import { API_PLATFORM } from '../identity.ts';
import { ACCOUNTS, roleOf } from '../people/accounts.ts';
import { confirmLink, linkByButton } from '../people/linking.ts';
import { askToJoin, claimFirstAdmin } from '../people/pairing.ts';
import type { Work } from '../sessions/work.ts';
import { DUPLICATE, store } from './store.ts';

const REFUSED: Receipt = { outcome: 'refused' };

/** What people say to each other in a group is not sent to us. */
const isChatter = (incoming: Incoming) => incoming.type === 'message' && incoming.gather?.onlyJoins;

const commandOf = (incoming: Incoming) =>
  incoming.type === 'message' ? readCommandLine(incoming.text.trim()) : undefined;

const isStop = (incoming: Incoming) =>
  incoming.type === 'click' ? incoming.action.startsWith('stop:') : commandOf(incoming)?.name === 'stop';

export class Doorman {
  readonly #arrivals = new RateLimit({ calls: LIMITS.arrivalsPerMinute, perMs: MINUTE_MS });
  readonly #warnings = new RateLimit({ calls: 1, perMs: MINUTE_MS });
  readonly #greetings = new RateLimit({ calls: 1, perMs: 10 * MINUTE_MS });
  readonly #codeTries = new RateLimit({ calls: 5, perMs: 10 * MINUTE_MS });

  /** The sender's best role, if they may come in. */
  async roleFor(work: Work, { sender, standing }: Incoming): Promise<Role | undefined> {
    if (standing === 'outsider') return undefined;
    const account = await ACCOUNTS.get(work, sender.id);
    // Turns are dispatched long after their message, so what the platform said of the sender is kept.
    const admitted = standing === 'member' && work.context.config.slackWorkspaceRole && !account?.role;
    const lapsed = standing === 'guest' && account?.role === 'workspace';
    if (admitted || lapsed)
      await ACCOUNTS.set(work, sender.id, { ...account, name: sender.name, role: admitted ? 'workspace' : undefined });
    return roleOf(work, sender);
  }

  /** Refuses an arrival that is over its sender's rate. A stop gets through whenever it has something to stop. */
  async slowDown(work: Work, incoming: Incoming): Promise<Receipt | undefined> {
    const { sender, conversationId } = incoming;
    if (isChatter(incoming)) return undefined;
    if (platformOf(sender.id) === API_PLATFORM || this.#arrivals.room(sender.id) > 0) return undefined;
    const session = await work.sessionOf(conversationId);
    if (isStop(incoming) && session && isActive(session.row.status) && (await mayStop(session, sender)))
      return undefined;
    if (incoming.type === 'message' && !incoming.addressed && !session) return { outcome: 'ignored' };
    if (!(await store(work, incoming, { state: 'refused' }))) return DUPLICATE;
    const words = `You have sent over ${LIMITS.arrivalsPerMinute} messages and taps in a minute, so I am skipping them for now. Wait a minute, then send them again.`;
    if (incoming.type === 'click' || platformOf(conversationId) === API_PLATFORM)
      return { outcome: 'refused', privately: words };
    if (this.#warnings.admits(`${sender.id} ${conversationId}`))
      work.post(conversationId, { kind: 'notice', markdown: words });
    return REFUSED;
  }

  /** Only what is stored counts: a platform may deliver a message many times, and a commit may fail as often. */
  count(work: Work, incoming: Incoming, { outcome }: Receipt): void {
    const isForOthers = isChatter(incoming) || (incoming.type === 'message' && outcome === 'ignored');
    if (outcome === 'duplicate' || isForOthers) return;
    if (this.#arrivals.admits(incoming.sender.id))
      work.afterRollback.push(() => this.#arrivals.refund(incoming.sender.id));
  }

  async turnAway(work: Work, incoming: Incoming): Promise<Receipt> {
    const { sender, conversationId, standing } = incoming;
    if ((incoming.type === 'message' && !incoming.addressed) || this.#arrivals.room(sender.id) <= 0)
      return { outcome: 'ignored' };
    if (!(await store(work, incoming, { state: 'refused' }))) return DUPLICATE;
    if (commandOf(incoming)?.name === 'pair')
      work.context.log.info({ person: sender.id }, 'Someone sent a pairing code');
    else work.context.log.warn({ person: sender.id }, `Refused a ${incoming.type} from someone who is not listed`);
    if (standing === 'outsider') return { outcome: 'refused', privately: 'I only work for people in this workspace.' };
    if (incoming.type === 'message') return this.#greet(work, incoming).then(() => REFUSED);

    const subject = incoming.action.match(/^link:(\w+)$/)?.[1];
    if (subject && this.#codeTries.admits(sender.id)) return linkByButton({ work, subject, sender, conversationId });
    return { outcome: 'refused', privately: 'You are not allowed to use this bot.' };
  }

  async #greet(work: Work, message: IncomingMessage): Promise<void> {
    const { sender, conversationId, place } = message;
    const { name, argument: code } = commandOf(message) ?? {};
    if (code && (name === 'pair' || (name === 'link' && place.private))) {
      if (!this.#codeTries.admits(sender.id)) return;
      const answer =
        name === 'link'
          ? await confirmLink(work, code)
          : ({ kind: 'notice', markdown: await claimFirstAdmin(work, sender, code) } as const);
      work.post(conversationId, answer);
    } else if (this.#greetings.admits(sender.id)) await askToJoin(work, message);
  }
}
