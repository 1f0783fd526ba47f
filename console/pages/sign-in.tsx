import { MessageCircle, Terminal } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { useLocation } from 'wouter';
import { useLocationProperty } from 'wouter/use-browser-location';
import { send } from '../api/client.ts';
import { queryClient } from '../api/hooks.ts';
import { Logo } from '../shell/logo.tsx';
import { Callout } from '../ui/badge.tsx';
import { LinkButton } from '../ui/button.tsx';
import { Code, CodeBlock } from '../ui/code.tsx';
import { Card, useTitle } from '../ui/page.tsx';

/** A page for someone who is not inside. */
export function Doorstep({ title, children }: { title: string; children?: ReactNode }) {
  useTitle(title);
  return (
    <main className="mx-auto flex min-h-dvh max-w-md flex-col justify-center gap-6 p-5">
      <Logo />
      <Card className="flex flex-col gap-5 md:p-7">
        <h1 className="text-xl font-semibold">{title}</h1>
        {children}
      </Card>
    </main>
  );
}

export function SignedOut({ problem }: { problem?: string }) {
  return (
    <Doorstep title="Sign in">
      {problem && <Callout tone="bad">{problem}</Callout>}
      <p className="-mt-2 text-soft">
        There is no password. Ask for a link, which signs you in once, with your own role.
      </p>
      <div className="grid grid-cols-[auto_1fr] gap-x-3 gap-y-1.5">
        <MessageCircle className="mt-0.75 size-4 text-accent" />
        <h2 className="font-medium">From Slack or Telegram</h2>
        <p className="col-start-2 mb-3 text-soft">
          Send <Code>/console</Code> to the bot in a direct message. On Slack, leave out the slash.
        </p>
        <Terminal className="mt-0.75 size-4 text-accent" />
        <h2 className="font-medium">From the gateway’s machine</h2>
        <div className="col-start-2 min-w-0">
          <CodeBlock text="patchbay admin console" />
        </div>
      </div>
      {problem && <LinkButton href="/">I am signed in already</LinkButton>}
    </Doorstep>
  );
}

/** The secret of a link is in its fragment, which no server, proxy or link preview is sent. */
export const useFragment = () => useLocationProperty(() => location.hash.slice(1));

export function SignInPage() {
  const code = useFragment();
  const [, navigate] = useLocation();
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    if (!code) return;
    send('POST', 'sign-in', { code }).then(
      () => {
        queryClient.clear();
        navigate('/', { replace: true });
      },
      (error: Error) => setProblem(error.message),
    );
  }, [code, navigate]);
  return code && !problem ? <Doorstep title="Signing in…" /> : <SignedOut problem={problem} />;
}
