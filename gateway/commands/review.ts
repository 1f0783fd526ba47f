// Looking at a session's work, and taking it back.
import { isActive } from '../../protocol/events.ts';
import { sendErrand } from '../link/errands.ts';
import { finishFork, obstacleToFork } from '../sessions/fork.ts';
import type { Command } from './command.ts';

/** A command that the worker carries out in a turn of its own, and that needs an argument. */
const passedOn = (name: string, summary: string, usage: string): Command => ({
  name,
  summary,
  run: ({ reply, tellAgent }, argument) => (argument ? tellAgent(`/${name} ${argument}`) : reply(usage)),
});

const timeTravel = (name: string, summary: string): Command => ({
  name,
  summary,
  role: 'member',
  async run({ session, reply, tellAgent }, argument) {
    if (!/^(#\d+)?$/.test(argument))
      return reply(`/${name} takes one turn at a time, so send it with nothing after it.`);
    if (session.row.status === 'waiting')
      return reply(`I am waiting for an answer above. Give it or stop me, then /${name}.`, [
        { label: 'Stop', command: '/stop' },
      ]);
    await tellAgent(`/${name} ${argument}`.trim());
  },
});

const diff: Command = {
  name: 'diff',
  summary: 'Show all that this session has changed',
  async run(invocation) {
    const { row, now } = invocation.session;
    if (!row.repo) return invocation.reply('Nothing has changed in this session.');
    // This may bring a removed workspace back, so its idle time starts again.
    if (!isActive(row.status)) Object.assign(row, { statusAt: now, shelvedSeq: 0 });
    await sendErrand(invocation, 'diff');
  },
};

const fork: Command = {
  name: 'fork',
  summary: 'Branch this conversation and its files into a new thread',
  changesSession: true,
  async run(invocation, title) {
    const obstacle = obstacleToFork(invocation.session.row);
    if (obstacle) return invocation.reply(obstacle);
    await sendErrand(invocation, 'fork', title);
  },
  onReport: finishFork,
};

export const REVIEW_COMMANDS: Command[] = [
  diff,
  timeTravel('undo', 'Take back the last turn’s changes'),
  timeTravel('redo', 'Bring back what /undo took'),
  fork,
  passedOn('get', 'Send a file from the workspace', 'Name the file, as in `/get src/app.ts`.'),
  passedOn('run', 'Run a shell command, with no model', 'Give the command, as in `/run npm test`.'),
];
