import { LogOut, Menu } from 'lucide-react';
import { Link, useLocation } from 'wouter';
import { PendingApproval } from '../../protocol/api/approvals.ts';
import { send } from '../api/client.ts';
import { useList } from '../api/hooks.ts';
import { useMe } from '../api/me.ts';
import { capitalise } from '../format.ts';
import { MAIN_PLACES } from '../pages/index.ts';
import { TEAM_PLACES } from '../pages/team/index.ts';
import { IconButton } from '../ui/button.tsx';
import { classes } from '../ui/classes.ts';
import { confirmThen, Dialog, openDialog } from '../ui/dialog.tsx';
import { Logo } from './logo.tsx';
import type { Place } from './place.ts';
import { ThemeButton } from './theme.tsx';

const PHONE_TABS = 4;

export function usePlaces() {
  const { isAdmin } = useMe();
  const open = (places: Place[]) => places.filter(({ adminOnly }) => isAdmin || !adminOnly);
  return { main: open(MAIN_PLACES), team: open(TEAM_PLACES) };
}

function useIsHere(path: string) {
  const [location] = useLocation();
  return location === path || location.startsWith(`${path}/`);
}

function WaitingCount({ className }: { className: string }) {
  const { data = [], hasNextPage } = useList('approvals', PendingApproval);
  if (data.length === 0) return null;
  return (
    <span
      className={classes(
        'min-w-4.5 rounded-full bg-accent px-1 text-center text-xs font-semibold text-on-accent',
        className,
      )}
    >
      {data.length}
      {hasNextPage && '+'}
    </span>
  );
}

function Entry({ place: { path, label, icon: Icon }, onClick }: { place: Place; onClick?(): void }) {
  const here = useIsHere(path);
  return (
    <Link
      href={path}
      onClick={onClick}
      aria-current={here ? 'page' : undefined}
      className={classes(
        'flex h-11 shrink-0 items-center gap-2.5 rounded-lg px-2.5 font-medium -outline-offset-2 md:h-8',
        here ? 'bg-raised shadow-card ring ring-line' : 'text-soft hover:bg-hover hover:text-ink',
      )}
    >
      <Icon className={classes('size-4', here ? 'text-accent' : 'text-faint')} />
      {label}
      {path === '/approvals' && <WaitingCount className="ml-auto" />}
    </Link>
  );
}

const signOut = () =>
  confirmThen({
    title: 'Sign out?',
    about: 'You will need a new link to sign in again.',
    submit: 'Sign out',
    async onSubmit() {
      await send('POST', 'sign-out');
      // This leaves no draft or fetched page for whoever uses the browser next.
      sessionStorage.clear();
      location.assign('/');
    },
  });

function Account({ onLeave }: { onLeave?(): void }) {
  const { person, role } = useMe();
  return (
    <div className="flex items-center gap-0.5 border-t pt-2">
      <Link href="/account" onClick={onLeave} className="min-w-0 flex-1 rounded-lg px-2.5 py-1 hover:bg-hover">
        <p className="truncate text-sm font-medium">{person.name}</p>
        <p className="text-xs text-faint">{capitalise(role)} · Account</p>
      </Link>
      <ThemeButton />
      <IconButton icon={LogOut} label="Sign out" onClick={signOut} />
    </div>
  );
}

export function Sidebar() {
  const { main, team } = usePlaces();
  return (
    <aside className="flex w-56 shrink-0 flex-col gap-3 p-3 max-md:hidden">
      <Link href="/" className="flex rounded-lg px-1.5 py-2">
        <Logo />
      </Link>
      <nav aria-label="Main" className="-m-px flex flex-1 flex-col gap-0.5 overflow-y-auto p-px">
        {main.map((place) => (
          <Entry key={place.path} place={place} />
        ))}
        <p className="eyebrow mt-5 mb-1.5 px-2.5">Team</p>
        {team.map((place) => (
          <Entry key={place.path} place={place} />
        ))}
      </nav>
      <Account />
    </aside>
  );
}

const TAB =
  'relative flex h-14 flex-1 flex-col items-center justify-center gap-0.5 text-xs font-medium -outline-offset-4';

function Tab({ place: { path, label, icon: Icon } }: { place: Place }) {
  const here = useIsHere(path);
  return (
    <Link
      href={path}
      aria-current={here ? 'page' : undefined}
      className={classes(TAB, here ? 'text-accent' : 'text-faint')}
    >
      <Icon className="size-5" />
      {label}
      {path === '/approvals' && <WaitingCount className="absolute top-1 left-1/2 ml-1" />}
    </Link>
  );
}

export function TabBar() {
  const { main, team } = usePlaces();
  const showMore = () =>
    openDialog((close) => (
      <Dialog casual title="More" onClose={close}>
        <nav aria-label="More" className="-mx-2 -mt-2 grid grid-cols-2 gap-1">
          {[...main.slice(PHONE_TABS), ...team].map((place) => (
            <Entry key={place.path} place={place} onClick={close} />
          ))}
        </nav>
        <div className="-mx-2">
          <Account onLeave={close} />
        </div>
      </Dialog>
    ));
  return (
    <nav aria-label="Tabs" className="flex border-t bg-surface pb-[env(safe-area-inset-bottom)] md:hidden">
      {main.slice(0, PHONE_TABS).map((place) => (
        <Tab key={place.path} place={place} />
      ))}
      <button type="button" className={classes(TAB, 'text-faint')} onClick={showMore}>
        <Menu className="size-5" />
        More
      </button>
    </nav>
  );
}
