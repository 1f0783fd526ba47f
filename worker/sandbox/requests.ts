// What this turn's programs were refused, and what people said to that. It is all in the log.
import { z } from 'zod';
import type { Policy } from '../../protocol/policy.ts';
import { type Logged, State, thisTurn } from '../state.ts';
import type { WorkspaceTurn } from '../workspace/workspace.ts';
import { HostRules } from './hosts.ts';

const Requests = z.object({
  open: z.array(z.object({ host: z.string(), why: z.enum(['denied', 'private', 'unlisted']) })),
  /** The card for the first of those. */
  card: z.object({ callId: z.string(), hosts: z.array(z.string()) }).optional(),
  allowed: z.array(z.string()),
  refused: z.array(z.string()),
});
export type Requests = z.infer<typeof Requests>;

export const REQUESTS = new State('network', Requests);

export const requestsOf = (visit: Logged): Requests =>
  REQUESTS.get(thisTurn(visit)) ?? { open: [], allowed: [], refused: [] };

export const ruleFor = (host: string) => `Network(${host})`;

/** What was allowed for the turn lapses with the attempt, and the turn's next attempt brings it back. */
export const hostRulesOf = (turn: WorkspaceTurn, policy: Policy | undefined) =>
  new HostRules(policy, turn.signal.aborted ? [] : requestsOf(turn).allowed.map(ruleFor));
