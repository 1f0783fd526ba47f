// Merges in what others have added: to the session's own branch, then to its base.
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { inlineCode } from '../../protocol/markdown.ts';
import { State } from '../state.ts';
import { type Destination, destinationOf, localRepo } from './destination.ts';
import { factsOf, hasPushedTo, type Plan, type Shipment } from './shipment.ts';
import { named } from './trouble.ts';

/** The base branch's commits that were merged in. The mirror may lack them: a local repo can lag behind its origin. */
export const SYNCED = new State('synced', z.array(z.string()));
const MAX_SYNCED = 20;

/** Ends a result that has conflicts. */
export const RESOLVE =
  '\n\nResolve the conflicts in those files, keeping what both sides meant, and check the result. Then end the merge with the ship tool’s commit, and sync again.';

export async function planSync(shipment: Shipment): Promise<Plan> {
  const { clone, outbound, draft, request } = shipment;
  const { parts, turn } = request;
  const { source } = turn.workspace.mirror.repo;
  const remote = await destinationOf(parts, turn);
  const branch = await shipment.branch();
  const began = await turn.workspace.baseBranch();
  const files = draft.changed ? await shipment.load(draft.head || undefined) : [];
  const words = draft.changed ? await shipment.settleWords(files) : undefined;

  async function namesAt(from: Destination): Promise<string[]> {
    const { defaultBranch, tips } = await outbound.fetch(from, [branch, began]);
    const base = from === remote && (tips.has(began) ? began : defaultBranch);
    const tip = base && tips.get(base);
    if (tip) SYNCED.set(turn, [...new Set([...(SYNCED.get(turn) ?? []), tip])].slice(-MAX_SYNCED));
    return [branch, base || ''].filter((name) => tips.has(name));
  }

  async function run(): Promise<string> {
    const remarks = await shipment.save();
    const said = words ? ['I committed the open changes first.', ...remarks] : [];
    const applied = isAbsolute(source) && source !== remote.address && hasPushedTo(turn, source);
    const merged = new Set<string>();
    for (const from of applied ? [localRepo(source), remote] : [remote]) {
      for (const name of await namesAt(from)) {
        const { moved, conflicts } = await clone.merge(outbound.path, `refs/remotes/origin/${name}`, `Merge ${name}`);
        if (conflicts.length > 0)
          return [...said, `Merging ${inlineCode(name)} left conflicts in ${named(conflicts)}.${RESOLVE}`].join(' ');
        if (moved) merged.add(name);
      }
    }
    const outcome = merged.size > 0 ? `Merged in ${named([...merged])}.` : 'There is nothing new to merge in.';
    return [outcome, ...said].join(' ');
  }

  return {
    question: words ? 'Commit, and merge in what is new?' : 'Merge in what is new?',
    facts: [`From: ${began} at ${remote.label}`, ...factsOf(words)],
    files,
    subject: `a merge from ${remote.label}`,
    commands: [...(words ? ['git commit'] : []), 'git fetch', 'git merge'],
    run,
  };
}
