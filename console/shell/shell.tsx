import { Unplug } from 'lucide-react';
import { useEffect } from 'react';
import { Route, Switch, useLocation, useRoute } from 'wouter';
import { Me } from '../../protocol/api/access.ts';
import { hasStatus } from '../api/client.ts';
import { useApi } from '../api/hooks.ts';
import { useLiveUpdates } from '../api/live.ts';
import { MeContext } from '../api/me.ts';
import { AccountPage } from '../pages/account.tsx';
import { Doorstep, SignedOut } from '../pages/sign-in.tsx';
import { LinkButton } from '../ui/button.tsx';
import { Dialogs } from '../ui/dialog.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Page } from '../ui/page.tsx';
import { Boundary } from './boundary.tsx';
import { Sidebar, TabBar, usePlaces } from './navigation.tsx';

function NotFound() {
  return (
    <Page title="Not found">
      <Empty
        icon={Unplug}
        title="Nothing is plugged in here"
        action={<LinkButton href="/">Go to the overview</LinkButton>}
      >
        The address is wrong, or this page is only for admins.
      </Empty>
    </Page>
  );
}

function searchOnSlash(event: KeyboardEvent) {
  if (event.key !== '/' || (event.target as Element).closest('input, textarea, select')) return;
  event.preventDefault();
  document.querySelector<HTMLElement>('main input[type=search], main textarea')?.focus();
}

function Frame() {
  const { main, team } = usePlaces();
  const connected = useLiveUpdates();
  const [location] = useLocation();
  const [inSession] = useRoute('/sessions/:id/*?');
  useEffect(() => {
    addEventListener('keydown', searchOnSlash);
    return () => removeEventListener('keydown', searchOnSlash);
  }, []);
  return (
    <div className="flex h-dvh max-md:flex-col">
      <a href="#page" className="fixed -top-20 left-3 z-50 rounded-lg bg-raised px-3 py-2 shadow-float focus:top-3">
        Skip to the page
      </a>
      <Sidebar />
      <div className="flex min-h-0 min-w-0 flex-1 flex-col overflow-clip bg-surface md:my-2 md:mr-2 md:rounded-xl md:border md:shadow-card">
        {!connected && (
          <p role="alert" className="bg-warn-wash px-4 py-1.5 text-center text-sm text-warn">
            The gateway is out of reach. Trying again…
          </p>
        )}
        <main
          id="page"
          key={location.split('/', 3).join('/')}
          tabIndex={-1}
          className="relative min-h-0 flex-1 overflow-y-auto outline-none"
        >
          <Boundary>
            <Switch>
              {[...main, ...team].map(({ path, page: Shown }) => (
                <Route key={path} path={path === '/' ? path : `${path}/*?`}>
                  <Shown />
                </Route>
              ))}
              <Route path="/account" component={AccountPage} />
              <Route component={NotFound} />
            </Switch>
          </Boundary>
        </main>
      </div>
      {!inSession && <TabBar />}
      <Dialogs />
    </div>
  );
}

export function Shell() {
  const me = useApi('me', Me);
  if (hasStatus(me.error, 401)) return <SignedOut />;
  if (me.data) {
    return (
      <MeContext value={me.data}>
        <Frame />
      </MeContext>
    );
  }
  return (
    me.error && (
      <Doorstep title="The console cannot start">
        <Loaded query={me}>{() => null}</Loaded>
      </Doorstep>
    )
  );
}
