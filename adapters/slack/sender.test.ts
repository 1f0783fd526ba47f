import { describe, expect, test } from 'vitest';
import { listeningAdapter, threadOn } from '../../test/fakes/slack/adapter.ts';
import { until } from '../../test/support/until.ts';

const CARD = { kind: 'card', markdown: 'Run it?', buttons: [{ label: 'Allow', action: 'allow:ask_1' }] };
const answer = (markdown) => ({ kind: 'answer', markdown });

async function setUp(options = {}, context = undefined) {
  const world = await listeningAdapter(options, context);
  return { ...world, chat: threadOn(world) };
}

function replyTo(chat) {
  const reply = chat.say('and?');
  return until(() => reply.acknowledged);
}

const failing = (call, kind) => expect(call).rejects.toMatchObject({ failure: { kind } });

describe.concurrent('a call that hangs', () => {
  test('a split reply resumes at the part that failed, and none shows twice', async (context) => {
    const { adapter, chat } = await setUp({ timing: { callMs: 2000 } }, context);
    const paragraphs = ['a', 'b', 'c', 'd'].map((letter) => letter.repeat(3000));
    const message = answer(paragraphs.join('\n\n'));
    expect(adapter.render(message)).toHaveLength(4);
    const faults = [
      ['unanswered', 'unclear'],
      ['hung', 'unclear'],
      ['limited', 'limited'],
      ['unavailable', 'unavailable'],
    ];
    for (const [index, [kind, failure]] of faults.entries()) {
      chat.fail({ kind, times: 1 });
      await failing(chat.send(message, { index }), failure);
      chat.restart();
      expect(await chat.send(message, { index, unsure: true })).toBe(chat.messages()[index].id);
    }
    expect(chat.history()).toEqual(paragraphs);
  });

  test.for([true, false])(
    'an update that lands late cannot overwrite the final, with streams %s',
    async (streams, context) => {
      const { slack, chat } = await setUp({ timing: { hastyCallMs: 1500 } }, context);
      slack.features.streams = streams;
      await chat.preview('One');
      const late = streams ? 'chat.appendStream' : 'chat.update';
      const release = slack.holdMethod(late);
      await failing(chat.preview('One two'), 'unclear');
      await chat.send(answer('Done'), { preview: chat.slot });
      release();
      await until(() => chat.calls().some(({ method }) => method === late));
      expect(chat.texts()).toEqual(['Done']);
    },
  );
});

describe('a send that may have arrived', () => {
  test('it is found however long the thread is, and not sent while Slack cannot be asked', async () => {
    const { slack, chat } = await setUp();
    for (let count = 0; count < 40; count++) chat.write('chatter');
    const ts = await chat.send(answer('once'));
    slack.failMethod('conversations.replies', { kind: 'limited', times: 1 });
    await failing(chat.send(answer('once'), { unsure: true }), 'limited');
    expect(await chat.send(answer('once'), { unsure: true })).toBe(ts);
    expect(chat.texts()).toEqual(['once']);
  });

  test.each([
    ['token_revoked', 'unavailable'],
    ['ratelimited', 'limited'],
    ['fatal_error', 'unclear'],
    ['<html>a proxy’s page</html>', 'unclear'],
    ['channel_not_found', 'refused'],
  ])('%s counts as %s', async (error, kind) => {
    const { slack, chat } = await setUp();
    slack.failMethod('chat.postMessage', { kind: 'refused', error });
    await failing(chat.send(answer('hi')), kind);
  });
});

test('blocks that Slack refuses go again without their styles', async () => {
  const { slack, chat } = await setUp();
  slack.failMethod('chat.postMessage', { kind: 'refused', error: 'invalid_blocks', times: 1 });
  await chat.send({ ...CARD, markdown: '[Run](https://example.com)\n```sh\nls\n```' });
  expect(chat.messages()).toMatchObject([{ links: [], codeBlocks: ['ls'], buttons: [{ label: 'Allow' }] }]);
});

