// Each way that people reach Patchbay, behind one small face.
import { spawn } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import type { FakeFile } from '../../fakes/chat.ts';
import { startFakeSlack } from '../../fakes/slack/index.ts';
import { startFakeTelegram } from '../../fakes/telegram/index.ts';
import { ADMIN_TOKEN } from '../../support/api.ts';
import { BUILT_BIN } from '../../support/program.ts';

export interface Conversation {
  say(text: string, file?: FakeFile): void;
  /** All that it has shown. */
  shown(): string;
  /** What presses Allow, once there is such a button. */
  allow(): (() => void) | undefined;
  close?(): void;
}

/** Looks every millisecond, so that the wait adds little to a figure. */
export async function soon<T>(look: () => T, what = String(look)): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await setTimeout(1)) {
    const seen = look();
    if (seen) return seen;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export const sees = (conversation: Conversation, words: string) =>
  soon(() => conversation.shown().includes(words), words);

function inChat(stack, chat): Conversation {
  const thread = stack.open(chat);
  return {
    say: (text, file) => thread.say(text, { files: file && [file] }),
    shown: () => thread.messages().reduce((all, { text }) => all + text, ''),
    allow() {
      const card = thread.messages().findLast(({ buttons }) => buttons.some(({ label }) => label === 'Allow'));
      return card && (() => thread.click(card, 'Allow'));
    },
  };
}

function byApi({ api, url }): Conversation {
  let [shown, last] = ['', undefined];
  const session = api.json('POST', 'sessions', {});
  const take = (result) => {
    shown += [...result.answers, ...result.notices, ...result.errors].join();
    last = result;
  };
  async function upload(id: string, { name, mediaType, content }: FakeFile) {
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': mediaType };
    const path = `${url}/api/v1/sessions/${id}/files?name=${name}`;
    return [await (await fetch(path, { method: 'POST', headers, body: content })).json()];
  }
  return {
    async say(text, file) {
      const { id } = await session;
      take(await api.chat({ sessionId: id, text, files: file && (await upload(id, file)) }));
    },
    shown: () => shown,
    allow: () => last?.approval && (() => api.press(last, 'Allow').then(take)),
  };
}

/** `script` gives it a terminal. */
async function inTerminal({ env }): Promise<Conversation> {
  const command = `stty cols 120; exec '${process.execPath}' '${BUILT_BIN}' chat`;
  const terminal = spawn('script', ['-qfc', command, '/dev/null'], { env: { ...env, PATH: process.env.PATH } });
  let shown = '';
  terminal.stdout.on('data', (data) => (shown += data));
  await soon(() => shown.includes('›'), 'a prompt');
  const type = (text: string) => void terminal.stdin.write(`${text}\r`);
  return {
    say: type,
    shown: () => shown,
    allow: () => (shown.includes('[1] Allow') ? () => type('1') : undefined),
    close: () => terminal.kill(),
  };
}

/** `restMs` lets a chat's rate limit recover after the set-up, which would be timed otherwise. */
export const INTERFACES = {
  'Slack socket': { fake: () => startFakeSlack({ mode: 'socket' }), open: inChat, restMs: 1000 },
  'Slack HTTP': { fake: () => startFakeSlack({ mode: 'http' }), open: inChat, restMs: 1000 },
  Telegram: { fake: () => startFakeTelegram({}), open: inChat, restMs: 3000 },
  API: { open: byApi, restMs: 200 },
  Terminal: { open: inTerminal, restMs: 200, lacks: ['attachment', 'threads'] },
};
