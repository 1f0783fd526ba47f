// The story again, with kill -9 at moments that nobody chose: within milliseconds of anything that the fakes see.
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startStack } from '../support/stack.ts';
import { STORY, STORY_FILES, storyScript } from '../support/story.ts';
import { rests, showing } from '../support/talk.ts';
import { until } from '../support/until.ts';

const SEED = Number(process.env.SEED ?? 1);
const THREADS = 8;
const KILLS = 5;
const SLOW = { tags: ['slow'], timeout: 300_000 };

test(`every thread gets one answer, and its command runs once (SEED=${SEED})`, SLOW, async () => {
  const slack = await startFakeSlack({ mode: 'socket' });
  const stack = await startStack({ chats: [slack], files: STORY_FILES, split: true });
  stack.model.on(STORY.request, storyScript());
  const threads = Array.from({ length: THREADS }, () => stack.open(slack));
  const tapped = new Set();
  const tapper = setInterval(() => {
    for (const thread of threads) {
      for (const card of thread
        .messages()
        .filter(({ id, buttons }) => buttons[0]?.label === 'Allow' && !tapped.has(id))) {
        tapped.add(card.id);
        thread.click(card, 'Allow');
      }
    }
  }, 5);

  try {
    const plan = fc.record({ victims: fc.subarray(['gateway', 'worker'], { minLength: 1 }), afterMs: fc.nat(150) });
    const unsaid = [...threads];
    for (const { victims, afterMs } of fc.sample(plan, { seed: SEED, numRuns: KILLS, unbiased: true })) {
      const seen = stack.model.requests.length;
      unsaid.pop().say(STORY.request);
      if (unsaid.length > KILLS - 1) for (const thread of unsaid.splice(KILLS - 1)) thread.say(STORY.request);
      await until(() => stack.model.requests.length > seen);
      await setTimeout(afterMs);
      await Promise.all(victims.map((victim) => stack[victim].kill()));
      await Promise.all(victims.map((victim) => stack[victim].start()));
    }

    for (const thread of threads) {
      await until(
        () => showing(thread, STORY.answer).length,
        () => JSON.stringify(thread.messages()),
      );
      const { sessionId } = await rests(thread);
      expect(showing(thread, STORY.answer.slice(0, 20))).toHaveLength(1);
      expect(stack.workspaceFile(sessionId, 'date.js')).toBe(STORY.fixedFile);
      expect(stack.workspaceFile(sessionId, 'runs.log')).toBe('ran\n');
    }
    expect(stack.violations()).toEqual([]);
  } finally {
    clearInterval(tapper);
    await stack.close();
  }
});
