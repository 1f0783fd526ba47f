import { ChartColumn } from 'lucide-react';
import { UsageReport } from '../../../protocol/api/team/usage.ts';
import { formatUsd } from '../../../protocol/events.ts';
import { withFilters } from '../../api/client.ts';
import { useApi } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { formatCount, formatDay } from '../../format.ts';
import { BarChart } from '../../ui/chart.tsx';
import { Loaded } from '../../ui/loaded.tsx';
import { Card, Empty, Page, Section, Stat, Stats } from '../../ui/page.tsx';
import { useParam } from '../../ui/param.ts';
import { Tabs } from '../../ui/tabs.tsx';
import { Filter, Toolbar } from './parts.tsx';

const PERIODS = [7, 30, 90].map((days) => ({ value: String(days), label: `${days} days` }));

function Shares({ title, shares, totalUsd }: { title: string; shares: UsageReport['people']; totalUsd: number }) {
  return (
    <Section title={title}>
      <Card className="flex-1">
        <ul className="flex flex-col gap-4">
          {shares.map(({ id, name, usd, calls, inputTokens, outputTokens }) => (
            <li key={id} className="grid grid-cols-[1fr_auto] gap-x-3 gap-y-1">
              <span title={id} className="truncate font-medium">
                {name}
              </span>
              <span className="tabular-nums">{formatUsd(usd)}</span>
              <div className="col-span-2 h-1.5 rounded-full bg-line">
                <div
                  className="h-full rounded-full bg-accent"
                  style={{ width: `${totalUsd && (100 * usd) / totalUsd}%` }}
                />
              </div>
              <span className="col-span-2 text-xs text-faint">
                {formatCount(calls)} {calls === 1 ? 'call' : 'calls'} · {formatCount(inputTokens + outputTokens)} tokens
              </span>
            </li>
          ))}
        </ul>
      </Card>
    </Section>
  );
}

function Report({ total, days, people, repos, models }: UsageReport) {
  const { isAdmin } = useMe();
  if (total.calls === 0) {
    return (
      <Empty icon={ChartColumn} title="Nothing spent in this time">
        Each call to a model is counted here, by day, person, repo and model. Caps are in Settings, under Budgets.
      </Empty>
    );
  }
  const unpriced = total.unpricedTokens > 0 && `Plus ${formatCount(total.unpricedTokens)} tokens with no known price`;
  return (
    <>
      <Stats>
        <Stat
          label="Spent"
          value={formatUsd(total.usd)}
          note={unpriced || `${formatUsd(total.usd / days.length)} a day`}
        />
        <Stat label="Today" value={formatUsd(days.at(-1)?.usd ?? 0)} note="Since midnight UTC" />
        <Stat
          label="Model calls"
          value={formatCount(total.calls)}
          note={`${formatUsd(total.usd / total.calls)} a call`}
        />
        <Stat
          label="Tokens in"
          value={formatCount(total.inputTokens)}
          note={`${formatCount(total.outputTokens)} out`}
        />
      </Stats>
      <Card>
        <BarChart
          label="Spending by day"
          bars={days.map(({ day, usd }) => ({ label: formatDay(day), value: usd }))}
          format={formatUsd}
        />
      </Card>
      <div className="grid gap-6 lg:auto-cols-fr lg:grid-flow-col">
        {isAdmin && <Shares title="By person" shares={people} totalUsd={total.usd} />}
        <Shares title="By repo" shares={repos} totalUsd={total.usd} />
        <Shares title="By model" shares={models} totalUsd={total.usd} />
      </div>
    </>
  );
}

export function UsagePage() {
  const { isAdmin } = useMe();
  const [days, setDays] = useParam('days', '30');
  const [person, setPerson] = useParam('person');
  const [repo, setRepo] = useParam('repo');
  const all = useApi(withFilters('usage', { days }), UsageReport, { keepsLast: true }).data;
  const query = useApi(withFilters('usage', { days, person, repo }), UsageReport, { keepsLast: true });
  const optionsOf = (shares: UsageReport['people'] = []) => shares.map(({ id, name }) => ({ value: id, label: name }));
  return (
    <Page
      title="Usage"
      about={`What ${isAdmin ? 'everyone’s' : 'your'} requests have cost, worked out from list prices.`}
    >
      <Toolbar>
        <Tabs label="Period" tabs={PERIODS} value={days} onChange={setDays} />
        <div className="flex-1 max-md:hidden" />
        {isAdmin && (
          <Filter label="Person" any="Everyone" options={optionsOf(all?.people)} value={person} onChange={setPerson} />
        )}
        <Filter label="Repo" any="Any repo" options={optionsOf(all?.repos)} value={repo} onChange={setRepo} />
      </Toolbar>
      <Loaded query={query}>{(report) => <Report {...report} />}</Loaded>
    </Page>
  );
}
