import { afterAll, describe, expect, test } from 'vitest';
import { gate, steps } from '../fakes/model/index.ts';
import { serveOnLoopback } from '../support/loopback.ts';
import { begin, sharedStack } from '../support/surfaces.ts';
import { sees, seesCard, showing } from '../support/talk.ts';
import { until } from '../support/until.ts';

const received = [];
const [listed, unlisted] = await Promise.all(
  ['listed', 'unlisted'].map((server) =>
    serveOnLoopback(({ method, headers }, body, response) => {
      received.push({ server, method, type: headers['content-type'], body: String(body) });
      response.end('pong');
    }),
  ),
);
afterAll(() => Promise.all([listed.close(), unlisted.close()]));
const stack = sharedStack({ env: { PATCHBAY_FETCH_PRIVATE_HOSTS: `127.0.0.1:${listed.port}` } });

async function schedule(request, thread = stack.open(stack.telegram)) {
  thread.say(`/schedule ${request}`);
  const card = await seesCard(thread, 'It runs as', 'Run now');
  return Object.assign(thread, { card, job: card.text.match(/Job (\d+)/)[1] });
}
const runsOf = async ({ job }) => (await stack.api.json('GET', `schedules/${job}/runs`)).items;
const ends = async (thread) => until(async () => (await runsOf(thread)).every(({ outcome }) => outcome !== 'active'));
const jobsOf = async ({ person }) =>
  (await stack.api.json('GET', 'schedules')).items.filter(({ owner }) => owner.id === person.id);
const scheduling = (input) =>
  steps({ calls: [{ name: 'schedule', input }] }, ({ results }) => ({ text: `Result: ${results[0].text}` }));

describe.concurrent('schedules', () => {
  test('the zone is asked for once, and a long result arrives whole', async () => {
    const lines = Array.from({ length: 200 }, (_, index) => `line${index} ${'😀'.repeat(25)}`);
    stack.model.on('write the digest', () => ({ text: `\`\`\`\n${lines.join('\n')}\n\`\`\`\n\nThat is all.` }));
    const thread = stack.open(stack.telegram);
    thread.say('/schedule every weekday at 9 write the digest');
    const question = await sees(thread, 'Which time zone');
    thread.say('/timezone tokyo');
    await sees(thread, 'Asia/Tokyo');
    thread.click(question, 'Schedule it');
    const card = await seesCard(thread, 'every weekday at 09:00', 'Run now');
    expect(card.text).toMatch(/Next: .*09:00.*09:00.*09:00, Asia\/Tokyo time/);

    thread.click(card, 'Run now');
    await sees(thread, 'That is all.');
    const parts = showing(thread, '😀');
    expect(parts.length).toBeGreaterThan(2);
    expect(parts.flatMap(({ codeBlocks }) => codeBlocks).join('\n')).toBe(lines.join('\n'));
    thread.click(card, 'Log');
    await sees(thread, 'done (run now)');
    thread.say('/schedule');
    await seesCard(thread, '1 job', card.text.match(/Job \d+/)[0]);
    thread.click(card, 'Delete');
    await sees(thread, 'I deleted');
    expect(await jobsOf(thread)).toEqual([]);
  });

  test('a command job asks, and after Always allow, later runs do not', async () => {
    const thread = await schedule('every 2 hours /run touch made');
    thread.click(thread.card, 'Run now');
    thread.click(await seesCard(thread, 'touch made'), 'Always allow');
    await ends(thread);
    thread.click(thread.card, 'Run now');
    await until(async () => (await runsOf(thread)).length === 2);
    await ends(thread);
    expect((await runsOf(thread)).map(({ sessionId }) => stack.workspaceFile(sessionId, 'made'))).toEqual(['', '']);
    expect(stack.model.requestsWith('touch made')).toEqual([]);
  });

  test('an HTTP job asks, and reaches a private address only if the worker lists it', async () => {
    for (const [{ url }, result, outcome] of [
      [listed, 'pong', 'done'],
      [unlisted, 'is a private address', 'failed'],
    ]) {
      const thread = await schedule(`hourly /http post ${url}/ping {“a”: 1}`);
      thread.click(thread.card, 'Run now');
      const card = await seesCard(thread, 'Send this request?');
      expect(card.codeBlocks).toEqual([`POST ${url}/ping\n\n{"a": 1}`]);
      thread.click(card, 'Allow');
      await sees(thread, result);
      expect(await runsOf(thread)).toMatchObject([{ outcome }]);
    }
    expect(received).toEqual([{ server: 'listed', method: 'POST', type: 'application/json', body: '{"a": 1}' }]);
  });

  test.each(['Allow', 'Deny'])('the tool waits for a person: %s', async (label) => {
    const thread = begin(stack, 'slack', scheduling({ when: 'in 2 hours', task: 'water the plants' }));
    const card = await seesCard(thread, 'Schedule this job?');
    expect(card.text).toContain('Next:');
    expect(card.buttons.map((button) => button.label)).toEqual(['Allow', 'Deny']);
    expect(await jobsOf(thread)).toEqual([]);
    thread.click(card, label);
    await sees(thread, 'Result:');
    expect(await jobsOf(thread)).toMatchObject(label === 'Allow' ? [{ task: 'water the plants' }] : []);
  });

  test.each([
    ['dontAsk', 'hourly', 'nobody is asked'],
    ['plan', 'hourly', 'you only read'],
    ['auto', 'daily 9', 'Which time zone'],
  ])('in %s mode, the tool makes no job for “%s”', async (mode, when, why) => {
    const thread = stack.open(stack.telegram);
    thread.say(`/mode ${mode}`);
    begin(stack, 'telegram', scheduling({ when, task: 'never' }), thread);
    expect((await sees(thread, 'Result:')).text).toContain(why);
    expect(await jobsOf(thread)).toEqual([]);
  });

  test('each result lands in its own thread, whichever run ends first', async () => {
    const { opened, open } = gate();
    stack.model.on('the slow job', () => ({ text: [opened, 'Slow result.'] }));
    stack.model.on('the quick job', () => ({ text: 'Quick result.' }));
    const start = async (task) => {
      const { id } = await stack.api.json('POST', 'schedules', { when: 'hourly', task });
      const { sessionId } = await stack.api.json('POST', `schedules/${id}/runs`);
      const follow = () => stack.api.request('GET', `chat/${sessionId}`, undefined, { 'last-event-id': '0' });
      return async () => (await stack.api.eventsOf(await follow())).answers;
    };
    const [slow, quick] = [await start('the slow job'), await start('the quick job')];
    expect(await quick()).toEqual(['Quick result.']);
    open();
    expect(await slow()).toEqual(['Slow result.']);
  });

  test('in a forum, each run gets a topic, and a reply there follows up', async () => {
    const { opened, open } = gate();
    stack.model.on('survey A', steps({ text: [opened, 'Found A.'] }, { text: 'More on A.' }));
    stack.model.on('survey B', () => ({ text: 'Found B.' }));
    const forum = stack.telegram.group(stack.open(stack.telegram).person, { mentions: true });
    for (const task of ['survey A', 'survey B']) {
      const topic = await schedule(`hourly ${task}`, forum.topic());
      topic.click(topic.card, 'Run now');
    }
    const topicWith = (words) => until(() => forum.topics().find((topic) => showing(topic, words).length > 0));
    const b = await topicWith('Found B.');
    open();
    const a = await topicWith('Found A.');
    a.say('go on');
    await sees(a, 'More on A.');
    expect([a, b].map((topic) => topic.messages().map(({ text }) => text))).toEqual([
      ['Found A.', 'More on A.'],
      ['Found B.'],
    ]);
  });
});
