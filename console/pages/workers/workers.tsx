import { Ban, KeyRound, Pause, Play, Plus, Server, Tags } from 'lucide-react';
import { pathOf } from '../../../protocol/api/paths.ts';
import { Worker } from '../../../protocol/api/workers.ts';
import { send } from '../../api/client.ts';
import { act, useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { capitalise } from '../../format.ts';
import { Badge, Status } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Menu } from '../../ui/menu.tsx';
import { Empty, Page } from '../../ui/page.tsx';
import { type Column, List, Note } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { addWorker, editWorker, revokeWorker, rotateToken } from './dialogs.tsx';

const TONES = { online: 'good', draining: 'warn', offline: 'neutral' } as const;

function Labels({ labels, ownLabels, pooled, ownerId }: Worker) {
  if (labels.length + ownLabels.length === 0 && !pooled && !ownerId) return null;
  return (
    <div className="flex flex-wrap gap-1">
      {[...new Set([...labels, ...ownLabels])].map((label) => (
        <Badge key={label}>{label}</Badge>
      ))}
      {pooled && <Badge tone="accent">pooled</Badge>}
      {ownerId && <Badge tone="accent">only {ownerId}</Badge>}
    </div>
  );
}

const COLUMNS: Column<Worker>[] = [
  {
    title: 'Worker',
    cell: ({ name, version, model }) => (
      <>
        {name}
        <Note>{version ? [`v${version}`, model].filter(Boolean).join(' · ') : 'Has not joined yet'}</Note>
      </>
    ),
  },
  {
    title: 'Status',
    phone: 'bare',
    cell: ({ status, drained, seenAt }) => (
      <Status tone={TONES[status]}>
        {capitalise(status)}
        {status === 'offline' && drained && ', drained'}
        {status === 'offline' && seenAt && (
          <span className="text-faint">
            <Time at={seenAt} />
          </span>
        )}
      </Status>
    ),
  },
  { title: 'Repos', cell: ({ repos }) => repos.join(', ') },
  { title: 'Labels', phone: 'bare', cell: (worker) => <Labels {...worker} /> },
  { title: 'Turns', numeric: true, cell: ({ running, capacity }) => capacity > 0 && `${running} of ${capacity}` },
];

function Actions({ worker }: { worker: Worker }) {
  const { id, name, drained } = worker;
  const post = (verb: string, done: string) => () => act(() => send('POST', pathOf`workers/${id}/${verb}`), done);
  return (
    <Menu
      label={`Actions for ${name}`}
      items={[
        { label: 'Edit name and labels', icon: Tags, onSelect: () => editWorker(worker) },
        drained
          ? { label: 'Take turns again', icon: Play, onSelect: post('undrain', `${name} takes turns again`) }
          : { label: 'Drain', icon: Pause, onSelect: post('drain', `${name} takes no new turns`) },
        { label: 'Rotate token', icon: KeyRound, onSelect: () => rotateToken(worker) },
        { label: 'Revoke', icon: Ban, danger: true, onSelect: () => revokeWorker(worker) },
      ]}
    />
  );
}

export function WorkersPage() {
  const { isAdmin } = useMe();
  return (
    <Page
      title="Workers"
      about="The machines that hold your repos and model keys, and run the agent."
      actions={
        isAdmin && (
          <Button look="primary" icon={Plus} onClick={addWorker}>
            Add a worker
          </Button>
        )
      }
    >
      <List
        query={useList('workers', Worker)}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        actions={isAdmin ? (worker) => <Actions worker={worker} /> : undefined}
        empty={
          <Empty icon={Server} title="No workers yet">
            Messages wait until there is one. An admin adds a worker here, and gets a command to run on its machine.
          </Empty>
        }
      />
    </Page>
  );
}
