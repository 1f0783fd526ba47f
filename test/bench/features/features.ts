// What is timed. `prepare` sets one sample up, and returns the part that is timed, which may return its own figure.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { bash } from '../../fakes/model/index.ts';
import type { ScriptedReply } from '../../fakes/model/script.ts';
import { uniqueSleep } from '../../support/processes.ts';
import { markdown, prose } from './inputs.ts';
import { type Conversation, sees, soon } from './interfaces.ts';

const tasks = new Map<string, { call?: ScriptedReply; answer: string; result?: string }>();

/** The model's script: it makes the task's call, if there is one, and then answers. */
export function followTask({ said, messages }): ScriptedReply {
  const task = tasks.get(said.at(-1).match(/task\d+/)?.[0]);
  if (!task) return { text: 'Noted.' };
  if (task.call && messages.at(-1).role !== 'tool') return task.call;
  task.result = messages.at(-1).text;
  return { text: task.answer };
}

function newTask({ call = undefined, messageChars = 100, answerChars = 200 } = {}) {
  const name = `task${tasks.size}`;
  const end = `End${tasks.size}.`;
  const task = { call, answer: `${markdown(answerChars)}\n\n${end}`, message: `${name} ${prose(messageChars)}`, end };
  tasks.set(name, task);
  return task as typeof task & { result?: string };
}

async function turn(conversation: Conversation, task = newTask(), file = undefined) {
  conversation.say(task.message, file);
  await sees(conversation, task.end);
}

/** Sends a command, and waits for its reply. */
async function command(conversation: Conversation, text: string, reply: RegExp) {
  const before = conversation.shown().length;
  conversation.say(text);
  return soon(() => conversation.shown().slice(before).match(reply), `the reply to ${text}`);
}

async function onRepo({ open }, files: number) {
  const conversation = await open();
  await command(conversation, `/repo files${files}`, new RegExp(`(?<!/repo )files${files}\\b`));
  return conversation;
}

async function atCard(conversation: Conversation, line: string) {
  const task = newTask({ call: bash(line) });
  conversation.say(task.message);
  return { task, allow: await soon(() => conversation.allow(), 'a card') };
}

/** A turn with these sizes, in a conversation that has had one. */
const followUp =
  (sizesFor) =>
  async ({ open }, size) => {
    const conversation = await open();
    await turn(conversation);
    const task = newTask(sizesFor(size));
    return () => turn(conversation, task);
  };

function isAlive(pid: string, argument: string) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${argument}\0`;
  } catch {
    return false;
  }
}

/** `usual` is the smaller size. Those with `needsRepos` come last, because a second repo brings a picker. */
export const FEATURES = {
  first: {
    title: 'A new chat’s first answer',
    unit: 'characters each way',
    usual: 150,
    async prepare({ open }, chars) {
      const [conversation, task] = [await open(), newTask({ messageChars: chars, answerChars: chars })];
      return () => turn(conversation, task);
    },
  },
  turn: {
    title: 'A follow-up',
    unit: 'characters each way',
    usual: 150,
    prepare: followUp((chars) => ({ messageChars: chars, answerChars: chars })),
  },
  answer: {
    title: 'A long answer',
    unit: 'characters',
    usual: 3000,
    prepare: followUp((answerChars) => ({ answerChars })),
  },
  session: {
    title: 'A follow-up in a long session',
    unit: 'turns',
    usual: 50,
    samples: 1,
    repeats: 3,
    async prepare({ open, stack }, turns) {
      const conversation = await open();
      await turn(conversation);
      const [sessionId] = await command(conversation, '/status', /ses_\w{16}/);
      for (let count = 3; count < turns; count++) await stack.api.chat({ sessionId, text: prose(150) });
      await turn(conversation);
      return () => turn(conversation);
    },
  },
  attachment: {
    title: 'An answer to an attachment',
    unit: 'KB',
    usual: 1000,
    async prepare({ open }, kilobytes) {
      const conversation = await open();
      const file = { name: 'dump.bin', mediaType: 'application/octet-stream', content: randomBytes(kilobytes * 1000) };
      return () => turn(conversation, newTask(), file);
    },
  },
  output: {
    title: 'Tap to answer, with large output',
    unit: 'lines',
    usual: 20_000,
    async prepare({ open }, lines) {
      const conversation = await open();
      const { task, allow } = await atCard(conversation, `awk 'BEGIN { while (n++ < ${lines}) print n, rand() }'`);
      return async () => {
        allow();
        await sees(conversation, task.end);
        assert.ok(task.result.includes(String(lines)));
      };
    },
  },
  stop: {
    title: 'Stop to processes gone',
    unit: 'processes',
    usual: 2,
    goalMs: 200,
    async prepare({ open }, count) {
      const [conversation, sleep] = [await open(), uniqueSleep()];
      const running = (pid) => isAlive(pid, sleep.split(' ')[1]);
      (await atCard(conversation, `for n in $(seq ${count}); do ${sleep} & done; wait`)).allow();
      await soon(() => readdirSync('/proc').filter(running).length === count, 'the commands to start');
      const pids = readdirSync('/proc').filter(running);
      return async () => {
        conversation.say('/stop');
        await soon(() => !pids.some(running));
      };
    },
  },
  threads: {
    title: 'New chats at once, to the last answer',
    unit: 'chats',
    usual: 10,
    samples: 1,
    async prepare({ open }, count) {
      const conversations = await Promise.all(Array.from({ length: count }, open));
      return async () => {
        const sent = conversations.map((conversation) => {
          const task = newTask();
          conversation.say(task.message);
          return { conversation, task };
        });
        for (const { conversation, task } of sent) await sees(conversation, task.end);
      };
    },
  },
  search: {
    title: '/search',
    unit: 'turns to look through',
    usual: 20,
    samples: 1,
    repeats: 3,
    async prepare({ open, stack }, turns) {
      const [conversation, needle] = [await open(), `needle${randomBytes(4).toString('hex')}`];
      await turn(conversation);
      const [sessionId] = await command(conversation, '/status', /ses_\w{16}/);
      for (let count = 1; count < turns; count++)
        await stack.api.chat({ sessionId, text: `${prose(500)} ${count === 7 ? `${needle} found` : ''}` });
      return async () => void (await command(conversation, `/search ${needle}`, /found/));
    },
  },
  edit: {
    title: 'A new chat’s first edit, with its checkout',
    unit: 'files',
    usual: 1000,
    samples: 2,
    needsRepos: true,
    async prepare(bench, files) {
      const conversation = await onRepo(bench, files);
      const call = { calls: [{ name: 'write', input: { path: 'notes.md', content: markdown(2000) } }] };
      return () => turn(conversation, newTask({ call }));
    },
  },
  tap: {
    title: 'Tap to command start',
    unit: 'files',
    usual: 1000,
    samples: 3,
    goalMs: 80,
    needsRepos: true,
    async prepare(bench, files) {
      const conversation = await onRepo(bench, files);
      const { task, allow } = await atCard(conversation, 'date +%s%3N | tee started');
      return async () => {
        const tappedAt = Date.now();
        allow();
        await sees(conversation, task.end);
        return Number(task.result.match(/\d{13}/)[0]) - tappedAt;
      };
    },
  },
};
