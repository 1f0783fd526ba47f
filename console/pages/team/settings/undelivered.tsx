import { MailCheck, Trash2 } from 'lucide-react';
import { gistOf, Undelivered } from '../../../../protocol/api/team/undelivered.ts';
import { send } from '../../../api/client.ts';
import { useList } from '../../../api/hooks.ts';
import { ActionButton } from '../../../ui/action-button.tsx';
import { IconButton } from '../../../ui/button.tsx';
import { CodeBlock } from '../../../ui/code.tsx';
import { confirmThen } from '../../../ui/dialog.tsx';
import { Empty, Section } from '../../../ui/page.tsx';
import { type Column, List, Note } from '../../../ui/table.tsx';
import { Time } from '../../../ui/time.tsx';

/** No hint says that a message has been given up on. */
const LOOK_EVERY_MS = 15_000;

const discard = ({ id, markdown }: Undelivered) =>
  confirmThen({
    wide: true,
    title: 'Discard this message?',
    about: 'It will never reach its chat.',
    submit: 'Discard',
    done: 'Discarded',
    onSubmit: () => send('DELETE', `undelivered/${id}`),
    children: markdown && <CodeBlock text={markdown} />,
  });

const COLUMNS: Column<Undelivered>[] = [
  {
    title: 'Message',
    cell: (message) => (
      <>
        <p className="line-clamp-2 font-normal">{gistOf(message)}</p>
        <Note>To {message.conversationId}</Note>
      </>
    ),
  },
  { title: 'Why', phone: 'bare', cell: ({ error }) => <span className="text-bad">{error}</span> },
  { title: 'Written', cell: ({ createdAt }) => <Time at={createdAt} /> },
];

export function UndeliveredMessages() {
  return (
    <Section title="Undelivered messages" about="Slack or Telegram refused these for good. Mend the cause, then retry.">
      <List
        query={useList('undelivered', Undelivered, { refetchMs: LOOK_EVERY_MS })}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        actions={(message) => (
          <>
            <ActionButton small run={() => send('POST', `undelivered/${message.id}/retry`)} done="Queued again">
              Retry
            </ActionButton>
            <IconButton icon={Trash2} label={`Discard message ${message.id}`} onClick={() => discard(message)} />
          </>
        )}
        empty={
          <Empty icon={MailCheck} title="Nothing has failed">
            Outages and rate limits are waited out. A message shows here only when it is refused for good, as when the
            bot has been removed from a channel.
          </Empty>
        }
      />
    </Section>
  );
}
