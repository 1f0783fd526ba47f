// The hooks around a tool call. They see it spelled as Claude Code's hooks do, so that scripts for those carry over.
import { resolve } from 'node:path';
import type { ToolCall } from '../../protocol/events.ts';
import type { Turn } from '../engine.ts';
import type { CallOutcome, Ruling } from '../extension.ts';
import { type Question, questionOf } from '../permissions/question.ts';
import type { Access } from '../tools/tool.ts';
import { haltOf, labelOf, type Runner } from './runner.ts';

type Input = ToolCall['input'];

/** `web_fetch` is `WebFetch`. */
const titleOf = (name: string) =>
  name.startsWith('mcp__') ? name : name.replace(/(?:^|_)([a-z])/g, (_, letter) => letter.toUpperCase());

const namesOf = ({ name }: ToolCall) => [name, titleOf(name)];

async function payloadOf(turn: Turn, { id, name, input }: ToolCall, access: Access | undefined) {
  const path = access && 'path' in access && 'path' in input ? access.path : undefined;
  const root = path === undefined ? '' : await turn.workspace.root();
  const tool_input: Input = path === undefined ? input : { ...input, file_path: resolve(root, path) };
  return { tool_name: titleOf(name), tool_use_id: id, tool_input, agent_type: turn.subagent?.kind };
}

/** Takes `file_path` back out of an input that a hook has changed. */
function ownSpelling(changed: Input, shown: Input): Input {
  if (!('path' in shown && 'file_path' in shown)) return changed;
  const { file_path = shown.file_path, ...input } = changed;
  return { ...input, path: file_path === shown.file_path ? (input.path ?? shown.path) : file_path };
}

export async function beforeCall(runner: Runner, turn: Turn, call: ToolCall, access: Access): Promise<Ruling> {
  const ruling: Ruling = {};
  let doubt: string | undefined;
  let payload: Awaited<ReturnType<typeof payloadOf>> | undefined;
  for (const hook of await runner.hooksFor(turn, 'PreToolUse', namesOf(call))) {
    if (haltOf(turn)) break;
    payload ??= await payloadOf(turn, call, access);
    const verdict = await runner.run(turn, hook, { event: 'PreToolUse', occasion: call.id, payload });
    const { failure, decision, reason = 'It gave no reason.', input } = verdict;
    if (failure) return { refusal: `Blocked, because a hook that checks this call failed: ${failure}.` };
    if (decision === 'block') return { refusal: `A hook blocked this: ${reason}` };
    if (input) {
      ruling.input = ownSpelling(input, payload.tool_input);
      ruling.allowedBy = undefined;
      const { path } = ruling.input;
      const moved = access.kind === 'edit' || access.kind === 'read' ? { ...access, path: String(path) } : undefined;
      payload = await payloadOf(turn, { ...call, input: ruling.input }, moved);
    }
    if (decision === 'allow') ruling.allowedBy = `the hook ${labelOf(hook)}`;
    if (decision === 'ask') doubt = reason;
  }
  if (haltOf(turn)) return { refusal: 'Not run: a hook has ended the turn.' };
  if (!doubt) return ruling;
  if (turn.policy.mode === 'dontAsk') return { refusal: `A hook wants a person to allow this first: ${doubt}` };
  return { input: ruling.input, question: questionFor(call.name, ruling.input ?? call.input, doubt) };
}

function questionFor(tool: string, input: Input, doubt: string): Question {
  const isPlainCommand = tool === 'bash' && Object.keys(input).length === 1;
  const [language, text] = isPlainCommand ? ['bash', String(input.command)] : ['json', JSON.stringify(input, null, 2)];
  return questionOf([`Use ${tool} like this?`, language, text], [`A hook asks: ${doubt}`]);
}

export async function afterCall(
  runner: Runner,
  turn: Turn,
  call: ToolCall,
  { outcome, text }: CallOutcome,
  access: Access | undefined,
): Promise<void> {
  const ran = access && (outcome === 'ok' || outcome === 'error');
  if (!ran && outcome !== 'denied') return;
  const event = ran ? 'PostToolUse' : 'PermissionDenied';
  for (const hook of await runner.hooksFor(turn, event, namesOf(call))) {
    const result = ran ? { tool_response: { success: outcome === 'ok', output: text } } : { reason: text };
    await runner.run(turn, hook, {
      event,
      occasion: call.id,
      payload: { ...(await payloadOf(turn, call, access)), ...result },
      onBlock: (reason) => turn.record({ type: 'notice', model: `A hook says of that ${call.name} call:\n${reason}` }),
    });
  }
}
