import { useState } from 'react';
import { CreatedShare, Share } from '../../../protocol/api/access.ts';
import { pathOf } from '../../../protocol/api/paths.ts';
import { send, sendFor } from '../../api/client.ts';
import { useList } from '../../api/hooks.ts';
import { formatMoment } from '../../format.ts';
import { ActionButton } from '../../ui/action-button.tsx';
import { CodeBlock } from '../../ui/code.tsx';
import { Dialog, Form } from '../../ui/dialog.tsx';
import { SelectField } from '../../ui/fields.tsx';
import { ShowMore } from '../../ui/table.tsx';

const LIFETIMES = [
  { value: '1', label: 'An hour' },
  { value: '24', label: 'A day' },
  { value: '168', label: 'A week' },
  { value: '720', label: '30 days' },
];

export function ShareDialog({ sessionId, onClose }: { sessionId: string; onClose(): void }) {
  const path = pathOf`sessions/${sessionId}/shares`;
  const shares = useList(path, Share);
  const [created, setCreated] = useState<CreatedShare>();
  async function revoke(id: string) {
    await send('DELETE', `${path}/${id}`);
    if (id === created?.id) setCreated(undefined);
  }
  return (
    <Dialog
      title="Share this session"
      about="Anyone with the link can read the transcript, with its tool output and files, and whatever is added later. They can change nothing."
      onClose={onClose}
    >
      {created ? (
        <div className="flex flex-col gap-1.5">
          <CodeBlock text={created.url} />
          <p className="text-xs text-faint">Copy it now. It is shown only this once.</p>
        </div>
      ) : (
        <Form
          submit="Create link"
          onSubmit={async ({ text }) =>
            setCreated(await sendFor(CreatedShare, 'POST', path, { expiresInHours: Number(text('hours')) }))
          }
        >
          <SelectField name="hours" label="It works for" options={LIFETIMES} defaultValue="24" />
        </Form>
      )}
      <ul aria-label="Links that work" className="divide-y border-t empty:hidden">
        {shares.data?.map(({ id, createdBy, expiresAt }) => (
          <li key={id} className="flex items-center justify-between gap-3 py-2.5 text-sm last:pb-0">
            <p>
              Until {formatMoment(expiresAt)}
              <span className="block text-xs text-faint">Made by {createdBy.name}</span>
            </p>
            <ActionButton small look="danger" run={() => revoke(id)}>
              Revoke
            </ActionButton>
          </li>
        ))}
      </ul>
      <ShowMore query={shares} />
    </Dialog>
  );
}
