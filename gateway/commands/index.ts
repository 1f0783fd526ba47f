import { literal } from '../../protocol/markdown.ts';
import { workersInService } from '../link/presence.ts';
import { memory } from '../memory/command.ts';
import type { Work } from '../sessions/work.ts';
import { cost } from '../trace/cost.ts';
import { exportSession } from '../trace/export.ts';
import { trace } from '../trace/trace.ts';
import { audit } from './audit.ts';
import { budget } from './budget.ts';
import type { Command } from './command.ts';
import { openConsole } from './console.ts';
import { EXTENSION_COMMANDS } from './extensions.ts';
import { mcp } from './mcp.ts';
import { mode } from './mode.ts';
import { model } from './model.ts';
import { move } from './move.ts';
import { startOver } from './new.ts';
import { permissions } from './permissions.ts';
import { profile } from './profile.ts';
import { repo } from './repo.ts';
import { branch, repos } from './repos.ts';
import { resume } from './resume.ts';
import { REVIEW_COMMANDS } from './review.ts';
import { schedule, timezone } from './schedule.ts';
import { rename, search, sessions } from './sessions.ts';
import { SHIP_COMMANDS } from './ship.ts';
import { status } from './status.ts';
import { queue, stop } from './stop.ts';
import { mute, unmute, verbose } from './switches.ts';
import { approvers, link, pair, team } from './team.ts';
import { workers } from './workers.ts';

const INTRO =
  'Tell me what to do in the repo, such as “the date test fails, fix it”. I work on a copy of my own, and ask before I run commands. Write while I work to steer me.';

const help: Command = {
  name: 'help',
  summary: 'Show this list',
  bare: true,
  anywhere: true,
  async run({ work, role, reply }) {
    const lines = (commands: Pick<Command, 'name' | 'summary'>[]) =>
      commands.map(({ name, summary }) => `/${name} – ${literal(summary)}`).join('\n');
    const usable = COMMANDS.filter((command) => command.role !== 'admin' || role === 'admin');
    reply([INTRO, lines(usable), lines(await workerCommands(work))].join('\n\n').trim());
  },
};

/** In the order that `/help` and the platforms' menus show. */
export const COMMANDS: readonly Command[] = [
  ...[stop, startOver, status, queue, repo, branch, mode, model, profile],
  ...[sessions, resume, search, rename, verbose, mute, unmute],
  ...REVIEW_COMMANDS,
  ...SHIP_COMMANDS,
  ...[schedule, timezone, workers, move],
  ...[cost, trace, exportSession, memory, openConsole],
  ...EXTENSION_COMMANDS,
  ...[mcp, permissions, repos],
  ...[budget, link, pair, team, approvers, audit],
  help,
];

/** Telegram sends it when someone first opens the bot, so no list shows it. */
const start: Command = {
  name: 'start',
  summary: 'Say hello',
  anywhere: true,
  run: async ({ reply }) => reply(INTRO, [{ label: 'All commands', command: '/help' }]),
};

export const commandNamed = (name: string) => [...COMMANDS, start].find((command) => command.name === name);

/** Commands that workers carry out within a turn. */
export async function workerCommands({ tx }: Work) {
  const all = (await workersInService(tx)).flatMap(({ info }) => info?.commands ?? []);
  return [...new Map(all.map((command) => [command.name, command])).values()];
}
