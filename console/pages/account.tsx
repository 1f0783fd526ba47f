import { KeyRound, Plus } from 'lucide-react';
import { CreatedToken, SignIn, Token, type TokenScope } from '../../protocol/api/access.ts';
import { pathOf } from '../../protocol/api/paths.ts';
import { send, sendFor } from '../api/client.ts';
import { useList } from '../api/hooks.ts';
import { useMe } from '../api/me.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Badge } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { Code } from '../ui/code.tsx';
import { confirmThen, openForm, showSecret } from '../ui/dialog.tsx';
import { SelectField, TextField } from '../ui/fields.tsx';
import { Empty, Page, Section } from '../ui/page.tsx';
import { List } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';

const SCOPES: { value: TokenScope; label: string }[] = [
  { value: 'read-only', label: 'Read-only: reads all that an admin can' },
  { value: 'chat', label: 'Chat: a member with its own sessions' },
  { value: 'admin', label: 'Admin: does anything' },
];

/** In order, since each browser also claims to be those after it. */
const BROWSERS = { Edg: 'Edge', Firefox: 'Firefox', Chrome: 'Chrome', Safari: 'Safari' };
const SYSTEMS = {
  iPhone: 'iPhone',
  iPad: 'iPad',
  Android: 'Android',
  Windows: 'Windows',
  Mac: 'macOS',
  Linux: 'Linux',
};

function deviceOf(userAgent: string): string {
  const among = (names: Record<string, string>) =>
    Object.entries(names).find(([mark]) => userAgent.includes(mark))?.[1];
  return [among(BROWSERS) ?? 'A browser', among(SYSTEMS)].filter(Boolean).join(' on ');
}

const lastUsed = {
  title: 'Last used',
  cell: ({ usedAt }: SignIn | Token) => (usedAt ? <Time at={usedAt} /> : 'Never'),
};

const addToken = () =>
  openForm(
    {
      title: 'New token',
      submit: 'Create token',
      async onSubmit({ text }) {
        const made = await sendFor(CreatedToken, 'POST', 'tokens', { name: text('name'), scope: text('scope') });
        showSecret(`The token for ${made.name}`, 'Copy it now. It is shown only this once.', made.token);
      },
    },
    <>
      <TextField name="name" label="Name" required maxLength={100} placeholder="nightly-report" />
      <SelectField name="scope" label="Scope" options={SCOPES} />
    </>,
  );

const revokeToken = ({ id, name }: Token) =>
  confirmThen({
    title: `Revoke ${name}?`,
    about: 'Whatever uses this token, or one that was made with it, is shut out at once.',
    submit: 'Revoke',
    onSubmit: () => send('DELETE', pathOf`tokens/${id}`),
  });

function Tokens() {
  return (
    <Section
      title="API tokens"
      about="For scripts and other programs."
      actions={
        <Button icon={Plus} onClick={addToken}>
          New token
        </Button>
      }
    >
      <List
        query={useList('tokens', Token)}
        keyOf={({ id }) => id}
        columns={[
          { title: 'Name', cell: ({ name }) => name },
          { title: 'Scope', phone: 'bare', cell: ({ scope }) => <Badge>{scope}</Badge> },
          { title: 'Made by', cell: ({ createdBy }) => createdBy.name },
          lastUsed,
        ]}
        actions={(token) => (
          <Button small look="danger" onClick={() => revokeToken(token)}>
            Revoke
          </Button>
        )}
        empty={
          <Empty icon={KeyRound} title="No tokens yet">
            Give each program a token of its own, which it sends as <Code>Authorization: Bearer …</Code>
          </Empty>
        }
      />
    </Section>
  );
}

export function AccountPage() {
  const { person, role, isAdmin } = useMe();
  return (
    <Page title="Account" about={`Signed in as ${person.name}. Your id is ${person.id}, and your role is ${role}.`}>
      <Section title="Signed-in browsers">
        <List
          query={useList('sign-ins', SignIn)}
          keyOf={({ id }) => id}
          columns={[
            {
              title: 'Browser',
              cell: ({ userAgent, current }) => (
                <span title={userAgent}>
                  {deviceOf(userAgent)} {current && <Badge tone="accent">this one</Badge>}
                </span>
              ),
            },
            { title: 'Person', phone: 'bare', cell: (signIn) => signIn.person.name },
            lastUsed,
            { title: 'Expires', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
          ]}
          actions={({ id }) => (
            <ActionButton small run={() => send('DELETE', pathOf`sign-ins/${id}`)}>
              Sign out
            </ActionButton>
          )}
          empty={null}
        />
      </Section>
      {isAdmin && <Tokens />}
    </Page>
  );
}
