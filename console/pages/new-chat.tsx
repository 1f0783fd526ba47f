import { useRef } from 'react';
import { Link, useLocation } from 'wouter';
import { withQuery } from '../../protocol/api/paths.ts';
import { ListedSession, SessionSummary } from '../../protocol/api/sessions.ts';
import { sendFor } from '../api/client.ts';
import { useList } from '../api/hooks.ts';
import { useMe } from '../api/me.ts';
import { Callout } from '../ui/badge.tsx';
import { Select } from '../ui/fields.tsx';
import { useTitle } from '../ui/page.tsx';
import { useParam } from '../ui/param.ts';
import { Composer } from './session/composer.tsx';
import { type Draft, exchangeOf } from './session/exchange.ts';
import { SessionRows } from './sessions.tsx';

export function NewChatPage() {
  const { person, repos, role } = useMe();
  const [, navigate] = useLocation();
  const recent = useList(withQuery('sessions', { limit: 3, owner: person.id }), ListedSession).data ?? [];
  const [chosen, choose] = useParam('repo');
  const repo = [chosen, recent[0]?.repo].find((name) => name && repos.includes(name)) ?? repos[0];
  /** A second try goes to the same session, where the first may have arrived after all. */
  const session = useRef<SessionSummary>(undefined);
  useTitle('New chat');

  async function start(draft: Draft) {
    if (!session.current || (repo && session.current.repo !== repo)) {
      session.current = await sendFor(SessionSummary, 'POST', 'sessions', { repo });
    }
    await exchangeOf(session.current.id).say(draft);
    navigate(`/sessions/${session.current.id}`);
  }

  return (
    <div className="mx-auto flex max-w-3xl flex-col gap-5 px-4 pt-8 pb-10 md:px-6 md:pt-[16vh]">
      <header>
        <h1 className="text-2xl font-semibold">What shall we work on?</h1>
        <p className="mt-1 text-soft">
          {role === 'viewer'
            ? 'You are a viewer, so the agent can read the repo for you but change nothing.'
            : 'The agent works on a branch of its own, in its own copy of the repo.'}
        </p>
      </header>
      {repos.length === 0 && (
        <Callout tone="warn">
          No repo is open to you yet. Repos come from{' '}
          <Link href="/workers" className="underline">
            workers
          </Link>
          .
        </Callout>
      )}

      <Composer id="new" placeholder="Describe a task, or ask about the code" onSend={start}>
        {repo && (
          <Select
            aria-label="Repo"
            className="w-fit max-w-full *:first:border-transparent *:first:bg-hover md:*:first:py-1"
            options={repos}
            value={repo}
            onChange={(event) => choose(event.target.value)}
          />
        )}
      </Composer>
      {recent.length > 0 && (
        <section className="mt-5 flex flex-col gap-2.5">
          <h2 className="eyebrow">Or go on with</h2>
          <SessionRows sessions={recent} />
        </section>
      )}
    </div>
  );
}
