import { useMemo } from 'react';
import { SharedSession } from '../../protocol/api/sessions.ts';
import { hasStatus } from '../api/client.ts';
import { useApi } from '../api/hooks.ts';
import { formatMoment } from '../format.ts';
import { Logo } from '../shell/logo.tsx';
import { ThemeButton } from '../shell/theme.tsx';
import { ShareHeaders } from '../transcript/files.tsx';
import { Transcript, useTranscript } from '../transcript/transcript.tsx';
import { Badge } from '../ui/badge.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { useTitle } from '../ui/page.tsx';
import { StatusOf, titleOf } from './session/status.tsx';
import { Doorstep, useFragment } from './sign-in.tsx';

/** A visitor gets no live updates, so the page asks again now and then. */
const REFETCH_MS = 15_000;

function Reader({ session, headers }: { session: SharedSession; headers: Record<string, string> }) {
  const transcript = useTranscript('shared', { headers, refetchMs: REFETCH_MS });
  useTitle(titleOf(session));
  return (
    <main className="min-h-dvh bg-surface">
      <div className="flex items-center gap-3 border-b px-4 py-2.5 md:px-6">
        <Logo />
        <Badge>Read-only</Badge>
        <div className="ml-auto">
          <ThemeButton />
        </div>
      </div>
      <header className="mx-auto max-w-3xl px-4 pt-7 md:px-6">
        <h1 className="text-xl font-semibold wrap-anywhere">{titleOf(session)}</h1>
        <p className="mt-1 flex flex-wrap gap-x-3 text-sm text-faint">
          <StatusOf status={session.status} />
          {session.repo && <span>{session.repo}</span>}
          <span>This link works until {formatMoment(session.expiresAt)}</span>
        </p>
      </header>
      <ShareHeaders value={headers}>
        <Transcript query={transcript} status={session.status} />
      </ShareHeaders>
    </main>
  );
}

export function SharedPage() {
  const secret = useFragment();
  const headers = useMemo(() => ({ authorization: `Bearer ${secret}` }), [secret]);
  const session = useApi('shared', SharedSession, { headers, refetchMs: REFETCH_MS });
  if (hasStatus(session.error, 401) || hasStatus(session.error, 404)) {
    return (
      <Doorstep title="This link does not work">
        <p className="text-soft">
          It has expired or was revoked, or a part of it is missing. Ask its sender for a new one.
        </p>
      </Doorstep>
    );
  }
  return <Loaded query={session}>{(data) => <Reader session={data} headers={headers} />}</Loaded>;
}
