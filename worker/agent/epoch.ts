import { isDeepStrictEqual } from 'node:util';
import { type EventOf, lastEvent, type ToolSpec } from '../../protocol/events.ts';
import type { Turn } from '../engine.ts';
import { specOf } from '../tools/tool.ts';
import type { Agent } from './agent.ts';

/** The current spec that each logged one was last found to equal. */
const compared = new WeakMap<ToolSpec, ToolSpec>();

function sameTools(logged: ToolSpec[], current: ToolSpec[]): boolean {
  const isSame = (spec: ToolSpec, now: ToolSpec | undefined) =>
    now && (compared.get(spec) === now || (isDeepStrictEqual(spec, now) && compared.set(spec, now)));
  return logged.length === current.length && logged.every((spec, index) => isSame(spec, current[index]));
}

/** The prompt and tools are written once and then reused, so caches hit and signatures hold. */
export async function currentEpoch(agent: Agent, turn: Turn): Promise<EventOf<'epoch'>> {
  const model = agent.models.nameFor(turn);
  const tools = (await agent.tools(turn)).map(specOf);
  // A prompt that may hold the owner's memory must not serve an admin who looks in.
  const isPrivate = turn.policy.private || undefined;
  const baseCommit = await turn.workspace.baseCommit();
  const epoch = turn.log.findLast(({ type }) => type === 'epoch' || type === 'compacted');
  const fits = epoch?.type === 'epoch' && epoch.model === model && epoch.private === isPrivate;
  if (fits && epoch.baseCommit === baseCommit && sameTools(epoch.tools, tools)) return epoch;

  const system = (await agent.gather((each) => each.prompt?.(turn))).join('\n\n').toWellFormed();
  turn.record({ type: 'epoch', model, system, tools, baseCommit, private: isPrivate });
  // As recorded, which is with secrets masked.
  return lastEvent(turn.log, 'epoch') as EventOf<'epoch'>;
}
