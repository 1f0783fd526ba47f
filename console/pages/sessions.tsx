import { MessagesSquare, Pin, Plus, SearchX } from 'lucide-react';
import { Link, useRoute } from 'wouter';
import { ListedSession } from '../../protocol/api/sessions.ts';
import { formatUsd } from '../../protocol/events.ts';
import { withFilters } from '../api/client.ts';
import { useList } from '../api/hooks.ts';
import { useMe } from '../api/me.ts';
import { Badge } from '../ui/badge.tsx';
import { LinkButton } from '../ui/button.tsx';
import { SearchField, Select } from '../ui/fields.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Card, Empty, Page } from '../ui/page.tsx';
import { useParam } from '../ui/param.ts';
import { ShowMore } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { SessionMenu } from './session/menu.tsx';
import { SessionPage } from './session/session.tsx';
import { PLATFORM_NAMES, STATUSES, StatusOf, titleOf } from './session/status.tsx';

/** Marks the words that begin as one of those searched for. */
function Excerpt({ text }: { text: string }) {
  const [q] = useParam('q');
  const wanted = q.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const pieces = [...text.replace(/\*\*|`/g, '').matchAll(/[\p{L}\p{N}]+|./gsu)];
  return (
    <p className="col-span-full mt-1 line-clamp-2 border-l-2 pl-2.5 text-sm wrap-anywhere text-soft">
      {pieces.map(({ 0: piece, index }) =>
        wanted.some((word) => piece.toLowerCase().startsWith(word)) ? (
          <mark key={index} className="rounded-xs bg-accent-wash font-medium text-accent">
            {piece}
          </mark>
        ) : (
          piece
        ),
      )}
    </p>
  );
}

function Row({ session }: { session: ListedSession }) {
  const { id, status, repo, owner, platform, costUsd, updatedAt, pinned, archived, excerpt } = session;
  const origin = [repo, owner.name, platform !== 'api' && PLATFORM_NAMES[platform]].filter(Boolean).join(' · ');
  return (
    <li className="relative flex items-center gap-1 py-3 pr-1 pl-4 hover:bg-sunken md:gap-4 md:pr-3">
      <div className="grid min-w-0 flex-1 grid-cols-[auto_1fr_auto] items-center gap-x-3 gap-y-0.5 md:grid-cols-[1fr_5.5rem_3.5rem_5rem]">
        <p className="col-span-3 flex min-w-0 items-center gap-2 md:col-span-1">
          {pinned && <Pin aria-label="Pinned" className="size-3.5 shrink-0 text-accent" />}
          <Link
            href={`/sessions/${id}`}
            className="line-clamp-2 font-medium wrap-anywhere after:absolute after:inset-0 md:line-clamp-1"
          >
            {titleOf(session)}
          </Link>
          {archived && <Badge>Archived</Badge>}
        </p>
        <p className="flex md:row-span-2">
          <StatusOf status={status} />
        </p>
        <p className="truncate text-sm text-faint md:row-start-2">{origin}</p>
        <p className="text-right text-sm text-soft tabular-nums max-md:hidden md:row-span-2">{formatUsd(costUsd)}</p>
        <p className="text-right text-sm text-faint md:row-span-2">
          <Time at={updatedAt} />
        </p>
        {excerpt && <Excerpt text={excerpt} />}
      </div>
      <div className="relative flex">
        <SessionMenu session={session} />
      </div>
    </li>
  );
}

export function SessionRows({ sessions }: { sessions: ListedSession[] }) {
  return (
    <Card flush>
      <ul className="divide-y">
        {sessions.map((session) => (
          <Row key={session.id} session={session} />
        ))}
      </ul>
    </Card>
  );
}

export function NewChatButton() {
  return (
    <LinkButton href="/chat" look="primary" icon={Plus}>
      New chat
    </LinkButton>
  );
}

export function NoSessions() {
  return (
    <Empty icon={MessagesSquare} title="No sessions yet" action={<LinkButton href="/chat">Start one here</LinkButton>}>
      Mention the bot in Slack or write to it on Telegram. Each conversation becomes a session, with a branch of its
      own.
    </Empty>
  );
}

const SHOWN = [
  { value: '', label: 'Any status' },
  ...Object.entries(STATUSES).flatMap(([value, { label }]) => (value === 'new' ? [] : { value, label })),
  { value: 'archived', label: 'Archived' },
];

function SessionList() {
  const { repos, isAdmin } = useMe();
  const [q, setQ] = useParam('q');
  const [repo, setRepo] = useParam('repo');
  const [status, setStatus] = useParam('status');
  const [owner] = useParam('owner');
  const filter = status === 'archived' ? { archived: true } : { status, archived: q && 'any' };
  const path = withFilters('sessions', { limit: 50, q: q.trim(), repo, owner, ...filter });
  const query = useList(path, ListedSession, { keepsLast: true });
  const empty =
    q || repo || status || owner ? (
      <Empty
        icon={SearchX}
        title="Nothing matches"
        action={<LinkButton href="/sessions">Show all sessions</LinkButton>}
      >
        A search finds sessions whose title, or one of whose messages, has all of its words.
      </Empty>
    ) : (
      <NoSessions />
    );
  return (
    <Page
      title="Sessions"
      about={`${isAdmin ? 'All' : 'Your'} conversations with the agent, wherever they began.`}
      actions={<NewChatButton />}
    >
      <div className="flex flex-col gap-4">
        <div className="grid grid-cols-2 gap-2 max-md:*:first:col-span-2 md:grid-cols-[1fr_10rem_10rem]">
          <SearchField label="Search titles and messages" value={q} onSearch={setQ} />
          <Select
            aria-label="Repo"
            options={[{ value: '', label: 'Any repo' }, ...new Set([...repos, repo].filter(Boolean))]}
            value={repo}
            onChange={(event) => setRepo(event.target.value)}
          />
          <Select
            aria-label="Status"
            options={SHOWN}
            value={status}
            onChange={(event) => setStatus(event.target.value)}
          />
        </div>
        <Loaded query={query}>
          {(sessions) => (sessions.length > 0 ? <SessionRows sessions={sessions} /> : empty)}
        </Loaded>
        <ShowMore query={query} />
      </div>
    </Page>
  );
}

export function SessionsPage() {
  const [, params] = useRoute('/sessions/:id/:view?');
  return params ? <SessionPage id={params.id} view={params.view} /> : <SessionList />;
}
