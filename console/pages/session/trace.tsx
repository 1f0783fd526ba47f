import { ChartGantt } from 'lucide-react';
import { pathOf } from '../../../protocol/api/paths.ts';
import { TraceStep } from '../../../protocol/api/transcript.ts';
import { formatUsd, tokensOf } from '../../../protocol/events.ts';
import { visible } from '../../../protocol/markdown.ts';
import { useList } from '../../api/hooks.ts';
import { formatCount, formatElapsed, formatMoment } from '../../format.ts';
import { OUTCOME_TONES } from '../../transcript/step.tsx';
import { PAGE_EVENTS } from '../../transcript/transcript.tsx';
import { Badge } from '../../ui/badge.tsx';
import { classes } from '../../ui/classes.ts';
import { Loaded } from '../../ui/loaded.tsx';
import { Card, Empty } from '../../ui/page.tsx';
import { ShowMore } from '../../ui/table.tsx';

const FILLS: Partial<Record<TraceStep['kind'], string>> = { model: 'bg-accent', tool: 'bg-good', approval: 'bg-warn' };
const LEGEND = { Model: FILLS.model, Tool: FILLS.tool, 'Waiting for a person': FILLS.approval };

const startOf = ({ at }: TraceStep) => Date.parse(at);
const endOf = (step: TraceStep) => startOf(step) + (step.durationMs ?? 0);

function factsOf({ usage, costUsd }: TraceStep): string {
  if (!usage) return '';
  const tokens = `${formatCount(tokensOf(usage) - usage.outputTokens)} in, ${formatCount(usage.outputTokens)} out`;
  return costUsd === undefined ? tokens : `${tokens}, ${formatUsd(costUsd)}`;
}

function Row({ step, fromMs, spanMs }: { step: TraceStep; fromMs: number; spanMs: number }) {
  const { kind, label, detail, durationMs, outcome, agentId } = step;
  const tone = outcome ? OUTCOME_TONES[outcome] : undefined;
  const percent = (ms: number) => `${(100 * ms) / spanMs}%`;
  const words = visible(kind === 'model' ? `${factsOf(step)} · ${label}` : detail);
  return (
    <li className="grid grid-cols-[1fr_auto] items-center gap-x-4 gap-y-1 px-4 py-2 text-sm hover:bg-sunken md:grid-cols-[minmax(0,5fr)_minmax(0,4fr)_5rem]">
      <p className={classes('flex min-w-0 items-center gap-2', agentId && 'pl-4')}>
        <span className="max-w-3/5 shrink-0 truncate font-medium">{kind === 'model' ? 'Model' : label}</span>
        {outcome && outcome !== 'ok' && <Badge tone={tone}>{outcome}</Badge>}
        <span title={words} className={classes('truncate text-soft', kind === 'tool' && 'font-mono text-xs')}>
          {words}
        </span>
      </p>
      <div className="relative h-2 rounded-full bg-hover/50 max-md:order-1 max-md:col-span-2 max-md:h-1.5">
        <div
          className={classes(
            'absolute h-full min-w-1 rounded-full',
            tone === 'bad' ? 'bg-bad' : (FILLS[kind] ?? 'bg-faint'),
          )}
          style={{ left: `min(${percent(startOf(step) - fromMs)}, 100% - 0.25rem)`, width: percent(durationMs ?? 0) }}
        />
      </div>
      <p className="text-right text-xs whitespace-nowrap text-faint tabular-nums">
        {durationMs !== undefined && formatElapsed(durationMs)}
      </p>
    </li>
  );
}

/** Each turn has a time scale of its own. */
function Turn({ number, steps }: { number: number; steps: TraceStep[] }) {
  const fromMs = Math.min(...steps.map(startOf));
  const spanMs = Math.max(1, Math.max(...steps.map(endOf)) - fromMs);
  const costUsd = steps.reduce((total, step) => total + (step.costUsd ?? 0), 0);
  return (
    <Card flush>
      <header className="flex items-baseline gap-3 border-b bg-sunken px-4 py-2.5 text-sm">
        <h2 className="font-semibold whitespace-nowrap">Turn {number}</h2>
        <span className="truncate text-faint">{formatMoment(new Date(fromMs).toISOString())}</span>
        <span className="ml-auto whitespace-nowrap text-soft tabular-nums">
          {formatUsd(costUsd)} · {formatElapsed(spanMs)}
        </span>
      </header>
      <ol className="py-1">
        {steps.map((step) => (
          <Row key={step.id} step={step} fromMs={fromMs} spanMs={spanMs} />
        ))}
      </ol>
    </Card>
  );
}

export function Trace({ sessionId }: { sessionId: string }) {
  const trace = useList(pathOf`sessions/${sessionId}/trace?limit=${PAGE_EVENTS}`, TraceStep, { backwards: true });
  return (
    <div className="min-h-0 flex-1 overflow-y-auto">
      <div className="flex flex-col gap-3 p-3 md:gap-4 md:p-6">
        <Loaded query={trace}>
          {(steps) =>
            steps.length === 0 ? (
              <Empty icon={ChartGantt} title="No steps yet">
                Each call to a model or a tool shows here on a timeline, with what it took and cost.
              </Empty>
            ) : (
              <>
                <ul className="flex gap-4 px-1 text-xs text-soft">
                  {Object.entries(LEGEND).map(([label, fill]) => (
                    <li key={label} className="flex items-center gap-1.5">
                      <span className={classes('h-2 w-3.5 rounded-full', fill)} />
                      {label}
                    </li>
                  ))}
                </ul>
                {[...Map.groupBy(steps, ({ turn }) => turn)].reverse().map(([number, ofTurn]) => (
                  <Turn key={number} number={number} steps={ofTurn} />
                ))}
              </>
            )
          }
        </Loaded>
        <ShowMore query={trace} label="Show earlier" />
      </div>
    </div>
  );
}
