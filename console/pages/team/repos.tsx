import { FolderGit2, Hash, SlidersHorizontal, Trash2, Unlink } from 'lucide-react';
import { commaList } from '../../../protocol/api/comma-list.ts';
import { pathOf } from '../../../protocol/api/paths.ts';
import { NamedProfile } from '../../../protocol/api/team/profiles.ts';
import { Binding, describeApprovers, Repo, type RepoChange } from '../../../protocol/api/team/repos.ts';
import { send } from '../../api/client.ts';
import { useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { capitalise } from '../../format.ts';
import { ActionButton } from '../../ui/action-button.tsx';
import { Badge, Status } from '../../ui/badge.tsx';
import { Code } from '../../ui/code.tsx';
import { confirmThen, type Entered, openForm } from '../../ui/dialog.tsx';
import { Checkbox, SelectField, TextField } from '../../ui/fields.tsx';
import { Menu } from '../../ui/menu.tsx';
import { Empty, Page, Section } from '../../ui/page.tsx';
import { type Column, List, Note } from '../../ui/table.tsx';
import { Add, AdminAdd } from './parts.tsx';

const addRepo = () =>
  openForm(
    {
      title: 'Add a repo',
      about: 'A worker fetches it with its own git credentials before it is added.',
      submit: 'Add repo',
      done: 'Added',
      onSubmit: ({ text }) => send('POST', 'repos', { source: text('source'), name: text('name') }),
    },
    <>
      <TextField
        name="source"
        label="Address"
        mono
        required
        placeholder="git@github.com:org/app.git"
        hint="A git URL with no token in it, or a full path on the worker."
      />
      <TextField name="name" label="Name" mono hint="Optional. By default, the last part of the address." />
    </>,
  );

function RepoFields({ trusted, model, labels, approvers }: Repo) {
  const profiles = useList('profiles', NamedProfile).data?.map(({ name }) => name) ?? [];
  return (
    <>
      <TextField
        name="model"
        label="Model"
        mono
        placeholder="default"
        defaultValue={model ?? ''}
        hint={`${profiles.length > 0 ? `A profile (${profiles.join(', ')}) or` : 'Written as'} vendor/model. Sessions can still choose another.`}
      />
      <TextField
        name="labels"
        label="Worker labels"
        mono
        defaultValue={labels.join(', ')}
        hint="Only workers that have all of these get its sessions."
      />
      <TextField
        name="approvers"
        label="Approvers"
        mono
        defaultValue={approvers?.named.join(', ')}
        hint="Ids such as slack:U0ABC. Leave it empty to name nobody in particular."
      />
      <Checkbox
        name="second"
        label="Needs a second person"
        defaultChecked={approvers?.secondPerson}
        hint="Whoever asked can never allow it."
      />
      <Checkbox
        name="trusted"
        label="Trusted"
        defaultChecked={trusted}
        hint="Its hooks, MCP servers and allow rules count, so whoever can push to its default branch can run programs on the worker."
      />
    </>
  );
}

/** Only what was changed, so that the audit log shows only that. */
function changesTo(repo: Repo, { text, checked }: Entered): RepoChange {
  const approvers = { named: commaList(text('approvers')), secondPerson: checked('second') };
  const entered = {
    trusted: checked('trusted'),
    model: text('model') || null,
    labels: commaList(text('labels')),
    approvers: approvers.named.length > 0 || approvers.secondPerson ? approvers : null,
  };
  return Object.fromEntries(
    Object.entries(entered).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(repo[key as keyof Repo])),
  );
}

const editRepo = (repo: Repo) =>
  openForm(
    {
      title: `Settings of ${repo.name}`,
      submit: 'Save',
      done: 'Saved',
      onSubmit: (entered) => send('PATCH', pathOf`repos/${repo.name}`, changesTo(repo, entered)),
    },
    <RepoFields {...repo} />,
  );

const removeRepo = ({ name }: Repo) =>
  confirmThen({
    title: `Remove ${name}?`,
    about: 'Nothing is deleted. Its sessions wait until a repo of this name is back.',
    submit: 'Remove',
    done: `Removed ${name}`,
    onSubmit: () => send('DELETE', pathOf`repos/${name}`),
  });

