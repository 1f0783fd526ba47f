import { Package, Trash2 } from 'lucide-react';
import { pathOf } from '../../../protocol/api/paths.ts';
import { Plugin } from '../../../protocol/plugins.ts';
import { send, sendFor } from '../../api/client.ts';
import { useList } from '../../api/hooks.ts';
import { ActionButton } from '../../ui/action-button.tsx';
import { IconButton } from '../../ui/button.tsx';
import { Code } from '../../ui/code.tsx';
import { confirmThen, openForm } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Empty } from '../../ui/page.tsx';
import { type Column, List, Note } from '../../ui/table.tsx';
import { toast } from '../../ui/toast.tsx';
import { Add } from './parts.tsx';

const short = (commit: string) => commit.slice(0, 8);

const addPlugin = () =>
  openForm(
    {
      title: 'Add a plugin',
      about: 'Its hooks and MCP servers run on your workers, in every session. Add only what you trust.',
      submit: 'Add plugin',
      done: 'Added',
      onSubmit: ({ text }) => send('POST', 'plugins', { source: text('source'), ref: text('ref') }),
    },
    <>
      <TextField name="source" label="Address" mono required placeholder="https://github.com/org/plugin" />
      <TextField
        name="ref"
        label="Branch, tag or commit"
        mono
        hint="Optional. It is pinned to one commit until you update it."
      />
    </>,
  );

export const AddPlugin = () => <Add onClick={addPlugin}>Add a plugin</Add>;

async function update({ name, commit: before }: Plugin) {
  const { commit } = await sendFor(Plugin, 'POST', pathOf`plugins/${name}/update`, {});
  toast(commit === before ? `${name} is up to date` : `Updated ${name} to ${short(commit)}`);
}

const remove = ({ name }: Plugin) =>
  confirmThen({
    title: `Remove ${name}?`,
    about: 'Sessions lose its skills, agents, hooks and servers from their next turn.',
    submit: 'Remove',
    done: `Removed ${name}`,
    onSubmit: () => send('DELETE', pathOf`plugins/${name}`),
  });

const COLUMNS: Column<Plugin>[] = [
  {
    title: 'Plugin',
    cell: ({ name, source }) => (
      <>
        {name}
        <Note>{source}</Note>
      </>
    ),
  },
  { title: 'Follows', cell: ({ ref }) => ref ?? 'its default branch' },
  { title: 'Pinned to', cell: ({ commit }) => <Code>{short(commit)}</Code> },
];

export function Plugins() {
  return (
    <List
      query={useList('plugins', Plugin)}
      columns={COLUMNS}
      keyOf={({ name }) => name}
      actions={(plugin) => (
        <>
          <ActionButton small run={() => update(plugin)}>
            Update
          </ActionButton>
          <IconButton icon={Trash2} label={`Remove ${plugin.name}`} onClick={() => remove(plugin)} />
        </>
      )}
      empty={
        <Empty icon={Package} title="No plugins">
          A plugin is a git repo of skills, agents, hooks and MCP servers that every session gets, whatever its repo.
        </Empty>
      }
    />
  );
}
