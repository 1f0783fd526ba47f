import { Brain, SearchX, Trash2 } from 'lucide-react';
import { Memory } from '../../../protocol/api/team/memory.ts';
import { MEMORY_LIMITS } from '../../../protocol/memory.ts';
import { send, withFilters } from '../../api/client.ts';
import { useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { Badge } from '../../ui/badge.tsx';
import { IconButton } from '../../ui/button.tsx';
import { confirmThen, openForm } from '../../ui/dialog.tsx';
import { SearchField, SelectField, TextArea } from '../../ui/fields.tsx';
import { Empty, Page } from '../../ui/page.tsx';
import { useParam } from '../../ui/param.ts';
import { type Column, List } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { Add, Filter, Toolbar, useMemberRepos } from './parts.tsx';

/** No repo can have this name. */
const ME = '@me';

const addFact = (repos: string[]) =>
  openForm(
    {
      title: 'Add a fact',
      submit: 'Remember',
      done: 'Remembered',
      onSubmit: ({ text }) =>
        send('POST', 'memory', { text: text('text'), repo: text('about') === ME ? null : text('about') }),
    },
    <>
      <TextArea
        name="text"
        label="Fact"
        required
        rows={3}
        maxLength={MEMORY_LIMITS.factChars}
        placeholder="We use pnpm, never npm."
      />
      <SelectField
        name="about"
        label="About"
        options={[...repos, { value: ME, label: 'Me' }]}
        hint="Everyone on a repo shares its facts. Those about you are used only in your private chats."
      />
    </>,
  );

const forget = ({ id, text }: Memory) =>
  confirmThen({
    title: 'Forget this?',
    about: text,
    submit: 'Forget',
    done: 'Forgotten',
    onSubmit: () => send('DELETE', `memory/${id}`),
  });

const COLUMNS: Column<Memory>[] = [
  { title: 'Fact', cell: ({ text }) => <span className="font-normal">{text}</span> },
  {
    title: 'About',
    phone: 'bare',
    cell: ({ repo }) => (
      <span className="md:block md:w-max">
        <Badge tone={repo ? 'neutral' : 'accent'}>{repo ?? 'you'}</Badge>
      </span>
    ),
  },
  { title: 'From', cell: ({ by }) => by.name },
  { title: 'Saved', phone: 'bare', cell: ({ createdAt }) => <Time at={createdAt} /> },
];

export function MemoryPage() {
  const { repos } = useMe();
  const mayChange = useMemberRepos();
  const [q, setQ] = useParam('q');
  const [about, setAbout] = useParam('about');
  const path = withFilters('memory', { q: q.trim(), ...(about === ME ? { personal: true } : { repo: about }) });
  return (
    <Page
      title="Memory"
      about="Facts that outlast a session. Nobody else sees those about you."
      actions={<Add onClick={() => addFact(mayChange)}>Add a fact</Add>}
    >
      <Toolbar>
        <SearchField label="Search facts" value={q} onSearch={setQ} />
        <Filter
          label="About"
          any="Everything"
          options={[{ value: ME, label: 'About me' }, ...repos]}
          value={about}
          onChange={setAbout}
        />
      </Toolbar>
      <List
        query={useList(path, Memory, { keepsLast: true })}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        actions={(fact) =>
          (!fact.repo || mayChange.includes(fact.repo)) && (
            <IconButton icon={Trash2} label={`Forget fact ${fact.id}`} onClick={() => forget(fact)} />
          )
        }
        empty={
          q ? (
            <Empty icon={SearchX} title="Nothing matches">
              A search finds facts that have all of its words.
            </Empty>
          ) : (
            <Empty icon={Brain} title="Nothing is remembered yet">
              Tell the agent “remember that we use pnpm”, or add a fact here. New sessions start out knowing it.
            </Empty>
          )
        }
      />
    </Page>
  );
}
