import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Overview, Version } from '../../protocol/api/overview.ts';
import { ListedSession } from '../../protocol/api/sessions.ts';
import { UsageReport } from '../../protocol/api/team/usage.ts';
import { formatUsd } from '../../protocol/events.ts';
import { plural } from '../../protocol/markdown.ts';
import { useApi, useList } from '../api/hooks.ts';
import { useMe } from '../api/me.ts';
import { capitalise, formatDay, formatElapsed } from '../format.ts';
import { Jack } from '../ui/badge.tsx';
import { BarChart } from '../ui/chart.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Card, Page, Section, Stat, Stats } from '../ui/page.tsx';
import { Time } from '../ui/time.tsx';
import { NewChatButton, NoSessions, SessionRows } from './sessions.tsx';

const SPEND_DAYS = 30;
/** No hint says that a platform has stopped answering. */
const HEALTH_EVERY_MS = 15_000;

function More({ href, children }: { href: string; children: string }) {
  return (
    <Link href={href} className="text-sm font-medium text-accent hover:underline">
      {children}
    </Link>
  );
}

function Queue({ queue, sessions, workers }: Overview) {
  const oldest = queue.oldestQueuedAt && (
    <>
      Oldest: <Time at={queue.oldestQueuedAt} />
    </>
  );
  return (
    <Stats>
      <Stat label="Running" value={queue.running} note={`Room for ${workers.capacity.toLocaleString('en')}`} />
      <Stat label="Queued" value={queue.queued} note={oldest || 'No backlog'} />
      <Stat
        label="Waiting"
        value={queue.waiting}
        note={queue.waiting > 0 ? <More href="/approvals">See approvals</More> : 'Nothing to decide'}
      />
      <Stat label="Last 24 h" value={sessions.activeInLastDay} note={`Of ${plural(sessions.total, 'session')}`} />
    </Stats>
  );
}

function Check({ name, ok, children }: { name: string; ok: boolean; children: ReactNode }) {
  return (
    <li className="flex items-baseline gap-2.5 py-2.5">
      <span role="img" aria-label={ok ? 'Well' : 'Not well'} className="flex h-5.5 items-center self-start">
        <Jack tone={ok ? 'good' : 'bad'} />
      </span>
      <span className="font-medium">{name}</span>
      <span className={`ml-auto min-w-0 text-right text-sm wrap-anywhere ${ok ? 'text-soft' : 'text-bad'}`}>
        {children}
      </span>
    </li>
  );
}

function Health({ health, workers }: Overview) {
  const version = useApi('version', Version).data?.version;
  const { problems = {}, platforms = [] } = health ?? {};
  return (
    <ul className="-my-2.5 divide-y">
      <Check name="Gateway" ok={!problems.gateway}>
        {problems.gateway ??
          [version && `v${version}`, health && `up ${formatElapsed(health.uptimeMs)}`].filter(Boolean).join(', ')}
      </Check>
      <Check name="Workers" ok={workers.online > 0}>
        <Link href="/workers" className="hover:underline">
          {workers.online} of {workers.total} online
        </Link>
      </Check>
      {health && (
        <>
          <Check name="Database" ok={!problems.database}>
            {problems.database ?? (health.database === 'embedded' ? 'Embedded' : 'PostgreSQL')}
          </Check>
          {platforms.map((platform) => (
            <Check key={platform} name={capitalise(platform)} ok={!problems[platform]}>
              {problems[platform] ?? 'Connected'}
            </Check>
          ))}
          <Check name="Delivery" ok={health.undelivered === 0}>
            {health.undelivered === 0 ? (
              'None failed'
            ) : (
              <Link href="/settings?tab=undelivered" className="underline">
                {plural(health.undelivered, 'message')} failed
              </Link>
            )}
          </Check>
        </>
      )}
    </ul>
  );
}

function Spend({ total, days }: UsageReport) {
  return (
    <>
      <p className="-mb-6 text-xl font-semibold">{formatUsd(total.usd)}</p>
      <BarChart
        label="Spending by day"
        bars={days.map(({ day, usd }) => ({ label: formatDay(day), value: usd }))}
        format={formatUsd}
      />
    </>
  );
}

export function OverviewPage() {
  const { isAdmin } = useMe();
  const overview = useApi('overview', Overview, { refetchMs: HEALTH_EVERY_MS });
  const usage = useApi(`usage?days=${SPEND_DAYS}`, UsageReport);
  const recent = useList('sessions?limit=5', ListedSession);
  return (
    <Page title="Overview" actions={<NewChatButton />}>
      <Loaded query={overview}>{(data) => <Queue {...data} />}</Loaded>
      <div className="grid gap-6 lg:grid-cols-[2fr_1fr]">
        <Section
          title={`${isAdmin ? 'Spend' : 'Your spend'}, last ${SPEND_DAYS} days`}
          actions={<More href="/usage">Usage</More>}
        >
          <Card className="flex-1">
            <Loaded query={usage}>{(data) => <Spend {...data} />}</Loaded>
          </Card>
        </Section>
        <Section title="Health">
          <Card className="flex-1">{overview.data && <Health {...overview.data} />}</Card>
        </Section>
      </div>
      <Section title="Recent sessions" actions={<More href="/sessions">All sessions</More>}>
        <Loaded query={recent}>
          {(sessions) => (sessions.length > 0 ? <SessionRows sessions={sessions} /> : <NoSessions />)}
        </Loaded>
      </Section>
    </Page>
  );
}
