import { CalendarClock, History, KeyRound, Pause, Play, Trash2, Zap } from 'lucide-react';
import { Link } from 'wouter';
import { Schedule, ScheduleRun } from '../../../protocol/api/team/schedules.ts';
import { Mode } from '../../../protocol/policy.ts';
import { JOB_LIMITS } from '../../../protocol/schedules.ts';
import { send, sendFor } from '../../api/client.ts';
import { act, useList } from '../../api/hooks.ts';
import { useMe } from '../../api/me.ts';
import { capitalise, formatMoment } from '../../format.ts';
import { ActionButton } from '../../ui/action-button.tsx';
import { Status, type Tone } from '../../ui/badge.tsx';
import { Code, CodeBlock } from '../../ui/code.tsx';
import { confirmThen, Dialog, openDialog, openForm, showSecret } from '../../ui/dialog.tsx';
import { SelectField, TextArea, TextField } from '../../ui/fields.tsx';
import { Menu } from '../../ui/menu.tsx';
import { Empty, Page } from '../../ui/page.tsx';
import { type Column, List, Note } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { Add, useMemberRepos } from './parts.tsx';

function showWebhook({ secret, webhookPath }: Schedule) {
  if (!secret) return;
  const about = (
    <>
      It is shown only this once. Sign each POST to{' '}
      <Code>
        {location.origin}
        {webhookPath}
      </Code>{' '}
      with it, as Standard Webhooks does.
    </>
  );
  showSecret('The webhook’s secret', about, secret);
}

function JobFields({ repos }: { repos: string[] }) {
  const { isAdmin } = useMe();
  const modes = Mode.options.filter((mode) => isAdmin || mode !== 'bypassPermissions');
  return (
    <>
      <TextArea
        name="task"
        label="What"
        required
        rows={3}
        maxLength={JOB_LIMITS.taskChars}
        placeholder="Sum up yesterday’s commits"
        hint="A request for the agent, /run COMMAND or /http GET URL."
      />
      <div className="grid gap-4 md:grid-cols-2">
        <TextField
          name="when"
          label="When"
          required
          placeholder="every weekday at 9"
          hint="Also: in 20 minutes, cron, or webhook."
        />
        <TextField
          name="timeZone"
          label="Time zone"
          mono
          required
          defaultValue={Intl.DateTimeFormat().resolvedOptions().timeZone}
        />
        <SelectField name="repo" label="Repo" options={repos} />
        <SelectField name="mode" label="Mode" options={[{ value: '', label: 'Default' }, ...modes]} />
      </div>
    </>
  );
}

const addJob = (repos: string[]) =>
  openForm(
    {
      wide: true,
      title: 'Schedule a job',
      about: 'Each run is a new session in your name, with your rights.',
      submit: 'Schedule',
      done: 'Scheduled',
      async onSubmit({ text }) {
        const fields = ['task', 'when', 'timeZone', 'repo', 'mode'].map((name) => [name, text(name) || undefined]);
        showWebhook(await sendFor(Schedule, 'POST', 'schedules', Object.fromEntries(fields)));
      },
    },
    <JobFields repos={repos} />,
  );

const OUTCOMES: Partial<Record<ScheduleRun['outcome'], Tone>> = {
  active: 'accent',
  done: 'good',
  failed: 'bad',
  refused: 'bad',
};
const TRIGGERS = { time: 'the clock', person: 'a person', webhook: 'its webhook' };

function RunLog({ job, onClose }: { job: Schedule; onClose(): void }) {
  const began = ({ at, sessionId }: ScheduleRun) =>
    sessionId ? (
      <Link href={`/sessions/${sessionId}`} className="link" onClick={onClose}>
        {formatMoment(at)}
      </Link>
    ) : (
      formatMoment(at)
    );
  return (
    <Dialog
      wide
      title={`Runs of job ${job.id}`}
      about={`It runs as ${job.owner.name} on ${job.repo}, in ${job.mode} mode.`}
      onClose={onClose}
    >
      <CodeBlock text={job.task} />
      <List
        query={useList(`schedules/${job.id}/runs?limit=20`, ScheduleRun)}
        columns={[
          { title: 'Began', cell: began },
          {
            title: 'Outcome',
            phone: 'bare',
            cell: ({ outcome }) => <Status tone={OUTCOMES[outcome] ?? 'neutral'}>{capitalise(outcome)}</Status>,
          },
          { title: 'Started by', cell: ({ trigger }) => TRIGGERS[trigger] },
        ]}
        keyOf={({ id }) => id}
        actions={({ outcome }) =>
          outcome === 'active' && (
            <ActionButton small run={() => send('POST', `schedules/${job.id}/stop`)} done="Stopped">
              Stop
            </ActionButton>
          )
        }
        empty={<p className="text-soft">It has not run yet.</p>}
      />
    </Dialog>
  );
}

