import type { Command } from 'commander';
import { pathOf } from '../../protocol/api/paths.ts';
import { Schedule, ScheduleRun, StartedRun } from '../../protocol/api/team/schedules.ts';
import { Mode } from '../../protocol/policy.ts';
import { ask, listOf, send } from './client.ts';
import { choiceOption, count, noun, printing } from './command.ts';
import { type Columns, done, facts, listing, type Outcome, outcome, when } from './output.ts';

const COLUMNS: Columns<Schedule> = {
  id: ({ id }) => id,
  status: ({ status }) => status,
  when: (job) => job.when,
  next: ({ nextRuns }) => when(nextRuns[0]),
  repo: ({ repo }) => repo,
  owner: ({ owner }) => owner.name,
  task: ({ task }) => task,
};

const RUNS: Columns<ScheduleRun> = {
  session: ({ sessionId }) => sessionId,
  began: ({ at }) => when(at),
  trigger: ({ trigger }) => trigger,
  outcome: (run) => run.outcome,
};

const shown = (job: Schedule) =>
  outcome(
    job,
    facts({
      Job: `${job.id}, ${job.status}`,
      When: job.webhookPath ? `on a signed POST to ${job.webhookPath}` : `${job.when}, ${job.timeZone} time`,
      Next: when(job.nextRuns[0]),
      Task: job.task,
      Runs: `as ${job.owner.name} on ${job.repo}, in ${job.mode} mode`,
      Secret: job.secret && `${job.secret} (shown only now)`,
    }),
  );

const pause = (paused: boolean) => async (path: string) => shown(await ask(Schedule, 'PATCH', path, { paused }));

const VERBS: Record<string, [summary: string, act: (path: string) => Promise<Outcome>]> = {
  runs: [
    'list its runs',
    async (path) => listing(await listOf(ScheduleRun, `${path}/runs`), RUNS, 'It has not run yet.'),
  ],
  run: [
    'run it now',
    (path) => ask(StartedRun, 'POST', `${path}/runs`).then((run) => outcome(run, `It runs in ${run.sessionId}.`)),
  ],
  stop: ['stop its active run', (path) => send('POST', `${path}/stop`).then(() => done('Stopped.'))],
  pause: ['pause it', pause(true)],
  resume: ['resume it', pause(false)],
  secret: ['replace its webhook’s secret', (path) => ask(Schedule, 'POST', `${path}/secret`).then(shown)],
  delete: ['delete it', (path) => send('DELETE', path).then(() => done('Deleted.'))],
};

const localZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

type Setup = { repo?: string; mode?: string; session?: string; timeZone?: string };

export function addScheduleCommands(admin: Command): void {
  const [schedules, list] = noun(admin, 'schedules', 'list, add, run and pause scheduled jobs');
  list.action(
    printing(async () =>
      listing(
        await listOf(Schedule, 'schedules'),
        COLUMNS,
        "There are no jobs. Add one with: patchbay admin schedules add 'every weekday at 9' 'sum up the commits'",
      ),
    ),
  );
  schedules
    .command('add')
    .description('add one')
    .argument('<when>', "cron, 'every weekday at 9', 'in 20 minutes' or 'webhook'")
    .argument('<task>', "a request, '/run COMMAND' or '/http GET URL'")
    .option('--repo <name>', 'needed if there are several')
    .addOption(choiceOption('--mode <mode>', 'its permission mode', Mode.options))
    .option('--session <id>', 'send its results to this session’s chat')
    .option('--time-zone <zone>', 'such as Europe/Berlin (default: this machine’s)')
    .action(
      printing(async (timing: string, task: string, { session: sessionId, ...setup }: Setup) =>
        shown(
          await ask(Schedule, 'POST', 'schedules', { when: timing, task, sessionId, timeZone: localZone(), ...setup }),
        ),
      ),
    );
  for (const [verb, [summary, act]] of Object.entries(VERBS))
    schedules
      .command(verb)
      .description(summary)
      .argument('<id>', 'the job’s number', count)
      .action(printing((id: number) => act(pathOf`schedules/${id}`)));
}
