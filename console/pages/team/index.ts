import { Blocks, Brain, CalendarClock, ChartColumn, FolderGit2, ScrollText, Settings, Users } from 'lucide-react';
import type { Place } from '../../shell/place.ts';
import { AuditPage } from './audit.tsx';
import { ExtensionsPage } from './extensions.tsx';
import { MemoryPage } from './memory.tsx';
import { PeoplePage } from './people.tsx';
import { ReposPage } from './repos.tsx';
import { SchedulesPage } from './schedules.tsx';
import { SettingsPage } from './settings/settings.tsx';
import { UsagePage } from './usage.tsx';

export const TEAM_PLACES: Place[] = [
  { path: '/repos', label: 'Repos', icon: FolderGit2, page: ReposPage },
  { path: '/people', label: 'People', icon: Users, page: PeoplePage, adminOnly: true },
  { path: '/schedules', label: 'Schedules', icon: CalendarClock, page: SchedulesPage },
  { path: '/memory', label: 'Memory', icon: Brain, page: MemoryPage },
  { path: '/skills', label: 'Skills and MCP', icon: Blocks, page: ExtensionsPage },
  { path: '/usage', label: 'Usage', icon: ChartColumn, page: UsagePage },
  { path: '/audit', label: 'Audit', icon: ScrollText, page: AuditPage, adminOnly: true },
  { path: '/settings', label: 'Settings', icon: Settings, page: SettingsPage },
];
