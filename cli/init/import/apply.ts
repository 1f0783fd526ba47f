import { cpSync, existsSync, mkdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { mergeRules } from '../../../protocol/policy.ts';
import type { Draft } from '../draft.ts';
import { type Plan, rulesIn } from './plan.ts';

export async function withServers(draft: Draft, { servers }: Plan): Promise<Draft> {
  const keys = (await draft.saved('PATCHBAY_MCP_SERVERS'))?.keys ?? ['mcpServers'];
  let next = draft;
  for (const { name, fields, variables } of servers) {
    for (const [variable, value] of Object.entries(variables)) next = next.withVariable(variable, value);
    next = next.withKey([...keys, name], fields);
  }
  return next;
}

/** A skill is there whole or not at all. */
function copySkill(home: string, name: string, folder: string): void {
  const [partial, target] = [join(home, 'skill.new'), join(home, 'skills', name)];
  if (existsSync(target)) return;
  rmSync(partial, { recursive: true, force: true });
  cpSync(realpathSync(folder), partial, { recursive: true, verbatimSymlinks: true });
  mkdirSync(join(home, 'skills'), { recursive: true });
  renameSync(partial, target);
}

/** Saves a draft that has the plans' servers. The rules go first, so that nothing arrives without those that limit it. */
export async function saveImports(draft: Draft, plans: Plan[]): Promise<Draft> {
  if (plans.flatMap(rulesIn).length > 0) {
    const { addRules } = await import('./store-rules.ts');
    await addRules(await draft.setup(), mergeRules(...plans.map(({ rules }) => rules)));
  }
  const saved = draft.save();
  for (const { name, folder } of plans.flatMap(({ skills }) => skills)) copySkill(draft.home, name, folder);
  return saved;
}
