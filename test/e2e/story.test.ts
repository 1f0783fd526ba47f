// The main job on both platforms at once and on both databases, with kill -9 at every step.
import { describe, expect, test } from 'vitest';
import { gate } from '../fakes/model/index.ts';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { createPostgresDatabase, hasPostgres } from '../support/postgres.ts';
import { git } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { STORY, STORY_FILES, storyScript } from '../support/story.ts';
import { rests, sees, seesCard, showing, statusOf } from '../support/talk.ts';
import { until } from '../support/until.ts';

const RUNS = [
  { victim: 'gateway', slack: 'http', model: 'anthropic/claude-sonnet-5-6' },
  { victim: 'worker', slack: 'socket', model: 'openai/gpt-6-luna' },
  { victim: 'both', slack: 'socket', model: 'anthropic/claude-sonnet-5-6' },
];

/** As `npm start` runs it. The other pairs are slow tests. */
const QUICK = 'both embedded';

describe.concurrent.each(['embedded', 'postgres'])('the story, on the %s database', (database) => {
  for (const { victim, slack, model } of RUNS) {
    const skip = database === 'postgres' && !hasPostgres;
    const tags = `${victim} ${database}` === QUICK ? [] : ['slow'];
    test(`ends the same when each step kills: ${victim}`, { skip, tags, timeout: 240_000 }, async () => {
      const chats = [await startFakeSlack({ mode: slack }), await startFakeTelegram({})];
      const env = {
        PATCHBAY_MODEL: model,
        PATCHBAY_DATABASE_URL: database === 'postgres' ? await createPostgresDatabase() : undefined,
      };
      const stack = await startStack({ chats, files: STORY_FILES, env, split: victim !== 'both' });
      try {
        await tell(stack, chats, victim);
        expect(stack.violations()).toEqual([]);
      } finally {
        await stack.close();
      }
    });
  }
});

async function tell(stack, chats, victim) {
  const threads = chats.map((chat) => stack.open(chat));
  const each = (act) => Promise.all(threads.map(act));
  const target = victim === 'worker' ? stack.worker : stack.gateway;
  const crash = async (whileDown = () => {}) => {
    await target.kill();
    whileDown();
    await target.start();
  };

  const gates = { read: gate(), edit: gate(), test: gate(), answer: gate(), followUp: gate() };
  const reached = [];
  for (const { platform } of chats) {
    stack.model.on(
      `(${platform})`,
      storyScript((step) => {
        reached.push(`${platform} ${step}`);
        return gates[step].opened;
      }),
    );
  }
  const crashDuring = async (step) => {
    await until(
      () => chats.every(({ platform }) => reached.includes(`${platform} ${step}`)),
      () => `${step}\n${stack.output()}`,
    );
    await crash(gates[step].open);
  };

  const arrivals = threads.map((thread, index) => thread.say(`${STORY.request} (${chats[index].platform})`));
  await until(() => arrivals.every(({ acknowledged }) => acknowledged));
  await crash();
  await crashDuring('read');
  await crashDuring('edit');
  await crashDuring('test');

  const cards = await each((thread) => seesCard(thread));
  const sessionIds = (await each(statusOf)).map(({ sessionId }) => sessionId);
  for (const [index, card] of cards.entries()) {
    expect(card.codeBlocks).toEqual([STORY.command]);
    expect(card.buttons.map(({ label }) => label)).toEqual(['Allow', 'Always allow', 'Deny']);
    expect(stack.workspaceFile(sessionIds[index], 'runs.log')).toBeUndefined();
  }
  await crash(() => threads.forEach((thread, index) => void thread.click(cards[index], 'Allow')));

  await each((thread) => until(() => thread.history().some((text) => text.includes(STORY.answer.slice(0, 25)))));
  await crashDuring('answer');
  await each((thread) => sees(thread, STORY.answer));
  await each(rests);

  await crash(() => threads.forEach((thread) => void thread.say(STORY.followUp)));
  await crashDuring('followUp');
  await each((thread) => sees(thread, STORY.followUpAnswer));

  for (const [index, thread] of threads.entries()) {
    expect((await rests(thread)).sessionId).toBe(sessionIds[index]);
    const story = thread.messages().filter(({ text }) => !text.includes('Mode: ') && !text.startsWith('Waiting for'));
    expect(story.map(({ text }) => text)).toEqual([
      expect.stringContaining(`Allowed by ${thread.person.name}`),
      STORY.answer,
      STORY.followUpAnswer,
    ]);
    expect(showing(thread, STORY.command)[0].buttons).toEqual([]);
    expect(stack.workspaceFile(sessionIds[index], 'date.js')).toBe(STORY.fixedFile);
    expect(stack.workspaceFile(sessionIds[index], 'runs.log')).toBe('ran\n');

    const last = stack.model.requestsWith(`(${chats[index].platform})`).at(-1);
    expect(last.said).toEqual([`${STORY.request} (${chats[index].platform})`, STORY.followUp]);
    expect(last.results.map(({ name }) => name)).toEqual(['read', 'edit', 'bash']);
    expect(last.system).toContain('Run ./test.sh to test.');
  }
  expect(git(stack.repo, 'status', '--porcelain', '--branch')).toBe('## main');
  // A gateway's restart does not interrupt a running turn.
  if (victim === 'gateway') expect(reached.filter((step) => !step.endsWith('read'))).toHaveLength(8);
}
