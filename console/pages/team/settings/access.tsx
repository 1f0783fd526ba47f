import { KeyRound } from 'lucide-react';
import { CreatedToken, SignIn, Token, type TokenScope } from '../../../../protocol/api/access.ts';
import { pathOf, send, sendFor } from '../../../api/client.ts';
import { useList } from '../../../api/hooks.ts';
import { useMe } from '../../../api/me.ts';
import { ActionButton } from '../../../ui/action-button.tsx';
import { Badge } from '../../../ui/badge.tsx';
import { Button } from '../../../ui/button.tsx';
import { Code } from '../../../ui/code.tsx';
import { confirmThen } from '../../../ui/dialog.tsx';
import { SelectField, TextField } from '../../../ui/fields.tsx';
import { Empty, Section } from '../../../ui/page.tsx';
import { type Column, List } from '../../../ui/table.tsx';
import { Time } from '../../../ui/time.tsx';
import { Add, Note, openForm, showSecret } from '../parts.tsx';

const SCOPES: { value: TokenScope; label: string }[] = [
  { value: 'read-only', label: 'Read-only: reads all that an admin can' },
  { value: 'chat', label: 'Chat: a member with its own sessions' },
  { value: 'admin', label: 'Admin: does anything' },
];

const addToken = () =>
  openForm(
    {
      title: 'Make a token',
      submit: 'Make token',
      async onSubmit({ text }) {
        const { name, token } = await sendFor(CreatedToken, 'POST', 'tokens', {
          name: text('name'),
          scope: text('scope'),
        });
        showSecret(
          `The token for ${name}`,
          <>
            It is shown only this once. Send it as <Code>Authorization: Bearer …</Code>
          </>,
          token,
        );
      },
    },
    <>
      <TextField
        name="name"
        label="Name"
        required
        maxLength={100}
        placeholder="nightly-report"
        hint="The audit log shows what it does under this name."
      />
      <SelectField name="scope" label="Scope" options={SCOPES} />
    </>,
  );

const revoke = ({ id, name }: Token) =>
  confirmThen({
    title: `Revoke ${name}?`,
    about: 'Whatever uses it is refused from now on.',
    submit: 'Revoke',
    done: `Revoked ${name}`,
    onSubmit: () => send('DELETE', pathOf`tokens/${id}`),
  });

const LAST_USED: Column<{ usedAt: string | null }> = {
  title: 'Last used',
  cell: ({ usedAt }) => (usedAt ? <Time at={usedAt} /> : 'never'),
};

const TOKEN_COLUMNS: Column<Token>[] = [
  {
    title: 'Token',
    cell: ({ name, createdBy }) => (
      <>
        {name}
        <Note>Made by {createdBy.name}</Note>
      </>
    ),
  },
  {
    title: 'Scope',
    phone: 'bare',
    cell: ({ scope }) => <Badge tone={scope === 'admin' ? 'accent' : 'neutral'}>{scope}</Badge>,
  },
  LAST_USED,
];

function Tokens() {
  return (
    <Section
      title="API tokens"
      about="One for each script, so that each can be revoked alone."
      actions={<Add onClick={addToken}>Add</Add>}
    >
      <List
        query={useList('tokens', Token)}
        columns={TOKEN_COLUMNS}
        keyOf={({ id }) => id}
        actions={(token) => (
          <Button small look="quiet" aria-label={`Revoke ${token.name}`} onClick={() => revoke(token)}>
            Revoke
          </Button>
        )}
        empty={
          <Empty icon={KeyRound} title="No named tokens">
            A token lets a script or a CI job use the API. <Code>/api/v1/openapi.json</Code> lists the routes.
          </Empty>
        }
      />
    </Section>
  );
}

const SIGN_IN_COLUMNS: Column<SignIn>[] = [
  {
    title: 'Person',
    cell: ({ person, userAgent, current }) => (
      <>
        {person.name} {current && <Badge tone="accent">this browser</Badge>}
        <Note>
          <span title={userAgent} className="line-clamp-1">
            {userAgent}
          </span>
        </Note>
      </>
    ),
  },
  LAST_USED,
  { title: 'Expires', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
];

export function Access() {
  const { isAdmin } = useMe();
  return (
    <>
      {isAdmin && <Tokens />}
      <Section
        title="Signed-in browsers"
        about={
          <>
            To sign in another, send the bot <Code>/console</Code> in a DM.
          </>
        }
      >
        <List
          query={useList('sign-ins', SignIn)}
          columns={SIGN_IN_COLUMNS}
          keyOf={({ id }) => id}
          actions={({ id, current }) =>
            !current && (
              <ActionButton small look="quiet" run={() => send('DELETE', pathOf`sign-ins/${id}`)} done="Signed out">
                Sign out
              </ActionButton>
            )
          }
          empty={null}
        />
      </Section>
    </>
  );
}
