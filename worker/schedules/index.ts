import { JobRequest } from '../../protocol/schedules.ts';
import type { Extension, Parts } from '../extension.ts';
import { questionOf } from '../permissions/question.ts';
import { readOnlyBecause } from '../permissions/refusals.ts';
import { defineTool, ToolError } from '../tools/tool.ts';
import { httpCommand } from './http.ts';

const tool = defineTool({
  name: 'schedule',
  description: 'Run a task later or regularly, in a new session, in the user’s time zone. Only when asked to.',
  input: JobRequest,
  async prepare(input, turn, call) {
    const refusal = readOnlyBecause(turn);
    if (refusal) throw new ToolError(refusal);
    async function run() {
      // The gateway knows a repeat by the call's id, so that id must outlive a crash.
      await turn.commit();
      const outcome = await turn.gateway('createJob', { ...input, callId: call.id });
      if ('refusal' in outcome) throw new ToolError(outcome.refusal);
      return outcome.text;
    }
    return { access: { kind: 'session' }, activity: 'Scheduling a job', run };
  },
});

const TOOLS = [tool];

export const schedules = (parts: Parts): Extension => ({
  ...httpCommand(parts),
  tools: (turn) => (turn.subagent ? [] : TOOLS),

  /** A job acts later with someone's rights, so no rule, hook or second model can stand in for a person. */
  async beforeCall(turn, call) {
    const { mode, principal } = turn.policy;
    if (call.name !== tool.name || mode === 'bypassPermissions') return undefined;
    if (mode === 'dontAsk')
      return {
        refusal: 'Refused: a job needs approval, and in dontAsk mode nobody is asked. The user can use /schedule.',
      };
    const request = JobRequest.parse(call.input);
    const preview = await turn.gateway('previewJob', request);
    if ('refusal' in preview) throw new ToolError(preview.refusal);
    const notes = [preview.text, `It will run with ${principal.name}’s rights, in ${mode} mode.`];
    return { question: questionOf(['Schedule this job?', '', request.task], notes) };
  },
});