const columnsFor = (isAdmin: boolean): Column<Repo>[] => [
  {
    title: 'Repo',
    cell: ({ name, source, trusted }) => (
      <>
        {name} {trusted && <Badge tone="accent">trusted</Badge>}
        <Note>{isAdmin && (source ?? 'From PATCHBAY_REPOS')}</Note>
      </>
    ),
  },
  {
    title: isAdmin ? 'Workers' : 'Status',
    phone: 'bare',
    cell: ({ online, workers }) => (
      <Status tone={online ? 'good' : 'neutral'}>
        {!online
          ? 'Offline'
          : workers.length > 1
            ? `${workers.filter((each) => each.online).length} of ${workers.length} online`
            : (workers[0]?.name ?? 'Online')}
      </Status>
    ),
  },
  ...(isAdmin ? [] : [{ title: 'Your role', cell: ({ role }: Repo) => capitalise(role) }]),
  { title: 'Model', cell: ({ model }) => model ?? 'Default' },
  { title: 'Approved by', cell: ({ approvers }) => (approvers ? describeApprovers(approvers) : 'whoever asked') },
];

const bindChat = (repos: string[]) =>
  openForm(
    {
      title: 'Bind a chat',
      submit: 'Bind',
      done: 'Bound',
      onSubmit: ({ text }) => send('PUT', pathOf`bindings/${text('place')}`, { repo: text('repo') }),
    },
    <>
      <TextField
        name="place"
        label="Chat"
        mono
        required
        placeholder="slack:C0ABC123"
        hint="A Slack channel’s id is at the foot of its details. A Telegram group is telegram:-100…"
      />
      <SelectField name="repo" label="Repo" options={repos} />
    </>,
  );

function Bindings() {
  const { repos } = useMe();
  return (
    <Section
      title="Bound chats"
      about="New sessions in these chats use a set repo, and do not ask."
      actions={
        repos.length > 0 && (
          <Add look="plain" onClick={() => bindChat(repos)}>
            Bind
          </Add>
        )
      }
    >
      <List
        query={useList('bindings', Binding)}
        columns={[
          { title: 'Chat', cell: ({ place }) => <span className="font-mono text-sm">{place}</span> },
          { title: 'Repo', cell: ({ repo }) => repo },
        ]}
        keyOf={({ place }) => place}
        actions={({ place }) => (
          <ActionButton
            small
            look="quiet"
            icon={Unlink}
            run={() => send('DELETE', pathOf`bindings/${place}`)}
            done="Unbound"
          >
            Unbind
          </ActionButton>
        )}
        empty={
          <Empty icon={Hash} title="No chat is bound">
            Send <Code>/repo NAME always</Code> in a channel or group, and every new thread there starts in that repo.
          </Empty>
        }
      />
    </Section>
  );
}

function Actions({ repo }: { repo: Repo }) {
  return (
    <Menu
      label={`Actions for ${repo.name}`}
      items={[
        { label: 'Change settings', icon: SlidersHorizontal, onSelect: () => editRepo(repo) },
        repo.added && { label: 'Remove', icon: Trash2, danger: true, onSelect: () => removeRepo(repo) },
      ]}
    />
  );
}

export function ReposPage() {
  const { isAdmin } = useMe();
  return (
    <Page
      title="Repos"
      about="What the agent can work on. Each session gets a clone and a branch of its own."
      actions={<AdminAdd onClick={addRepo}>Add a repo</AdminAdd>}
    >
      <List
        query={useList('repos', Repo)}
        columns={columnsFor(isAdmin)}
        keyOf={({ name }) => name}
        actions={isAdmin ? (repo) => <Actions repo={repo} /> : undefined}
        empty={
          <Empty icon={FolderGit2} title="No repos yet">
            {isAdmin ? (
              <>
                Add one by its git URL, or list it in a worker’s <Code>PATCHBAY_REPOS</Code>.
              </>
            ) : (
              'An admin can add one, or give you access to one that is there.'
            )}
          </Empty>
        }
      />
      {isAdmin && <Bindings />}
    </Page>
  );
}
