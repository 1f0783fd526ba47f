import { ShieldCheck, Trash2 } from 'lucide-react';
import { withQuery } from '../../../../protocol/api/paths.ts';
import { TeamRule } from '../../../../protocol/api/team/repos.ts';
import { visible } from '../../../../protocol/markdown.ts';
import { send } from '../../../api/client.ts';
import { useList } from '../../../api/hooks.ts';
import { useMe } from '../../../api/me.ts';
import { Badge } from '../../../ui/badge.tsx';
import { IconButton } from '../../../ui/button.tsx';
import { Code } from '../../../ui/code.tsx';
import { confirmThen, openForm } from '../../../ui/dialog.tsx';
import { SelectField, TextField } from '../../../ui/fields.tsx';
import { Empty, Section } from '../../../ui/page.tsx';
import { type Column, List } from '../../../ui/table.tsx';
import { AdminAdd } from '../parts.tsx';

const TONES = { deny: 'bad', ask: 'warn', allow: 'good' } as const;
const EFFECTS = [
  { value: 'deny', label: 'Deny: never run it' },
  { value: 'ask', label: 'Ask: always ask first' },
  { value: 'allow', label: 'Allow: run it without asking' },
];

const addRule = (repos: string[]) =>
  openForm(
    {
      title: 'Add a rule',
      submit: 'Add rule',
      done: 'Added',
      onSubmit: ({ text }) =>
        send('POST', 'rules', { effect: text('effect'), rule: text('rule'), repo: text('repo') || undefined }),
    },
    <>
      <TextField
        name="rule"
        label="Rule"
        mono
        required
        placeholder="Bash(git push:*)"
        hint="Also Read(secrets/**), Edit(docs/**), WebFetch(domain:example.com), Network(registry.npmjs.org) or mcp__server__tool."
      />
      <SelectField name="effect" label="Effect" options={EFFECTS} />
      <SelectField name="repo" label="Where" options={[{ value: '', label: 'Every repo' }, ...repos]} />
    </>,
  );

const removeRule = (rule: TeamRule) =>
  confirmThen({
    title: `Remove this ${rule.effect} rule?`,
    about: <Code>{visible(rule.rule)}</Code>,
    submit: 'Remove',
    done: 'Removed',
    onSubmit: () => send('DELETE', withQuery('rules', rule)),
  });

const COLUMNS: Column<TeamRule>[] = [
  { title: 'Rule', cell: ({ rule }) => <span className="font-mono text-sm">{visible(rule)}</span> },
  { title: 'Effect', phone: 'bare', cell: ({ effect }) => <Badge tone={TONES[effect]}>{effect}</Badge> },
  { title: 'Where', phone: 'bare', cell: ({ repo }) => repo ?? 'Every repo' },
];

export function Rules() {
  const { isAdmin, repos } = useMe();
  return (
    <Section
      title="Permission rules"
      about="Deny beats ask, and ask beats allow."
      actions={<AdminAdd onClick={() => addRule(repos)}>Add</AdminAdd>}
    >
      <List
        query={useList('rules', TeamRule)}
        columns={COLUMNS}
        keyOf={(rule) => JSON.stringify(rule)}
        actions={
          isAdmin
            ? (rule) => <IconButton icon={Trash2} label={`Remove ${rule.rule}`} onClick={() => removeRule(rule)} />
            : undefined
        }
        empty={
          <Empty icon={ShieldCheck} title="No rules yet">
            Allow <Code>Bash(npm test:*)</Code> to spare everyone a tap, or deny what must never run. Some things, such
            as <Code>sudo</Code>, are always refused.
          </Empty>
        }
      />
    </Section>
  );
}
