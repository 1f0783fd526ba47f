import { commaList } from '../../../protocol/api/comma-list.ts';
import { pathOf } from '../../../protocol/api/paths.ts';
import { Worker, type WorkerChange, WorkerCredentials } from '../../../protocol/api/workers.ts';
import { send, sendFor } from '../../api/client.ts';
import { useApi } from '../../api/hooks.ts';
import { Status } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code.tsx';
import { confirmThen, Dialog, type Entered, openDialog, openForm } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';

function changeOf({ text }: Entered): WorkerChange {
  const repos = commaList(text('repos'));
  return {
    name: text('name'),
    labels: commaList(text('labels')),
    allowedRepos: repos.length > 0 ? repos : null,
    ownerId: text('owner') || null,
  };
}

function Fields({ worker }: { worker?: Worker }) {
  return (
    <>
      <TextField
        name="name"
        label="Name"
        required
        maxLength={100}
        placeholder="build-box"
        defaultValue={worker?.name}
      />
      <TextField
        name="labels"
        label="Labels"
        mono
        hint="Optional. A repo can require labels, such as linux or gpu."
        defaultValue={worker?.labels.join(', ')}
      />
      <TextField
        name="repos"
        label="Only these repos"
        mono
        hint="Leave it empty to allow any."
        defaultValue={worker?.allowedRepos?.join(', ')}
      />
      <TextField
        name="owner"
        label="Only this person"
        mono
        hint="For someone’s own laptop: their id, such as telegram:123."
        defaultValue={worker?.ownerId ?? ''}
      />
    </>
  );
}

function JoinDialog({ id, command, onClose }: WorkerCredentials & { onClose(): void }) {
  const joined = useApi(pathOf`workers/${id}`, Worker).data?.gatewayId;
  return (
    <Dialog
      wide
      title="Run this on the worker’s machine"
      about="It holds the worker’s token, which is shown only this once. The worker dials the gateway, so it needs no open port."
      onClose={onClose}
    >
      <CodeBlock text={command} />
      <div className="flex items-center justify-between gap-4">
        <output>
          <Status tone={joined ? 'good' : 'accent'} pulses={!joined}>
            {joined ? 'It has joined' : 'Waiting for it to join'}
          </Status>
        </output>
        <Button look={joined ? 'primary' : 'plain'} onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

const showJoin = (credentials: WorkerCredentials) =>
  openDialog((close) => <JoinDialog {...credentials} onClose={close} />);

export const addWorker = () =>
  openForm(
    {
      title: 'Add a worker',
      submit: 'Add worker',
      onSubmit: async (entered) => showJoin(await sendFor(WorkerCredentials, 'POST', 'workers', changeOf(entered))),
    },
    <Fields />,
  );

export const editWorker = (worker: Worker) =>
  openForm(
    {
      title: `Edit ${worker.name}`,
      submit: 'Save',
      done: 'Saved',
      onSubmit: (entered) => send('PATCH', pathOf`workers/${worker.id}`, changeOf(entered)),
    },
    <Fields worker={worker} />,
  );

export const rotateToken = ({ id, name }: Worker) =>
  confirmThen({
    title: `Rotate the token of ${name}?`,
    about: 'The old token stops working. The worker keeps its sessions, and joins again with the new one.',
    submit: 'Rotate token',
    onSubmit: async () => showJoin(await sendFor(WorkerCredentials, 'POST', pathOf`workers/${id}/rotate`)),
  });

export const revokeWorker = ({ id, name }: Worker) =>
  confirmThen({
    title: `Revoke ${name}?`,
    about: 'It is cut off at once and cannot join again. To let its turns finish, drain it first.',
    submit: 'Revoke',
    done: `Revoked ${name}`,
    onSubmit: () => send('DELETE', pathOf`workers/${id}`),
  });
