import { ChevronLeft, Pin, Unplug } from 'lucide-react';
import { Link, useLocation } from 'wouter';
import { pathOf } from '../../../protocol/api/paths.ts';
import { SessionSummary } from '../../../protocol/api/sessions.ts';
import { formatUsd } from '../../../protocol/events.ts';
import { hasStatus } from '../../api/client.ts';
import { useApi } from '../../api/hooks.ts';
import { useTranscript } from '../../transcript/transcript.tsx';
import { Badge } from '../../ui/badge.tsx';
import { LinkButton } from '../../ui/button.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Empty, Page, useTitle } from '../../ui/page.tsx';
import { Tabs } from '../../ui/tabs.tsx';
import { Changes } from './changes.tsx';
import { Chat } from './chat.tsx';
import { SessionMenu } from './menu.tsx';
import { StatusOf, titleOf } from './status.tsx';
import { Trace } from './trace.tsx';

const VIEWS = [
  { value: '', label: 'Chat' },
  { value: 'changes', label: 'Changes' },
  { value: 'trace', label: 'Trace' },
];

function Header({ session, view }: { session: SessionSummary; view: string }) {
  const { id, repo, model, mode, costUsd, pinned, archived, status } = session;
  const [, navigate] = useLocation();
  useTitle(titleOf(session));
  return (
    <header className="flex flex-wrap items-center gap-x-1 gap-y-2 border-b px-2 py-2 md:gap-x-3 md:py-3 md:pr-4 md:pl-6">
      <Link href="/sessions" aria-label="All sessions" className="grid size-10 place-items-center text-soft md:hidden">
        <ChevronLeft className="size-5" />
      </Link>
      <div className="min-w-0 flex-1">
        <div className="flex items-center gap-2">
          <h1 className="truncate text-lg font-semibold tracking-tight">{titleOf(session)}</h1>
          {pinned && <Pin aria-label="Pinned" className="size-3.5 shrink-0 text-faint" />}
          {archived && <Badge>Archived</Badge>}
        </div>
        <p className="flex items-center gap-3 text-sm whitespace-nowrap text-faint">
          <StatusOf status={status} />
          {repo && <span className="truncate">{repo}</span>}
          {model && <span className="truncate max-lg:hidden">{model}</span>}
          <span className="max-md:hidden">{mode}</span>
          <span>{formatUsd(costUsd)}</span>
        </p>
      </div>
      <div className="flex max-md:order-1 max-md:w-full">
        <Tabs
          label="View"
          tabs={VIEWS}
          value={view}
          onChange={(next) => navigate(`/sessions/${id}${next && `/${next}`}`, { replace: true })}
        />
      </div>
      <SessionMenu session={session} />
    </header>
  );
}

export function SessionPage({ id, view = '' }: { id: string; view?: string }) {
  const query = useApi(pathOf`sessions/${id}`, SessionSummary);
  // Begun here, it loads beside the session and not after it.
  useTranscript(pathOf`sessions/${id}`, { enabled: view === '' });
  if (hasStatus(query.error, 404) || hasStatus(query.error, 400)) {
    return (
      <Page title="Session">
        <Empty icon={Unplug} title="No such session" action={<LinkButton href="/sessions">All sessions</LinkButton>}>
          It was deleted, or it is someone else’s.
        </Empty>
      </Page>
    );
  }
  return (
    <div className={query.data ? 'flex h-full flex-col' : 'p-6'}>
      <Loaded query={query}>
        {(session) => (
          <>
            <Header session={session} view={view} />
            {view === 'changes' && <Changes session={session} />}
            {view === 'trace' && <Trace sessionId={id} />}
            {view !== 'changes' && view !== 'trace' && <Chat session={session} />}
          </>
        )}
      </Loaded>
    </div>
  );
}