describe.each([true, false])('a final and its preview, with streams %s', (streams) => {
  async function setUp() {
    const world = await listeningAdapter();
    world.slack.features.streams = streams;
    return { ...world, chat: threadOn(world) };
  }

  test('a plain answer takes the preview’s place, once, even if the response is lost', async () => {
    const { chat } = await setUp();
    await chat.preview('Fix');
    const [{ id }] = chat.messages();
    chat.fail({ kind: 'unanswered', containing: 'Fixed', times: 1 });
    await failing(chat.send(answer('Fixed'), { preview: chat.slot }), 'unclear');
    expect(await chat.send(answer('Fixed'), { preview: chat.slot, unsure: true })).toBe(id);
    expect(chat.messages()).toMatchObject([{ id, text: 'Fixed' }]);
  });

  test.each([
    ['a card', CARD, () => {}],
    ['an answer that must notify', { ...answer('Done'), notify: true }, () => {}],
    ['an answer with a link', answer('[PR](https://example.com/1)'), () => {}],
    ['an answer too long for an update', answer('語'.repeat(2000)), () => {}],
    ['an answer after a reply', answer('Done'), replyTo],
    ['an answer whose preview someone deleted', answer('Done'), (chat) => chat.remove(chat.messages()[0])],
    ['an answer after a restart', answer('Done'), (chat) => chat.restart()],
  ])('%s is a new message, and the preview goes', async (_, message, meanwhile) => {
    const { adapter, chat } = await setUp();
    await chat.preview('Working');
    await meanwhile(chat);
    const id = await chat.send(message, { preview: chat.slot });
    const { text } = adapter.render(message)[0].body;
    expect(chat.messages()).toMatchObject([{ id, text, fallback: text, edited: false }]);
  });

  describe.each(['the final', 'another preview'])('when %s comes next', (next) => {
    async function expectNoStray(chat) {
      expect(chat.messages()).toHaveLength(1);
      if (next === 'another preview') await chat.preview('Again');
      expect(chat.messages()).toHaveLength(1);
      await chat.send(answer('Done'), { preview: chat.slot });
      expect(chat.texts()).toEqual(['Done']);
    }

    test('a crash between posting the preview and saving its ts leaves no stray', async () => {
      const { chat } = await setUp();
      const { save } = chat.slot;
      await new Promise((killed) => {
        chat.slot.save = (note) => (chat.messages().length > 0 ? new Promise(killed) : save(note));
        void chat.preview('Half');
      });
      chat.slot.save = save;
      chat.restart();
      await expectNoStray(chat);
    });

    test('nor does a preview whose response was lost', async () => {
      const { slack, chat } = await setUp();
      slack.failMethod(streams ? 'chat.startStream' : 'chat.postMessage', { kind: 'unanswered', times: 1 });
      await failing(chat.preview('Half'), 'unclear');
      await expectNoStray(chat);
    });
  });
});

describe('files', () => {
  test('an upload whose response was lost is found, and not made twice', async () => {
    const { host, chat } = await setUp();
    const message = { ...answer('The log'), file: host.addFile('build.log', 'text/plain', Buffer.from('ok')) };
    chat.fail({ kind: 'unanswered', times: 1 });
    await failing(chat.send(message), 'unclear');
    await chat.send(message, { unsure: true });
    expect(chat.messages()).toMatchObject([{ text: 'The log', file: { name: 'build.log' } }]);
  });

  test('a caption with a link or buttons follows its file, and an empty file is said to be empty', async () => {
    const { adapter, host, chat } = await setUp();
    const file = host.addFile('a.patch', 'text/x-diff', Buffer.from('+'));
    for (const message of [
      { ...CARD, markdown: '[PR](https://example.com)', file },
      { ...answer('Here'), file: host.addFile('none.txt', 'text/plain', Buffer.alloc(0)) },
    ])
      for (const index of adapter.render(message).keys()) await chat.send(message, { index });
    expect(chat.messages()).toMatchObject([
      { file: { name: 'a.patch' } },
      { links: ['https://example.com'], buttons: [{ label: 'Allow' }] },
      { text: 'none.txt is empty.' },
      { text: 'Here' },
    ]);
  });
});

test('a person’s id is the address of their DM, where a message arrives once and its buttons work', async () => {
  const { slack, host, adapter, ann } = await setUp();
  const send = (unsure) => adapter.send(ann.id.replace('slack:', ''), adapter.render(CARD)[0], { id: 'dm', unsure });
  slack.failMethod('chat.postMessage', { kind: 'unanswered', times: 1 });
  await failing(send(false), 'unclear');
  await send(true);
  const [dm, ...others] = slack.directThreads(ann);
  expect(others).toEqual([]);
  dm.click(dm.messages()[0], 'Allow');
  expect(await until(() => host.stored(ann.id)[0])).toMatchObject({ type: 'click', action: 'allow:ask_1' });
});

test('of two copies of a message, the one that is retracted goes, and an only copy stays', async () => {
  const world = await listeningAdapter();
  const chat = threadOn(world);
  const send = () => chat.send({ kind: 'answer', markdown: 'Once' });
  const [first, second] = [await send(), await send()];
  for (const ts of [second, first]) await world.adapter.retractCopy(chat.id.replace('slack:', ''), ts, 'd.0');
  expect(chat.messages().map(({ id }) => id)).toEqual([first]);
});
