// One tool commits, pushes and opens pull requests. A typed command is a call of it that its sender has approved.
import { hash } from 'node:crypto';
import { z } from 'zod';
import { messageOf, UserError } from '../../base/log.ts';
import { literal } from '../../protocol/markdown.ts';
import { type Turn, Waiting } from '../engine.ts';
import type { Extension, Parts, TurnCommand } from '../extension.ts';
import { withoutAdvice } from '../permissions/advice.ts';
import { questionAbout } from '../permissions/question.ts';
import { readOnlyBecause } from '../permissions/refusals.ts';
import { State } from '../state.ts';
import { defineTool, ToolError } from '../tools/tool.ts';
import { withJobLogs } from './job-logs.ts';
import { planApply, planPullRequest, planPush } from './push.ts';
import { detailOf, planCommit, Shipment } from './shipment.ts';
import { planSync, RESOLVE } from './sync.ts';
import { trouble } from './trouble.ts';
import { wordsIn } from './words.ts';

const PLANS = { commit: planCommit, push: planPush, pr: planPullRequest, sync: planSync, apply: planApply };
const Action = z.keyof(z.object(PLANS));

/** No random id holds an `i`, so a model's call never has this prefix. */
const TYPED = 'call_ship';

/** By call, a digest of what its card showed. */
const SHOWN = new State('ship-shown', z.string());

function explain(error: unknown): never {
  const explained = error instanceof ToolError || error instanceof UserError || error instanceof Waiting;
  throw explained ? error : trouble('That failed. Your changes are still here.', messageOf(error));
}

const shipTool = (parts: Parts) =>
  defineTool({
    name: 'ship',
    description:
      'Commit all changes, once a person approves; use it in place of git push. push also pushes the branch; pr also opens or updates the pull request; sync merges in the base branch; apply copies the branch to the local repo.',
    input: z.object({
      action: Action,
      message: z.string().max(20_000).optional().describe('Title, blank line, description'),
      reword: z.boolean().optional().describe('Also give the open pull request this message'),
    }),
    async prepare({ action, message = '', reword = false }, turn, { id, decision }) {
      const limit = readOnlyBecause(turn);
      if (limit) throw new ToolError(limit);
      const words = wordsIn(message);
      const shipment = await Shipment.gather({
        parts,
        turn,
        callId: id,
        reword,
        given: words.title ? words : undefined,
      }).catch(explain);
      const plan = await PLANS[action](shipment).catch(explain);
      const { question, subject } = plan;
      const detail = detailOf(plan);
      const { head, tree } = shipment.draft;
      const digest = hash('sha256', JSON.stringify([question, detail, head, tree]));
      if (!decision) SHOWN.set(turn, digest, id);
      else if (SHOWN.get(turn, id) !== digest)
        throw trouble('Things changed while the card waited, so I did nothing. Ask again for a fresh card.');
      return {
        access: { kind: 'ship', subject, commands: plan.commands.join('; '), question, detail },
        activity: `Shipping ${subject}`,
        run: () => plan.run().catch(explain),
      };
    },
  });

const commandFor = ({ agent }: Parts, action: z.infer<typeof Action>): TurnCommand => ({
  name: action,
  async run(turn, message, { inputId, text: typed }) {
    // `/apply the patch below` is a request, and approves nothing.
    if (message && action !== 'commit' && action !== 'pr') return typed;
    const tell = (user: string, model?: string) => turn.record({ type: 'notice', user, model });
    if (readOnlyBecause(turn)) {
      tell(
        turn.policy.role === 'viewer' ? `/${action} is for members.` : 'In plan mode I only read. Change /mode first.',
      );
      return null;
    }
    turn.live.doing('Looking at the changes');
    const call = { id: `${TYPED}${inputId}`, name: 'ship', input: { action, message, reword: true } };
    const { outcome, text } = await agent.callTool(turn, call);
    if (outcome === 'ok' && text.endsWith(RESOLVE)) {
      tell(`${text.slice(0, -RESOLVE.length)} I am resolving them.`);
      return `I ran /sync. ${text}`;
    }
    if (outcome === 'unknown') tell(`It is safe to send /${action} again.`);
    else if (outcome === 'denied') tell(literal(withoutAdvice(text)));
    else tell(outcome === 'ok' ? text : `⚠️ ${text}`, `The user ran /${action}. ${text}`);
    return null;
  },
});

function whyAsk(turn: Turn, callId: string): string | undefined {
  if (turn.policy.hasApprovers) return 'this repo has approvers';
  if (turn.policy.mode === 'bypassPermissions') return undefined;
  return callId.startsWith(TYPED) ? undefined : 'shipping takes a person’s word';
}

export function ship(parts: Parts): Extension {
  const tools = [shipTool(parts)];
  const commands = Action.options.map((action) => commandFor(parts, action));
  return {
    tools: (turn) => (turn.subagent ? [] : tools),
    findTool: (turn, name) => (turn.subagent ? undefined : tools.find((tool) => tool.name === name)),
    commands: () => commands,
    expand: (turn, { quoted }, soFar) => (quoted ? withJobLogs(parts, turn, quoted, soFar) : soFar),
    beforeCall(turn, { id }, access) {
      if (access.kind !== 'ship') return undefined;
      const why = whyAsk(turn, id);
      if (!why) return id.startsWith(TYPED) ? { allowedBy: turn.policy.principal.id } : undefined;
      if (turn.policy.mode === 'dontAsk') return { refusal: `Refused: ${why}, and in dontAsk mode nobody is asked.` };
      // Allowed, so that the card is this one, whatever a hook or a skill has said.
      return { allowedBy: 'the card', question: questionAbout(access, [`I am asking because ${why}.`]) };
    },
  };
}
