import { Gauge, MessagesSquare, Server, ShieldCheck, SquarePen } from 'lucide-react';
import type { Place } from '../shell/place.ts';
import { ApprovalsPage } from './approvals.tsx';
import { NewChatPage } from './new-chat.tsx';
import { OverviewPage } from './overview.tsx';
import { SessionsPage } from './sessions.tsx';
import { WorkersPage } from './workers/workers.tsx';

/** The first four are the tabs on a phone. */
export const MAIN_PLACES: Place[] = [
  { path: '/', label: 'Overview', icon: Gauge, page: OverviewPage },
  { path: '/chat', label: 'New chat', icon: SquarePen, page: NewChatPage },
  { path: '/sessions', label: 'Sessions', icon: MessagesSquare, page: SessionsPage },
  { path: '/approvals', label: 'Approvals', icon: ShieldCheck, page: ApprovalsPage },
  { path: '/workers', label: 'Workers', icon: Server, page: WorkersPage },
];
