import type { SessionStatus } from '../../../protocol/events.ts';
import { Status, type Tone } from '../../ui/badge.tsx';

export const STATUSES: Record<SessionStatus, { label: string; tone: Tone }> = {
  running: { label: 'Running', tone: 'accent' },
  waiting: { label: 'Waiting', tone: 'warn' },
  queued: { label: 'Queued', tone: 'accent' },
  done: { label: 'Done', tone: 'good' },
  failed: { label: 'Failed', tone: 'bad' },
  stopped: { label: 'Stopped', tone: 'neutral' },
  new: { label: 'New', tone: 'neutral' },
};

export function StatusOf({ status }: { status: SessionStatus }) {
  const { label, tone } = STATUSES[status];
  return (
    <Status tone={tone} pulses={status === 'running'}>
      {label}
    </Status>
  );
}

export const titleOf = ({ title }: { title: string | null }) => title ?? 'Untitled session';

export const PLATFORM_NAMES: Record<string, string> = { slack: 'Slack', telegram: 'Telegram', api: 'Console or API' };
