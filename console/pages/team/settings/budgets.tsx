import { Budget } from '../../../../protocol/api/team/usage.ts';
import { formatUsd } from '../../../../protocol/events.ts';
import { send } from '../../../api/client.ts';
import { useList } from '../../../api/hooks.ts';
import { useMe } from '../../../api/me.ts';
import { capitalise, formatCount } from '../../../format.ts';
import { Button } from '../../../ui/button.tsx';
import { Meter } from '../../../ui/chart.tsx';
import { openForm } from '../../../ui/dialog.tsx';
import { TextField } from '../../../ui/fields.tsx';
import { Section } from '../../../ui/page.tsx';
import { type Column, List } from '../../../ui/table.tsx';

const capIn = (typed: string) => (typed ? Number(typed) : null);

const editBudget = ({ scope, covers, usd, tokens }: Budget) =>
  openForm(
    {
      title: `The cap for ${covers}`,
      about: 'An empty field means no cap.',
      submit: 'Save',
      done: 'Saved',
      onSubmit: ({ text }) =>
        send('PATCH', `budgets/${scope}`, { usd: capIn(text('usd')), tokens: capIn(text('tokens')) }),
    },
    <>
      <TextField
        name="usd"
        label="Dollars"
        type="number"
        inputMode="decimal"
        min={0}
        step="any"
        defaultValue={usd ?? ''}
      />
      <TextField
        name="tokens"
        label="Tokens"
        type="number"
        inputMode="numeric"
        min={1}
        defaultValue={tokens ?? ''}
        hint="Counts only for models whose price is unknown."
      />
    </>,
  );

function todayOf({ scope, usd, today }: Budget) {
  if (!today) return null;
  const allowed = usd && usd * (1 + today.raises);
  return (
    <span className="inline-flex items-center gap-3 align-bottom whitespace-nowrap md:w-64">
      {formatUsd(today.usd)}
      {scope === 'person' && ' by you'}
      {allowed && today.raises > 0 && `, raised to ${formatUsd(allowed)}`}
      {allowed && (
        <span className="ml-auto w-24">
          <Meter label="Spent today" value={today.usd} max={allowed} />
        </span>
      )}
    </span>
  );
}

const COLUMNS: Column<Budget>[] = [
  { title: 'Covers', cell: ({ covers }) => capitalise(covers) },
  { title: 'Cap', numeric: true, cell: ({ usd }) => (usd === null ? 'None' : formatUsd(usd)) },
  { title: 'Unpriced tokens', numeric: true, cell: ({ tokens }) => (tokens === null ? 'No cap' : formatCount(tokens)) },
  { title: 'Today', cell: todayOf },
];

export function Budgets() {
  const { isAdmin } = useMe();
  const actions = (budget: Budget) => (
    <Button small aria-label={`Change the cap for ${budget.covers}`} onClick={() => editBudget(budget)}>
      Change
    </Button>
  );
  return (
    <Section
      title="Budgets"
      about="At a cap, work pauses with its edits kept, until an admin allows more. Days begin at midnight UTC."
    >
      <List
        query={useList('budgets', Budget)}
        columns={COLUMNS}
        keyOf={({ scope }) => scope}
        actions={isAdmin ? actions : undefined}
        empty={null}
      />
    </Section>
  );
}
