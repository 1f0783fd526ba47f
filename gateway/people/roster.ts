// Listing people and changing their rights, for chat and the API alike.
import { UserError } from '../../base/log.ts';
import type { Grant, Teammate } from '../../protocol/api/team/people.ts';
import type { Person, Role } from '../../protocol/policy.ts';
import { endSignInsAndLinksOf, revokeTokensOf } from '../access/issue.ts';
import { APPROVERS } from '../approvals/approvers.ts';
import { PersonId } from '../config.ts';
import type { Work } from '../sessions/work.ts';
import { EVERY_REPO } from '../settings/kinds.ts';
import { ACCOUNTS, changePerson, identitiesOf, roleOf } from './accounts.ts';

/** One id for each person, those of `PATCHBAY_ADMINS` first. */
export async function teamIds(work: Work): Promise<string[]> {
  const accounts = await ACCOUNTS.all(work);
  const { admins, members } = work.context.config;
  return [...new Set([...admins, ...accounts.keys(), ...members].map((id) => accounts.get(id)?.linkedTo ?? id))];
}

export async function teammate(work: Work, anyId: string): Promise<Teammate> {
  const accounts = await ACCOUNTS.all(work);
  const identities = await identitiesOf(work, { id: anyId });
  const [id = anyId] = identities;
  const own = identities.flatMap((each) => accounts.get(each) ?? []);
  return {
    id,
    name: own.find(({ name }) => !identities.includes(name))?.name ?? id,
    identities,
    role: (await roleOf(work, { id }, EVERY_REPO)) ?? null,
    grants: Object.assign({}, ...own.map(({ grants }) => grants)),
    fixed: identities.some((each) => work.context.config.admins.includes(each)),
  };
}

/** By id, or by a name that only one known person has. */
export async function personNamed(work: Work, typed: string): Promise<Person | undefined> {
  const accounts = await ACCOUNTS.all(work);
  const id = PersonId.safeParse(typed.replaceAll('`', '')).data;
  if (id) return { id, name: accounts.get(id)?.name ?? id };
  const named = [...accounts].filter(
    ([, { name, linkedTo }]) => !linkedTo && name.toLowerCase() === typed.replace(/^@/, '').toLowerCase(),
  );
  return named.length === 1 && named[0] ? { id: named[0][0], name: named[0][1].name } : undefined;
}

export async function setRole(work: Work, person: Person, role: Role | 'removed', by: Person): Promise<void> {
  const { identities, fixed } = await teammate(work, person.id);
  if (role !== 'admin' && identities.includes(by.id))
    throw new UserError('Ask another admin to do that, so that there is always one left.');
  if (role !== 'admin' && fixed)
    throw new UserError('They are in `PATCHBAY_ADMINS`. Take them out there, and restart me.');
  await changePerson(work, person, ({ grants }) => ({
    name: person.name,
    role,
    grants: role === 'removed' ? undefined : grants,
  }));
  if (role !== 'admin') await revokeTokensOf(work, identities, by);
  if (role === 'removed') await endSignInsAndLinksOf(work, identities);
}

/** Without a grant, their own role holds in that repo again. */
export const setGrant = (work: Work, person: Person, repo: string, grant: Grant | undefined) =>
  changePerson(work, person, ({ grants: { [repo]: _, ...others } = {} }) => ({
    grants: grant ? { ...others, [repo]: grant } : others,
  }));

/** With nobody named and no second person, people approve their own requests again. */
export const setApprovers = (work: Work, repo: string, people: Person[], secondPerson: boolean) =>
  APPROVERS.set(
    work,
    repo,
    people.length > 0 || secondPerson ? { named: people.map(({ id }) => id), secondPerson } : undefined,
  );
