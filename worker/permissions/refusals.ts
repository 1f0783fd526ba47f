// What may not happen, whoever says otherwise: deny rules, built-in denies, and what the role and the mode rule out.
import { join } from 'node:path';
import type { Visit } from '../engine.ts';
import type { Access } from '../tools/tool.ts';
import { ADVICE } from './advice.ts';
import type { Ruleset } from './layers.ts';
import { restriction, scriptOf } from './match.ts';
import { isSecretByName } from './paths.ts';
import { destructionIn } from './shell/destructive.ts';
import { pathsReadBy } from './shell/mentions.ts';

/** Why a deny rule or a built-in one refuses the call, if one does. */
export async function denialOf(visit: Visit, access: Access, { deny }: Ruleset): Promise<string | undefined> {
  const rule = deny.find((each) => restriction(each, access) === 'surely');
  if (rule) return `Refused by the deny rule ${rule.text}. ${ADVICE.final}`;

  const paths =
    access.kind === 'shell' ? pathsReadBy(scriptOf(access)) : 'path' in access && access.path ? [access.path] : [];
  const secret = paths.find(isSecretByName);
  if (secret) return `Refused: ${secret} may hold secrets. ${ADVICE.final}`;

  if (access.kind !== 'shell') return undefined;
  const { mirror, folder, inPlace } = visit.workspace;
  const root = inPlace ? mirror.repo.source : join(folder, 'repo');
  const destruction = await destructionIn(scriptOf(access), { root, defaultBranch: () => mirror.defaultBranch() });
  return destruction && `Refused: ${destruction} is never allowed. ${ADVICE.final}`;
}

/** Why only reading is allowed just now, if that is so. */
export function readOnlyBecause({ policy }: Visit): string | undefined {
  if (policy.role === 'viewer')
    return `Refused: ${policy.principal.name} may only read here. A member has to ask for this.`;
  return policy.mode === 'plan' ? `Refused: in plan mode you only read. ${ADVICE.planning}` : undefined;
}
