// Tells the model about the sandbox, and turns a blocked host into a question for a person.
import type { AskOf } from '../../protocol/ask.ts';
import type { EventOf } from '../../protocol/events.ts';
import { newId } from '../../protocol/ids.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { externalAgentOf } from '../acp/index.ts';
import { rootOf, type Turn, Waiting } from '../engine.ts';
import type { Extension, Parts } from '../extension.ts';
import { REQUESTS, type Requests, requestsOf, ruleFor } from './requests.ts';

const PROMPT =
  'Commands run in a sandbox. Only the repo and $TMPDIR keep what is written, secret files such as .env cannot be read, ' +
  'and localhost is this session’s own. Other hosts are reached through $HTTPS_PROXY: if one is blocked, the user is asked, and you are told.';

export const sandbox = ({ workspaces, models }: Parts): Extension => ({
  prompt: async (turn) => (turn.profile.textOnly || (await turn.workspace.sandboxProblem()) ? [] : [PROMPT]),
  beforeRun(turn, access) {
    if (access.kind === 'shell' && !access.outsideSandbox) turn.workspace.warmSandbox();
  },
  // Another card may end the attempt before the next step.
  afterCall: noteBlocked,
  beforeStep(turn) {
    const root = rootOf(turn);
    // Between its commands, an external agent tries hosts of its own accord, for updates and the like.
    if (externalAgentOf({ models }, root)) root.workspace.takeBlockedHosts();
    else noteBlocked(root);
    while (requestsOf(root).open.length > 0) turn.record({ type: 'notice', model: settleNext(root) });
  },
  close: () => workspaces.sandbox.close(),
});

/** A subagent's worktree has a network of its own, but its requests are the session's. */
function noteBlocked(turn: Turn): void {
  const blocked = turn.workspace.takeBlockedHosts();
  if (blocked.length === 0) return;
  const root = rootOf(turn);
  const requests = requestsOf(root);
  const known = [...requests.open.map(({ host }) => host), ...requests.allowed, ...requests.refused];
  const fresh = blocked.filter(({ host }) => !known.includes(host));
  if (fresh.length > 0) REQUESTS.set(root, { ...requests, open: [...requests.open, ...fresh] });
}

/** Settles some of the open requests, and returns what to tell the model. Throws `Waiting` to ask first. */
function settleNext(turn: Turn): string {
  const requests = requestsOf(turn);
  const { open, card } = requests;
  const settle = (hosts: string[], list: 'allowed' | 'refused') => {
    const left = open.filter(({ host }) => !hosts.includes(host));
    REQUESTS.set(turn, { ...requests, card: undefined, open: left, [list]: [...requests[list], ...hosts] });
    return `The sandbox blocked ${hosts.join(', ')}.`;
  };
  const decision =
    card &&
    turn.log.findLast((event): event is EventOf<'decided'> => event.type === 'decided' && event.callId === card.callId);
  if (card && decision) {
    return decision.choice === 'allow' || decision.choice === 'always'
      ? `${settle(card.hosts, 'allowed')} ${decision.by.name} has now allowed that, so try again.`
      : `${settle(card.hosts, 'refused')} ${decision.by.name} denied access. Do not work around that.`;
  }

  const { mode, role } = turn.policy;
  const mayAsk = mode !== 'dontAsk' && mode !== 'plan' && role !== 'viewer';
  const hopeless = open.flatMap(({ host, why }) => (mayAsk && why !== 'denied' ? [] : host));
  if (hopeless.length > 0)
    return `${settle(hopeless, 'refused')} The rules or the mode do not allow that. Do not work around it.`;

  const alike = open.filter(({ why }) => why === open[0]?.why).slice(0, LIMITS.rulesOnCard);
  const next = card ?? { callId: newId('call'), hosts: alike.map(({ host }) => host) };
  if (!card) REQUESTS.set(turn, { ...requests, card: next });
  throw new Waiting(askFor(next, open[0]?.why === 'private'));
}

function askFor({ callId, hosts }: NonNullable<Requests['card']>, isPrivate: boolean): AskOf<'tool'> {
  return {
    kind: 'tool',
    callId,
    title: `Let commands reach ${hosts.length > 1 ? 'these hosts' : 'this host'}?`,
    detail: { language: '', text: hosts.join('\n') },
    notes: [
      'The sandbox blocked a connection. Allow lasts for this turn.',
      ...(isPrivate ? ['This is on the worker’s machine or its private network.'] : []),
    ],
    rules: hosts.map(ruleFor),
    adminOnly: isPrivate,
  };
}
