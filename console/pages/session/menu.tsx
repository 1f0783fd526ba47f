import { Archive, ArchiveRestore, Braces, FileText, GitFork, Link2, Pencil, Pin, PinOff, Trash2 } from 'lucide-react';
import { navigate } from 'wouter/use-browser-location';
import { pathOf } from '../../../protocol/api/paths.ts';
import { MAX_TITLE_CHARS, type SessionChange, SessionSummary } from '../../../protocol/api/sessions.ts';
import { send, sendFor, urlOf } from '../../api/client.ts';
import { act } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { download } from '../../transcript/files.tsx';
import { confirmThen, openDialog, openForm } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Menu } from '../../ui/menu.tsx';
import { ShareDialog } from './share.tsx';
import { titleOf } from './status.tsx';

export function SessionMenu({ session }: { session: SessionSummary }) {
  const { role, isAdmin } = useMe();
  const { id, title, pinned, archived } = session;
  const path = pathOf`sessions/${id}`;
  const change = (body: SessionChange) => send('PATCH', path, body);

  const rename = () =>
    openForm(
      { title: 'Rename', submit: 'Save', onSubmit: ({ text }) => change({ title: text('title') }) },
      <TextField name="title" label="Title" required maxLength={MAX_TITLE_CHARS} defaultValue={title ?? ''} />,
    );
  const fork = async () => navigate(`/sessions/${(await sendFor(SessionSummary, 'POST', `${path}/fork`, {})).id}`);
  const remove = () =>
    confirmThen({
      title: `Delete “${titleOf(session)}”?`,
      about: 'Its transcript, its files and any work that was not pushed are lost for good. Archiving only hides it.',
      submit: 'Delete',
      done: 'Deleted',
      async onSubmit() {
        await send('DELETE', path);
        if (location.pathname.includes(id)) navigate('/sessions', { replace: true });
      },
    });

  return (
    <Menu
      label={`Actions for ${titleOf(session)}`}
      items={[
        { label: 'Rename', icon: Pencil, onSelect: rename },
        {
          label: pinned ? 'Unpin' : 'Pin',
          icon: pinned ? PinOff : Pin,
          onSelect: () => act(() => change({ pinned: !pinned })),
        },
        { label: 'Fork', icon: GitFork, onSelect: () => act(fork, 'Forked. This is the copy.') },
        role !== 'viewer' && {
          label: 'Share',
          icon: Link2,
          onSelect: () => openDialog((close) => <ShareDialog sessionId={id} onClose={close} />),
        },
        {
          label: 'Export as Markdown',
          icon: FileText,
          onSelect: () => download(urlOf(`${path}/export?format=markdown`)),
        },
        { label: 'Export as JSON lines', icon: Braces, onSelect: () => download(urlOf(`${path}/export?format=jsonl`)) },
        {
          label: archived ? 'Unarchive' : 'Archive',
          icon: archived ? ArchiveRestore : Archive,
          onSelect: () => act(() => change({ archived: !archived }), archived ? 'Unarchived' : 'Archived'),
        },
        isAdmin && { label: 'Delete', icon: Trash2, danger: true, onSelect: remove },
      ]}
    />
  );
}
