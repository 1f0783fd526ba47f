import { describe, expect, test } from 'vitest';
import { bash, gate, steps } from '../fakes/model/index.ts';
import { startFakeSlack } from '../fakes/slack/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { turnBackClock } from '../support/database.ts';
import { anyProcessWith, uniqueSleep } from '../support/processes.ts';
import { makeRepo, scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { begin, PLATFORMS } from '../support/surfaces.ts';
import { rests, sees, seesCard, showing, statusOf } from '../support/talk.ts';
import { until } from '../support/until.ts';

const never = new Promise(() => {});

/** These tests kill the product, so each has its own. */
const withStack = (options, body) => async () => {
  const [slack, telegram] = await Promise.all([startFakeSlack({ mode: 'socket' }), startFakeTelegram({})]);
  const stack = { ...(await startStack({ ...options, chats: [slack, telegram] })), slack, telegram };
  try {
    await body(stack);
    expect(stack.violations()).toEqual([]);
  } finally {
    await stack.close();
  }
};

describe.concurrent('after kill -9', { tags: ['slow'] }, () => {
  test(
    'a command that had started is not run again, and both model and user hear that its outcome is unknown',
    withStack({ split: true }, async (stack) => {
      const sleep = uniqueSleep();
      const thread = begin(stack, 'telegram', steps(bash(`echo line >> log; ${sleep}`), { text: 'I will check.' }));
      thread.click(await seesCard(thread), 'Always allow');
      const { sessionId } = await statusOf(thread);
      await until(() => stack.workspaceFile(sessionId, 'log'));
      await stack.worker.kill();
      await until(() => !anyProcessWith(sleep));
      await stack.worker.start();

      await sees(thread, 'I will check.');
      expect(showing(thread, 'outcome is unknown')).toHaveLength(1);
      expect(thread.requests()[1].results[0].text).toContain('outcome is unknown');
      expect(stack.workspaceFile(sessionId, 'log')).toBe('line\n');
    }),
  );

  test(
    'a command goes on while the gateway is down, no new one starts, and a stop still finds it',
    withStack({ split: true }, async (stack) => {
      const sleep = uniqueSleep();
      const replied = gate();
      const running = begin(stack, 'slack', steps(bash(`touch began; ${sleep}`)));
      const writing = begin(
        stack,
        'telegram',
        steps(
          { calls: [{ name: 'read', input: { path: '.' } }] },
          async () => {
            await replied.opened;
            return { calls: [{ name: 'write', input: { path: 'new', content: 'x' } }] };
          },
          { text: 'Written.' },
        ),
      );
      running.click(await seesCard(running), 'Allow');
      const [runningId, writingId] = (await Promise.all([running, writing].map(statusOf))).map(
        ({ sessionId }) => sessionId,
      );
      await until(() => stack.workspaceFile(runningId, 'began') === '' && writing.requests().length === 2);

      await stack.gateway.kill();
      replied.open();
      running.say('/stop');
      await until(() => stack.worker.output.includes('ECONNREFUSED'));
      expect(anyProcessWith(sleep)).toBe(true);
      expect(stack.workspaceFile(writingId, 'new')).toBeUndefined();

      await stack.gateway.start();
      await until(() => !anyProcessWith(sleep));
      await sees(writing, 'Written.');
      expect(writing.requests()).toHaveLength(3);
    }),
  );

  test(
    'answers that could not be sent, or were being sent, arrive',
    withStack({}, async (stack) => {
      const ready = gate();
      const script = () => ({ text: [ready.opened, 'The answer.'] });
      const failing = PLATFORMS.map((platform) => begin(stack, platform, script));
      const hanging = PLATFORMS.map((platform) => begin(stack, platform, script));
      await until(() => stack.model.requests.length === 4);
      const outages = failing.map((thread) => thread.fail({ kind: 'unavailable' }));
      for (const thread of hanging) thread.fail({ kind: 'hung', containing: 'The answer.', times: 1 });
      ready.open();
      await until(() => failing.every((thread) => thread.calls().filter(({ ok }) => !ok).length >= 2));
      await Promise.all(hanging.map((thread) => sees(thread, 'The answer.')));

      await stack.gateway.kill();
      for (const end of outages) end();
      await stack.gateway.start();
      await Promise.all([...failing, ...hanging].map(rests));
      // Telegram offers no way to learn whether a send arrived, so the one in flight is sent again.
      expect([...failing, ...hanging].map((thread) => showing(thread, 'The answer.').length)).toEqual([1, 1, 1, 2]);
      expect(stack.model.requests).toHaveLength(4);
    }),
  );

  test(
    'hours later, a card still works, and work that was cut off asks before it goes on',
    withStack({}, async (stack) => {
      let crashed = false;
      const edit = { calls: [{ name: 'write', input: { path: 'README.md', content: 'by the agent' } }] };
      const script = steps(
        { calls: [{ name: 'read', input: { path: 'README.md' } }] },
        () => (crashed ? edit : never),
        { text: 'Edited.' },
      );
      const [resumed, dropped] = PLATFORMS.map((platform) => begin(stack, platform, script));
      const waiting = begin(stack, 'telegram', steps(bash('echo ran >> log'), { text: 'Ran.' }));
      const card = await seesCard(waiting);
      await until(() => resumed.requests().length === 2 && dropped.requests().length === 2);
      const [resumedId, droppedId, waitingId] = (await Promise.all([resumed, dropped, waiting].map(statusOf))).map(
        ({ sessionId }) => sessionId,
      );

      await stack.gateway.kill();
      crashed = true;
      stack.writeWorkspaceFile(droppedId, 'README.md', 'by hand');
      await turnBackClock(stack.home, 11);
      await stack.gateway.start();

      const questions = await Promise.all(
        [resumed, dropped].map((thread) => seesCard(thread, 'cut off 11 h ago', 'Continue')),
      );
      expect(stack.model.requests).toHaveLength(5);
      resumed.click(questions[0], 'Continue');
      dropped.click(questions[1], 'Stop');
      waiting.click(card, 'Allow');
      await Promise.all([sees(resumed, 'Edited.'), sees(waiting, 'Ran.'), rests(dropped)]);
      expect(stack.workspaceFile(resumedId, 'README.md')).toBe('by the agent');
      expect(stack.workspaceFile(droppedId, 'README.md')).toBe('by hand');
      expect(stack.workspaceFile(waitingId, 'log')).toBe('ran\n');
    }),
  );

  test(
    'a turn for an offline worker says what it waits for, and runs there when it is back',
    withStack({ split: true }, async (stack) => {
      const env = {
        PATCHBAY_HOME: scratchFolder('home'),
        PATCHBAY_REPOS: makeRepo({ 'AGENTS.md': 'This is B.' }, 'b'),
      };
      const second = await stack.addWorker('second', env);
      await second.kill();
      // Until the gateway notices, it would give the turn to that worker, and then wait for it by name.
      await until(async () =>
        (await stack.api.json('GET', 'workers')).items.some(({ status }) => status === 'offline'),
      );
      const answered = stack.api.request('POST', 'chat', { text: 'about b', repo: 'b' });
      let seen = '';
      for await (const chunk of (await answered).body.pipeThrough(new TextDecoderStream())) {
        seen += chunk;
        if (seen.includes('Waiting for a worker that has the repo `b`') && !second.running) await second.start();
      }
      expect(seen).toContain('Echo: about b');
      expect(stack.model.requestsWith('about b')[0].system).toContain('This is B.');
    }),
  );
});
