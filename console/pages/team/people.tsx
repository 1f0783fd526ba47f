import { KeyRound, MessagesSquare, UserPen, Users, UserX } from 'lucide-react';
import { useLocation } from 'wouter';
import { pathOf, withQuery } from '../../../protocol/api/paths.ts';
import { type Grant, Pairing, Teammate } from '../../../protocol/api/team/people.ts';
import { send } from '../../api/client.ts';
import { useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { ActionButton } from '../../ui/action-button.tsx';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { confirmThen, openForm } from '../../ui/dialog.tsx';
import { SelectField, TextField } from '../../ui/fields.tsx';
import { Menu } from '../../ui/menu.tsx';
import { Empty, Page, Section } from '../../ui/page.tsx';
import { type Column, List, Note, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { Add } from './parts.tsx';

/** A stranger's message changes no setting, so no hint announces it. */
const WAITING_EVERY_MS = 10_000;

const ROLES = [
  { value: 'member', label: 'Member: runs the agent' },
  { value: 'viewer', label: 'Viewer: asks, but changes nothing' },
  { value: 'admin', label: 'Admin: runs all of Patchbay' },
];
const GRANTS: { value: Grant | ''; label: string }[] = [
  { value: '', label: 'Their own role' },
  { value: 'member', label: 'Member' },
  { value: 'viewer', label: 'Viewer' },
  { value: 'none', label: 'No access' },
];

const nameOf = ({ id, name }: Teammate) => (name === id ? '' : name);

const editPerson = (person?: Teammate) =>
  openForm(
    {
      title: person ? `Edit ${person.name}` : 'Add a person',
      about: !person && 'Or have them write to the bot, and they will be waiting here.',
      submit: person ? 'Save' : 'Add person',
      done: 'Saved',
      onSubmit: ({ text }) =>
        send('PUT', pathOf`people/${person?.id ?? text('id')}`, {
          role: text('role'),
          name: text('name') || undefined,
        }),
    },
    <>
      {!person && (
        <TextField
          name="id"
          label="Id"
          mono
          required
          placeholder="slack:U0ABC123"
          hint="A Slack member’s id, or telegram: and their number."
        />
      )}
      <TextField name="name" label="Name" maxLength={100} defaultValue={person && nameOf(person)} />
      <SelectField
        name="role"
        label="Role"
        options={person?.fixed ? ROLES.slice(-1) : ROLES}
        defaultValue={person?.role ?? undefined}
        hint={person?.fixed && 'They are in PATCHBAY_ADMINS, so their role is changed there.'}
      />
    </>,
  );

function editGrants({ id, name, grants: given }: Teammate, known: string[]) {
  const grants = new Map(Object.entries(given));
  const repos = [...new Set([...known, ...grants.keys()])];
  openForm(
    {
      title: `Access of ${name}`,
      about: 'In each repo, this takes the place of their role.',
      submit: 'Save',
      done: 'Saved',
      async onSubmit({ text }) {
        for (const repo of repos.filter((each) => text(each) !== (grants.get(each) ?? ''))) {
          const [path, grant] = [pathOf`people/${id}/grants/${repo}`, text(repo)];
          await (grant ? send('PUT', path, { grant }) : send('DELETE', path));
        }
      },
    },
    repos.map((repo) => (
      <SelectField key={repo} name={repo} label={repo} options={GRANTS} defaultValue={grants.get(repo)} />
    )),
  );
}

const removePerson = ({ id, name }: Teammate) =>
  confirmThen({
    title: `Remove ${name}?`,
    about: 'Their running and queued work stops, and the bot no longer serves them. Their sessions stay.',
    submit: 'Remove',
    done: `Removed ${name}`,
    onSubmit: () => send('DELETE', pathOf`people/${id}`),
  });

const admit = ({ person }: Pairing) =>
  openForm(
    {
      title: `Let ${person.name} in?`,
      about: `Anyone can choose a name, so check that ${person.id} is who you expect.`,
      submit: 'Let in',
      done: `${person.name} is in`,
      onSubmit: ({ text }) => send('POST', 'pairings', { person: person.id, role: text('role') }),
    },
    <SelectField name="role" label="Role" options={ROLES} />,
  );

function Waiting() {
  const waiting = useList('pairings', Pairing, { refetchMs: WAITING_EVERY_MS }).data ?? [];
  if (waiting.length === 0) return null;
  return (
    <Section title="Waiting to be let in">
      <Table
        rows={waiting}
        columns={[
          {
            title: 'Stranger',
            cell: ({ person }) => (
              <>
                {person.name}
                <Note>{person.id}</Note>
              </>
            ),
          },
          { title: 'Expires', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
        ]}
        keyOf={({ person }) => person.id}
        actions={(pairing) => (
          <>
            <ActionButton
              small
              look="quiet"
              run={() => send('DELETE', pathOf`pairings/${pairing.person.id}`)}
              done="Refused"
            >
              Refuse
            </ActionButton>
            <Button small onClick={() => admit(pairing)}>
              Admit
            </Button>
          </>
        )}
      />
    </Section>
  );
}

const TONES = { admin: 'accent', member: 'neutral', viewer: 'neutral', none: 'warn' } as const;

const COLUMNS: Column<Teammate>[] = [
  {
    title: 'Person',
    cell: ({ name, identities }) => (
      <>
        {name}
        <Note>{identities.filter((id) => id !== name).join(', ')}</Note>
      </>
    ),
  },
  { title: 'Role', phone: 'bare', cell: ({ role }) => <Badge tone={TONES[role ?? 'none']}>{role ?? 'no role'}</Badge> },
  {
    title: 'In single repos',
    phone: 'bare',
    cell: ({ role, grants }) =>
      role !== 'admin' &&
      (Object.entries(grants)
        .map(([repo, grant]) => `${grant === 'none' ? 'no access to' : `${grant} in`} ${repo}`)
        .join(', ') ||
        null),
  },
];

function Actions({ person }: { person: Teammate }) {
  const me = useMe();
  const [, navigate] = useLocation();
  const { id, name, role, fixed, identities, grants } = person;
  const removable = !fixed && !identities.includes(me.person.id) && (role !== null || Object.keys(grants).length > 0);
  return (
    <Menu
      label={`Actions for ${name}`}
      items={[
        { label: 'Edit name and role', icon: UserPen, onSelect: () => editPerson(person) },
        role !== 'admin' &&
          me.repos.length > 0 && {
            label: 'Access by repo',
            icon: KeyRound,
            onSelect: () => editGrants(person, me.repos),
          },
        {
          label: 'Their sessions',
          icon: MessagesSquare,
          onSelect: () => navigate(withQuery('/sessions', { owner: id })),
        },
        removable && { label: 'Remove', icon: UserX, danger: true, onSelect: () => removePerson(person) },
      ]}
    />
  );
}

export function PeoplePage() {
  return (
    <Page
      title="People"
      about="Who the bot works for. Everyone else gets only a pairing code."
      actions={<Add onClick={() => editPerson()}>Add a person</Add>}
    >
      <Waiting />
      <List
        query={useList('people', Teammate)}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        actions={(person) => <Actions person={person} />}
        empty={
          <Empty icon={Users} title="Nobody yet">
            Write to the bot on Slack or Telegram. You will show up here, waiting to be let in, and so will each of your
            team.
          </Empty>
        }
      />
    </Page>
  );
}
