import { Cpu, Pencil, Trash2 } from 'lucide-react';
import { commaList } from '../../../../protocol/api/comma-list.ts';
import { pathOf } from '../../../../protocol/api/paths.ts';
import { NamedProfile } from '../../../../protocol/api/team/profiles.ts';
import { Effort } from '../../../../protocol/profiles.ts';
import { send } from '../../../api/client.ts';
import { useList } from '../../../api/hooks.ts';
import { useMe } from '../../../api/me.ts';
import { Badge } from '../../../ui/badge.tsx';
import { Code } from '../../../ui/code.tsx';
import { confirmThen, openForm } from '../../../ui/dialog.tsx';
import { Checkbox, SelectField, TextField } from '../../../ui/fields.tsx';
import { Menu } from '../../../ui/menu.tsx';
import { Empty, Section } from '../../../ui/page.tsx';
import { type Column, List, Note } from '../../../ui/table.tsx';
import { AdminAdd } from '../parts.tsx';

function editProfile(taken: NamedProfile[], profile?: NamedProfile) {
  openForm(
    {
      title: profile ? `Edit ${profile.name}` : 'Add a profile',
      about: 'What you leave empty is the worker’s default.',
      submit: 'Save',
      done: 'Saved',
      async onSubmit({ text, checked }) {
        const name = profile?.name ?? text('name').toLowerCase();
        if (!profile && taken.some((each) => each.name === name))
          throw new Error(`There is a profile named ${name} already. Edit that one, or choose another name.`);
        await send('PATCH', pathOf`profiles/${name}`, {
          model: text('model') || null,
          effort: text('effort') || null,
          smallModel: text('smallModel') || null,
          fallbacks: text('fallbacks') ? commaList(text('fallbacks')) : null,
          textOnly: checked('textOnly') || null,
        });
      },
    },
    <>
      {!profile && <TextField name="name" label="Name" mono required maxLength={40} placeholder="deep" />}
      <TextField
        name="model"
        label="Model"
        mono
        placeholder="anthropic/claude-opus-5-6"
        defaultValue={profile?.model}
      />
      <SelectField
        name="effort"
        label="Effort"
        options={[{ value: '', label: 'Default' }, ...Effort.options]}
        defaultValue={profile?.effort}
      />
      <TextField
        name="smallModel"
        label="Small model"
        mono
        hint="For summaries and other chores."
        defaultValue={profile?.smallModel}
      />
      <TextField
        name="fallbacks"
        label="Fallbacks"
        mono
        hint="Tried in order when the model cannot be reached."
        defaultValue={profile?.fallbacks?.join(', ')}
      />
      <Checkbox name="textOnly" label="Text only" hint="The model gets no tools." defaultChecked={profile?.textOnly} />
    </>,
  );
}

const removeProfile = ({ name }: NamedProfile) =>
  confirmThen({
    title: `Remove ${name}?`,
    about: 'Sessions and repos that use it get the worker’s default model.',
    submit: 'Remove',
    done: `Removed ${name}`,
    onSubmit: () => send('DELETE', pathOf`profiles/${name}`),
  });

const COLUMNS: Column<NamedProfile>[] = [
  {
    title: 'Profile',
    cell: ({ name, model, textOnly, unreachable }) => (
      <>
        {name} {textOnly && <Badge>text only</Badge>}
        <Note>{model ?? 'The worker’s default model'}</Note>
        {unreachable.length > 0 && (
          <p className="text-xs font-normal text-warn">No worker can reach {unreachable.join(' or ')}</p>
        )}
      </>
    ),
  },
  { title: 'Effort', cell: ({ effort }) => effort },
  { title: 'Small model', cell: ({ smallModel }) => smallModel },
  { title: 'Fallbacks', cell: ({ fallbacks }) => fallbacks?.join(', ') || null },
];

export function Profiles() {
  const { isAdmin } = useMe();
  const query = useList('profiles', NamedProfile);
  const edit = (profile?: NamedProfile) => editProfile(query.data ?? [], profile);
  const actions = (profile: NamedProfile) => (
    <Menu
      label={`Actions for ${profile.name}`}
      items={[
        { label: 'Edit', icon: Pencil, onSelect: () => edit(profile) },
        { label: 'Remove', icon: Trash2, danger: true, onSelect: () => removeProfile(profile) },
      ]}
    />
  );
  return (
    <Section
      title="Model profiles"
      about={
        <>
          People choose one with <Code>/model</Code>. The one named default serves everyone else.
        </>
      }
      actions={<AdminAdd onClick={() => edit()}>Add</AdminAdd>}
    >
      <List
        query={query}
        columns={COLUMNS}
        keyOf={({ name }) => name}
        actions={isAdmin ? actions : undefined}
        empty={
          <Empty icon={Cpu} title="No profiles yet">
            A profile gives a short name, such as deep or cheap, to a model with its effort and fallbacks. Until there
            is one, sessions use the worker’s model.
          </Empty>
        }
      />
    </Section>
  );
}
