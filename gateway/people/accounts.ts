// Who may do what. Configuration lists some people; the rest, and all grants and links, are stored.
import { z } from 'zod';
import { Grant } from '../../protocol/api/team/people.ts';
import { platformOf } from '../../protocol/ids.ts';
import { type Person, Role } from '../../protocol/policy.ts';
import { roleOfToken } from '../access/token-role.ts';
import { API_PLATFORM } from '../identity.ts';
import type { Work } from '../sessions/work.ts';
import { Setting } from '../settings/setting.ts';

const Account = z.object({
  name: z.string(),
  /** `workspace` stands for whatever role the configuration gives a Slack workspace's members. */
  role: z.enum([...Role.options, 'workspace', 'removed']).optional(),
  /** Takes the place of the role, in these repos. */
  grants: z.record(z.string(), Grant).optional(),
  /** The first account of the same person. */
  linkedTo: z.string().optional(),
});
export type Account = z.infer<typeof Account>;

/** By identity, such as `telegram:123`. */
export const ACCOUNTS = new Setting('account', Account);

const rank = (role: Role | undefined) => (role ? Role.options.indexOf(role) : -1);
const highest = (roles: (Role | undefined)[]) =>
  roles.reduce((best, role) => (rank(role) > rank(best) ? role : best), undefined);

export const atLeast = (role: Role | undefined, needed: Role) => rank(role) >= rank(needed);

/** Every id under which this person is known, the first account first. */
export async function identitiesOf(work: Work, { id }: Pick<Person, 'id'>): Promise<string[]> {
  const accounts = await ACCOUNTS.all(work);
  const first = accounts.get(id)?.linkedTo ?? id;
  const ids = [first];
  for (const [other, { linkedTo }] of accounts) if (linkedTo === first) ids.push(other);
  return ids;
}

/** Their role in a repo, or without one, the best that they have anywhere. Nothing, for a stranger. */
export async function roleOf(work: Work, person: Pick<Person, 'id'>, repo?: string | null): Promise<Role | undefined> {
  if (platformOf(person.id) === API_PLATFORM) return roleOfToken(work, person.id);
  const { admins, members, slackWorkspaceRole } = work.context.config;
  const ids = await identitiesOf(work, person);
  if (ids.some((id) => admins.includes(id))) return 'admin';

  const stored = await ACCOUNTS.all(work);
  const accounts = ids.map((id) => stored.get(id));
  if (accounts.some((account) => account?.role === 'removed')) return undefined;
  const own = highest(
    ids.map((id, index) => {
      const role = accounts[index]?.role;
      if (role && role !== 'workspace' && role !== 'removed') return role;
      return highest([members.includes(id) ? 'member' : undefined, role && slackWorkspaceRole]);
    }),
  );
  if (own === 'admin') return own;

  const grants = new Map(accounts.flatMap((account) => Object.entries(account?.grants ?? {})));
  const toRole = (grant: Grant) => (grant === 'none' ? undefined : grant);
  if (!repo) return highest([own, ...[...grants.values()].map(toRole)]);
  const grant = grants.get(repo);
  return grant ? toRole(grant) : own;
}

/** One id for each admin who can be written to. */
export async function adminIds(work: Work): Promise<string[]> {
  const stored = [...(await ACCOUNTS.all(work))].flatMap(([id, { role }]) => (role === 'admin' ? id : []));
  const byPerson = new Map<string | undefined, string>();
  for (const id of [...stored, ...work.context.config.admins]) byPerson.set((await identitiesOf(work, { id }))[0], id);
  return [...byPerson.values()];
}

/** Changes every account of this person. */
export async function changePerson(
  work: Work,
  person: Person,
  change: (account: Account) => Partial<Account>,
): Promise<void> {
  for (const id of await identitiesOf(work, person)) {
    await ACCOUNTS.update(work, id, (account = { name: person.name }) => ({ ...account, ...change(account) }));
  }
}
