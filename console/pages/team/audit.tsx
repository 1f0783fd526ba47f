import { ScrollText } from 'lucide-react';
import { Link } from 'wouter';
import { Teammate } from '../../../protocol/api/team/people.ts';
import { AuditAction, AuditEntry } from '../../../protocol/audit.ts';
import { readDetail } from '../../../protocol/audit-detail.ts';
import { visible } from '../../../protocol/markdown.ts';
import { withFilters } from '../../api/client.ts';
import { useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { capitalise, formatMoment } from '../../format.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { CodeBlock } from '../../ui/code.tsx';
import { Dialog, openDialog } from '../../ui/dialog.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Card, Empty, Page } from '../../ui/page.tsx';
import { useParam } from '../../ui/param.ts';
import { ShowMore } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { Filter, Toolbar } from './parts.tsx';

const TONES: Record<AuditAction, Tone> = {
  asked: 'neutral',
  ran: 'neutral',
  decided: 'good',
  changed: 'accent',
  blocked: 'bad',
  refused: 'warn',
};

const showEntry = ({ id, at, action, person, repo, sessionId, detail }: AuditEntry) =>
  openDialog((close) => (
    <Dialog
      wide
      title={`Entry ${id}: ${action}`}
      about={[person.name, person.id, repo, formatMoment(at)].filter(Boolean).join(' · ')}
      onClose={close}
    >
      <CodeBlock text={visible(JSON.stringify(detail, null, 2))} />
      {sessionId && (
        <Link href={`/sessions/${sessionId}`} className="link self-start" onClick={close}>
          Open its session
        </Link>
      )}
    </Dialog>
  ));

function Row({ entry }: { entry: AuditEntry }) {
  const { at, action, person, repo } = entry;
  const { subject, facts } = readDetail(entry);
  return (
    <li>
      <button
        type="button"
        onClick={() => showEntry(entry)}
        className="grid w-full grid-cols-[auto_1fr_auto] items-baseline gap-x-3 gap-y-1 px-4 py-2.5 text-left text-sm -outline-offset-2 hover:bg-sunken md:grid-cols-[4.5rem_8rem_1fr_auto_4.5rem]"
      >
        <span>
          <Badge tone={TONES[action]}>{action}</Badge>
        </span>
        <span className="truncate font-medium">{person.name}</span>
        <span className="line-clamp-2 wrap-anywhere text-soft md:line-clamp-1 max-md:order-1 max-md:col-span-3">
          {subject && <span className="mr-2 text-ink">{capitalise(visible(subject))}</span>}
          {visible(facts)}
        </span>
        <span className="max-w-32 truncate text-faint max-md:hidden">{repo}</span>
        <span className="text-right text-faint">
          <Time at={at} />
        </span>
      </button>
    </li>
  );
}

export function AuditPage() {
  const { repos } = useMe();
  const people = useList('people?limit=1000', Teammate).data ?? [];
  const [action, setAction] = useParam('action');
  const [person, setPerson] = useParam('person');
  const [repo, setRepo] = useParam('repo');
  const query = useList(withFilters('audit', { limit: 50, action, person, repo }), AuditEntry, { keepsLast: true });
  const accounts = people.flatMap(({ name, identities }) =>
    identities.map((id) => ({ value: id, label: identities.length > 1 ? `${name} (${id})` : name })),
  );
  return (
    <Page title="Audit" about="Who asked, what ran, who allowed it, and what was changed. Nobody can edit this log.">
      <Toolbar>
        <Filter
          label="Action"
          any="Any action"
          options={AuditAction.options.map((value) => ({ value, label: capitalise(value) }))}
          value={action}
          onChange={setAction}
        />
        <Filter label="Person" any="Anyone" options={accounts} value={person} onChange={setPerson} />
        <Filter label="Repo" any="Any repo" options={repos} value={repo} onChange={setRepo} />
      </Toolbar>
      <Loaded query={query}>
        {(entries) =>
          entries.length > 0 ? (
            <Card flush>
              <ul className="divide-y">
                {entries.map((entry) => (
                  <Row key={entry.id} entry={entry} />
                ))}
              </ul>
            </Card>
          ) : (
            <Empty icon={ScrollText} title={action || person || repo ? 'Nothing matches' : 'Nothing has happened yet'}>
              Every request, command, approval and change of a setting is written here, with the person behind it.
            </Empty>
          )
        }
      </Loaded>
      <ShowMore query={query} />
    </Page>
  );
}