const showRuns = (job: Schedule) => openDialog((close) => <RunLog job={job} onClose={close} />);

function Actions({ job }: { job: Schedule }) {
  const { id, status, webhookPath } = job;
  const path = `schedules/${id}`;
  const pause = (paused: boolean) => () => act(() => send('PATCH', path, { paused }), paused ? 'Paused' : 'Resumed');
  const replaceSecret = () =>
    confirmThen({
      title: `Replace the secret of job ${id}?`,
      about: 'The old one stops working at once.',
      submit: 'Replace',
      onSubmit: async () => showWebhook(await sendFor(Schedule, 'POST', `${path}/secret`)),
    });
  const remove = () =>
    confirmThen({
      title: `Delete job ${id}?`,
      about: 'Its log of runs goes with it. Their sessions stay.',
      submit: 'Delete',
      done: 'Deleted',
      onSubmit: () => send('DELETE', path),
    });
  return (
    <Menu
      label={`Actions for job ${id}`}
      items={[
        {
          label: 'Run now',
          icon: Zap,
          onSelect: () => act(() => send('POST', `${path}/runs`).then(() => showRuns(job))),
        },
        { label: 'See its runs', icon: History, onSelect: () => showRuns(job) },
        status === 'active' && { label: 'Pause', icon: Pause, onSelect: pause(true) },
        status === 'paused' && { label: 'Resume', icon: Play, onSelect: pause(false) },
        webhookPath !== undefined && { label: 'Replace secret', icon: KeyRound, onSelect: replaceSecret },
        { label: 'Delete', icon: Trash2, danger: true, onSelect: remove },
      ]}
    />
  );
}

function Next({ status, nextRuns: [next] }: Schedule) {
  if (status !== 'active') return <Status tone={status === 'paused' ? 'warn' : 'neutral'}>{capitalise(status)}</Status>;
  return <Status tone="good">{next ? <Time at={next} /> : 'When called'}</Status>;
}

const COLUMNS: Column<Schedule>[] = [
  {
    title: 'Job',
    cell: ({ id, task, repo, owner, pausedBecause }) => (
      <>
        <p className="line-clamp-2">{task}</p>
        <Note>{[`#${id}`, repo, owner.name, pausedBecause].filter(Boolean).join(' · ')}</Note>
      </>
    ),
  },
  { title: 'Next run', phone: 'bare', cell: (job) => <Next {...job} /> },
  {
    title: 'When',
    phone: 'bare',
    cell: ({ when, timeZone, webhookPath }) => (
      <>
        {capitalise(when)} <span className="text-xs text-faint md:block">{webhookPath ?? timeZone}</span>
      </>
    ),
  },
];

export function SchedulesPage() {
  const { isAdmin } = useMe();
  const repos = useMemberRepos();
  return (
    <Page
      title="Schedules"
      about={`${isAdmin ? 'Jobs' : 'Your jobs'} that run later, regularly, or when a webhook is called.`}
      actions={repos.length > 0 && <Add onClick={() => addJob(repos)}>Schedule a job</Add>}
    >
      <List
        query={useList('schedules', Schedule)}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        actions={(job) => <Actions job={job} />}
        empty={
          <Empty icon={CalendarClock} title="Nothing is scheduled">
            Members can add a job here, or send <Code>/schedule every weekday at 9 sum up the commits</Code> in the chat
            that should get its results.
          </Empty>
        }
      />
    </Page>
  );
}
