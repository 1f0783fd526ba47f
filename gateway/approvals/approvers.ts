// Who is entitled to decide a request.
import { z } from 'zod';
import type { Ask, Decision } from '../../protocol/ask.ts';
import type { Person } from '../../protocol/policy.ts';
import { exhaustedBudget } from '../budgets/meter.ts';
import { adminIds, atLeast, identitiesOf, roleOf } from '../people/accounts.ts';
import type { Session } from '../sessions/session.ts';
import { Setting } from '../settings/setting.ts';

/** By repo. Without one, members approve their own turns. */
export const APPROVERS = new Setting('approvers', z.object({ named: z.array(z.string()), secondPerson: z.boolean() }), {
  byRepo: true,
});

const ruleFor = ({ row, work }: Session, ask: Ask) =>
  ask.kind === 'tool' ? APPROVERS.get(work, row.repo ?? '') : undefined;

/** Why this person may not give this decision, if they may not. */
export async function objectionTo(
  session: Session,
  ask: Ask,
  { choice }: Pick<Decision, 'choice'>,
  person: Pick<Person, 'id'>,
): Promise<string | undefined> {
  const { row, work } = session;
  const role = await roleOf(work, person, row.repo);
  const ids = await identitiesOf(work, person);
  const isPrincipal = ids.includes(row.principal?.id ?? '');
  const rule = await ruleFor(session, ask);
  const isApprover =
    rule && atLeast(role, 'member') && (rule.named.length === 0 || rule.named.some((id) => ids.includes(id)));
  if (!role || !(role === 'admin' || isPrincipal || isApprover)) {
    return rule
      ? 'Only this repo’s approvers can decide this.'
      : `Only ${row.principal?.name} or an admin can decide this.`;
  }
  if (choice === 'deny') return undefined;

  const needsAdmin = ask.kind === 'budget' ? await exhaustedBudget(session) : ask.kind === 'tool' && ask.adminOnly;
  if (needsAdmin && role !== 'admin') return 'Only an admin can allow this.';
  if ((ask.kind === 'tool' || ask.kind === 'plan') && role === 'viewer')
    return 'You can only read here, so you cannot allow this.';
  if (rule?.secondPerson && isPrincipal) return 'This repo needs a second person to allow it.';
  return rule && !isApprover && role !== 'admin' ? 'Only this repo’s approvers can allow this.' : undefined;
}

/** Whom to tell by DM, because the principal cannot allow this alone. */
export async function othersToAsk(session: Session, ask: Ask): Promise<string[] | undefined> {
  const { principal } = session.row;
  const allow = { choice: 'allow' } as const;
  if (
    !principal ||
    (ask.kind !== 'tool' && ask.kind !== 'budget') ||
    !(await objectionTo(session, ask, allow, principal))
  )
    return undefined;
  for (const candidates of [(await ruleFor(session, ask))?.named ?? [], await adminIds(session.work)]) {
    const entitled: string[] = [];
    for (const id of candidates) if (!(await objectionTo(session, ask, allow, { id }))) entitled.push(id);
    if (entitled.length > 0) return entitled;
  }
  return [];
}
