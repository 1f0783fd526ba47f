// Turns a skill into the text that the model follows. A card can interrupt it, so every step is safe to repeat.
import { hash } from 'node:crypto';
import { inlineCode } from '../../protocol/markdown.ts';
import { ModelName } from '../../protocol/profiles.ts';
import type { Agent } from '../agent/agent.ts';
import type { Turn } from '../engine.ts';
import { borrowModel } from '../models/fallback.ts';
import { HOW_TO_TRUST } from '../sources/source.ts';
import { warnOnce } from '../state.ts';
import { activate, isTrusted } from './active.ts';
import { foldersOf } from './folders.ts';
import type { Skill } from './skill.ts';
import { fillIn } from './template.ts';

/** `occasion` is something in the log that tells this use from every other. */
export async function loadSkill(
  agent: Agent,
  turn: Turn,
  skill: Skill,
  argument: string,
  occasion: string,
): Promise<string> {
  const { name, origin, allowedTools, hooks, body } = skill;
  if (!isTrusted(turn, origin) && (allowedTools.length > 0 || hooks))
    warnOnce(turn, `I am ignoring the \`allowed-tools\` and \`hooks\` of this repo’s skills. ${HOW_TO_TRUST}`);
  activate(turn, { name, origin, allowedTools, hooks });
  const model = modelOf(agent, turn, skill);
  if (model) borrowModel(turn, model);

  const folders = await foldersOf(turn, skill);
  const variables = {
    SESSION_ID: turn.sessionId,
    SKILL_DIR: folders?.skill,
    PLUGIN_ROOT: folders?.plugin,
    // This costs a checkout.
    PROJECT_DIR: body.includes('_PROJECT_DIR') ? await turn.workspace.root() : undefined,
  };
  let text = '';
  let refused = false;
  for (const [index, piece] of fillIn(body, { argument, variables }).entries()) {
    if ('text' in piece) text += piece.text;
    // Someone who said no to one command is not asked about the next.
    else if (refused) text += `[Not run: ${piece.command}]`;
    else {
      const id = `call_${hash('sha256', `${occasion} ${index} ${piece.command}`).slice(0, 32)}`;
      const result = await agent.callTool(turn, { id, name: 'bash', input: piece });
      refused = result.outcome === 'denied';
      text += result.outcome === 'ok' ? result.text : `[${piece.command}: ${result.text}]`;
    }
  }
  const where = folders ? ` folder=${JSON.stringify(folders.skill)}` : '';
  return `<skill name="${name}"${where}>\n${text}\n</skill>`;
}

function modelOf({ models }: Agent, turn: Turn, { model, origin }: Skill): string | undefined {
  // A subagent's model is its definition's to choose.
  if (!model || model === 'inherit' || turn.subagent) return undefined;
  if (model === 'small') return models.smallFor(turn);
  const { vendors, models: offered, model: usual } = models.offered;
  if (ModelName.safeParse(model).success && vendors.includes(model.split('/')[0] ?? '')) return model;
  const known = [models.nameFor(turn), usual, ...offered].find((name) => name.includes(model.toLowerCase()));
  if (!known)
    warnOnce(
      turn,
      `This worker cannot reach ${inlineCode(model)}, the \`model\` of ${origin.place}, so I am using the session’s. Write it as \`vendor/model\`.`,
    );
  return known;
}
