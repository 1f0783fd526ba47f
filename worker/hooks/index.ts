// When each kind of hook fires.
import { messageOf, UserError } from '../../base/log.ts';
import { callsOf, textOf } from '../../protocol/events.ts';
import { literal, shorten } from '../../protocol/markdown.ts';
import { unattendedReplies, unexpandedInputs } from '../../protocol/transcript.ts';
import { rootOf, type Turn } from '../engine.ts';
import type { Extension, Parts } from '../extension.ts';
import { thisTurn } from '../state.ts';
import { afterCall, beforeCall } from './calls.ts';
import { fireFileChanged } from './file-changes.ts';
import { haltOf, Runner } from './runner.ts';

/** How often Stop hooks may send the model back to work before a person has to write. */
const MAX_CONTINUATIONS = 3;

export function hooks(parts: Parts): Extension {
  const runner = new Runner(parts);
  /** Calls that run side by side all wait for the same setup. */
  const setups = new WeakMap<Turn, Promise<unknown>>();

  /** Once, and again after each summary, which has replaced what the hooks said. */
  function fireStart(turn: Turn) {
    const occasion = turn.log.findLastIndex((event) => event.type === 'compacted' && event.summary);
    const { subagent } = turn;
    if (subagent) {
      const payload = { agent_id: subagent.id, agent_type: subagent.kind };
      return runner.fire(turn, { event: 'SubagentStart', occasion: subagent.id, names: [subagent.kind], payload });
    }
    const source = occasion < 0 ? 'startup' : 'compact';
    return runner.fire(turn, { event: 'SessionStart', occasion, names: [source], payload: { source } });
  }

  /** Once for each checkout, before the first call that uses it. */
  async function fireSetup(root: Turn) {
    const occasion = root.log.findLastIndex(({ type }) => type === 'workspace_created');
    if (occasion < 0) return;
    const setup =
      setups.get(root) ??
      runner.fire(root, { event: 'Setup', occasion, names: ['init'], payload: { trigger: 'init' } });
    setups.set(root, setup);
    await setup;
  }

  /** A turn that was stopped before its hooks had answered leaves its message in the log. */
  async function holdBackUnjudged(turn: Turn) {
    const current = unexpandedInputs(turn.log);
    for (const message of unexpandedInputs(turn.log, { earlierTurns: true })) {
      if (current.includes(message) || (await runner.hasJudged(turn, 'UserPromptSubmit', message.inputId))) continue;
      turn.record({ type: 'expanded', inputId: message.inputId, text: null });
      const user = `I left out “${literal(shorten(message.text, 80))}”, which ended before a hook had checked it. Send it again if you still want it.`;
      turn.record({ type: 'notice', user });
    }
  }

  return {
    async expand(turn, { inputId, text: prompt }, soFar) {
      if (turn.subagent) return soFar;
      await holdBackUnjudged(turn);
      await fireStart(turn);
      const verdicts = await runner.fire(turn, {
        event: 'UserPromptSubmit',
        occasion: inputId,
        payload: { prompt },
        onBlock: (reason) =>
          turn.record({ type: 'notice', user: `A hook held back your message: ${literal(shorten(reason, 1000))}` }),
      });
      return verdicts.some(({ decision, halt }) => decision === 'block' || halt) ? { text: null } : soFar;
    },

    async beforeStep(turn) {
      await fireStart(turn);
      throwIfHalted(turn);
    },

    async beforeCall(turn, call, access) {
      await fireSetup(rootOf(turn));
      return beforeCall(runner, turn, call, access);
    },

    async afterCall(turn, call, result, access) {
      await afterCall(runner, turn, call, result, access);
      const mayHaveWritten =
        access?.kind === 'edit' ? result.outcome === 'ok' : access?.kind === 'shell' && result.outcome !== 'denied';
      if (access && mayHaveWritten) await fireFileChanged(runner, turn, call.id, access);
    },

    async beforeEnd(turn) {
      if (turn.subagent) return;
      const answers = unattendedReplies(thisTurn(turn).log).filter(({ blocks }) => callsOf(blocks).length === 0);
      const answer = answers.at(-1);
      if (!answer) return throwIfHalted(turn);
      await runner.fire(turn, {
        event: 'Stop',
        occasion: turn.log.lastIndexOf(answer),
        payload: { stop_hook_active: answers.length > 1, last_assistant_message: textOf(answer.blocks) },
        onBlock(reason) {
          const model = `A hook says that you are not finished:\n${reason}`;
          const user = `A Stop hook has sent me back ${MAX_CONTINUATIONS} times, so I am stopping here. It says: ${literal(shorten(reason, 500))}`;
          turn.record({ type: 'notice', ...(answers.length > MAX_CONTINUATIONS ? { user } : { model, wakes: true }) });
        },
      });
    },

    async onFailure(turn, error) {
      if (turn.subagent || haltOf(turn)) return;
      const occasion = turn.log.findLastIndex(({ type }) => type === 'turn_ended');
      // The turn's own failure is the one to report, even if it is also why the hooks cannot be read.
      await runner.fire(turn, { event: 'Error', occasion, payload: { error: messageOf(error) } }).catch(() => {});
    },

    endSession: (visit) => runner.endSession(visit),
    close: () => runner.stop(),
  };
}

function throwIfHalted(turn: Turn): void {
  const halt = haltOf(turn);
  if (halt) throw new UserError(halt);
}
