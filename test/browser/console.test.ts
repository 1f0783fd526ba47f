// The built console in a real browser. Every test also fails on a breach of the content security policy, an uncaught
// error or a request for anything but the gateway.
import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { bash, gate, steps } from '../fakes/model/index.ts';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { hasProgram } from '../support/needs.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { NARROW, startBrowser } from './browser.ts';

const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

const button = (page, name) => page.getByRole('button', { name, exact: true });
const sees = (page, text) => page.getByText(text).first().waitFor();
const timesShown = (page, text) => page.getByRole('log').getByText(text, { exact: true }).count();

async function say(page, text) {
  await page.getByRole('textbox', { name: 'Message' }).fill(text);
  await button(page, 'Send').click();
}

async function choose(page, item, of = '') {
  await page.getByRole('button', { name: `Actions for ${of}` }).click();
  await page.getByRole('menuitem', { name: item }).click();
}

describe.runIf(hasProgram('chromium'))('the console', () => {
  let stack;
  let browser;
  let page;
  let telegram;
  beforeAll(async () => {
    telegram = await startFakeTelegram();
    stack = await startStack({
      chats: [telegram],
      files: { 'greet.js': 'const greeting = "hello";\nconsole.log(greeting);\n' },
    });
    browser = await startBrowser(stack);
    page = await browser.signedInPage();
  });
  afterEach(() => expect([...browser.faults.splice(0), ...stack.violations()]).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), stack?.close()]));

  /** Goes to a page as a link in the console would, since loading it afresh costs more. */
  const open = (path) => page.evaluate((to) => history.pushState(null, '', to), path);

  test('a link signs in once, and no script can read the cookie', async () => {
    await page.context().clearCookies();
    await open('/workers');
    await sees(page, 'There is no password');
    const { url } = await stack.api.json('POST', 'sign-in-links');
    await page.goto(url);
    await page.getByRole('heading', { name: 'Overview' }).waitFor();
    await sees(page, '1 of 1 online');
    expect(page.url()).toBe(`${stack.url}/`);
    expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: 'Strict' }]);

    await open(url);
    await page.getByRole('alert').filter({ hasText: 'link' }).waitFor();
    await page.getByRole('link', { name: 'I am signed in already' }).click();
  });

  test('a chat streams, asks, and runs the command only once it is allowed', async () => {
    const rest = gate();
    stack.model.on(
      'leave a mark',
      steps(
        { ...bash('echo ran >> mark'), thinking: 'A file will do.', text: ['First words', rest.opened, ', and more.'] },
        { text: 'The mark is **there**.' },
      ),
    );
    await page.getByRole('link', { name: 'New chat' }).first().click();
    await say(page, 'leave a mark');
    await sees(page, 'First words');
    rest.open();

    const card = page.getByRole('region', { name: 'Request' });
    await card.getByText('echo ran >> mark', { exact: true }).first().waitFor();
    const sessionId = page.url().split('/').at(-1);
    expect(stack.workspaceFile(sessionId, 'mark')).toBeUndefined();
    await button(card, 'Allow').click();
    await sees(page, 'The mark is there.');
    await button(page, 'Stop').waitFor({ state: 'detached' });

    expect(stack.workspaceFile(sessionId, 'mark')).toBe('ran\n');
    expect(await card.count()).toBe(0);
    for (const text of ['leave a mark', 'A file will do.', 'First words, and more.', 'Allowed', 'The mark is there.'])
      expect([text, await timesShown(page, text)]).toEqual([text, 1]);
  });

  test('a diff shows each line, and marks the words that changed', async () => {
    const edit = { path: 'greet.js', edits: [{ oldText: 'hello', newText: '<b>ahoy</b>' }] };
    const calls = (name, input) => ({ calls: [{ name, input }] });
    stack.model.on('greet', steps(calls('read', { path: 'greet.js' }), calls('edit', edit), { text: 'Changed.' }));
    const { sessionId } = await stack.api.chat({ text: 'greet' });
    await open(`/sessions/${sessionId}`);
    await button(page, 'Changes').click();
    await page.getByRole('heading', { name: 'greet.js' }).waitFor();
    expect(await page.locator('del, ins').allTextContents()).toEqual([
      'const greeting = "hello";',
      'const greeting = "<b>ahoy</b>";',
    ]);
    expect(await page.locator('del span, ins span').allTextContents()).toEqual(['hello', '<b>ahoy</b>']);

    await button(page, 'Trace').click();
    await page
      .getByRole('listitem')
      .filter({ hasText: /^editgreet\.js/ })
      .waitFor();
  });

  test('hostile Markdown stays text', async () => {
    const bait = `${stack.model.url}/bait`;
    const hostile = [
      '<script>document.title = "taken"</script>',
      `<img src="${bait}" onerror="document.title = 'taken'">`,
      '<style>body { display: none }</style>',
      `<iframe src="${bait}"></iframe>`,
      '<button>Allow</button>',
      '[tap](javascript:alert(1))',
      '[data](data:text/html,a)',
    ];
    stack.model.on('hostile', () => ({ text: [...hostile, `![picture](${bait})`].join('\n\n') }));
    const { sessionId } = await stack.api.chat({ text: '<i>hostile</i>' });
    await open(`/sessions/${sessionId}`);
    await sees(page, 'picture');

    const log = page.getByRole('log');
    for (const line of ['<i>hostile</i>', ...hostile]) expect(await log.textContent()).toContain(line);
    expect(await log.locator('script, img, style, iframe, button, i').count()).toBe(0);
    expect(await log.getByRole('link').evaluateAll((links) => links.map(({ href }) => href))).toEqual([bait]);
    expect(await page.title()).toBe('<i>hostile</i> · Patchbay');
  });

  test('a worker that is added joins with the command shown, and can be drained and revoked', async () => {
    await page.getByRole('link', { name: 'Workers' }).click();
    await button(page, 'Add a worker').click();
    await page.getByLabel('Name').fill('build-box');
    await page.getByLabel('Labels').fill('linux, gpu');
    await page.keyboard.press('Enter');
    const command = await page.getByRole('dialog').locator('pre').textContent();
    const variables = Object.fromEntries([...command.matchAll(/(\w+)=(\S+)/g)].map(([, ...pair]) => pair));
    await stack.program('worker', { ...variables, PATCHBAY_HOME: scratchFolder('worker') }).start();
    await sees(page, 'It has joined');
    await page.keyboard.press('Escape');

    const row = page.getByRole('row').filter({ hasText: 'build-box' });
    await row.getByText('Online').waitFor();
    await row.getByText('gpu').waitFor();
    await choose(page, 'Drain', 'build-box');
    await row.getByText('Draining').waitFor();
    await choose(page, 'Revoke', 'build-box');
    await button(page, 'Revoke').click();
    await row.waitFor({ state: 'detached' });
  });

  describe('further', { tags: ['slow'] }, () => {
    test('on a phone: an upload, a question, a command, a stop and signing out', async () => {
      const phone = await browser.signedInPage(NARROW);
      const question = { name: 'ask', input: { question: 'Which colour?', options: ['Red', 'Blue'] } };
      stack.model.on('paint', steps({ calls: [question] }, { text: ['Painting', gate().opened] }));
      await phone.getByRole('link', { name: 'New chat' }).first().click();
      await phone.locator('input[type=file]').setInputFiles({ name: 'wall.png', mimeType: 'image/png', buffer: PIXEL });
      await say(phone, 'paint this');
      await button(phone, 'Blue').click();
      await sees(phone, 'Painting');
      const { messages, results } = stack.model.requestsWith('paint').at(-1);
      expect([messages.flatMap(({ images = [] }) => images), results[0].text]).toEqual([
        [PIXEL],
        expect.stringContaining('Blue'),
      ]);
      await until(() => phone.getByAltText('wall.png').evaluate((image) => image.naturalWidth === 1));

      await button(phone, 'Stop').click();
      await phone.locator('header').getByText('Stopped').waitFor();
      await say(phone, '/status');
      await sees(phone, 'Mode: ');
      await say(phone, '/new');
      await phone.getByRole('heading', { name: 'Untitled session' }).waitFor();

      await phone.getByRole('link', { name: 'All sessions' }).click();
      await button(phone, 'More').click();
      await button(phone, 'Sign out').click();
      await button(phone.getByRole('dialog', { name: 'Sign out?' }), 'Sign out').click();
      await sees(phone, 'There is no password');
      await phone.context().close();
    });

    test('a member signs in from a DM, watches their own turn there, and is shown nothing of an admin’s', async () => {
      const chat = stack.open(telegram);
      const rest = gate();
      stack.model.on('from my phone', () => ({ text: ['Half of it', rest.opened, ', and the rest.'] }));
      chat.say('/console');
      const link = await until(
        () =>
          chat
            .history()
            .join(' ')
            .match(/http\S+\/sign-in#\w+/)?.[0],
      );
      const member = await browser.newPage();
      await member.goto(link);
      await sees(member, 'No sessions yet');
      await sees(member, 'Member');

      chat.say('from my phone');
      await member.getByRole('link', { name: 'from my phone' }).click();
      await sees(member, 'Half of it');
      rest.open();
      await button(member, 'Stop').waitFor({ state: 'detached' });
      await sees(member, 'Half of it, and the rest.');
      expect(await timesShown(member, 'Half of it, and the rest.')).toBe(1);

      await member.getByRole('link', { name: 'Workers' }).click();
      await sees(member, 'Online');
      expect(await member.getByRole('main').getByRole('button').count()).toBe(0);
      await member.context().close();
    });

    test('a long session opens at its end, and the reader’s place holds as it unfolds or loads more', async () => {
      const reads = (step) => ({
        calls: Array.from({ length: 40 }, (_, index) => ({
          name: 'glob',
          input: { pattern: `part-${step}-${index}` },
        })),
      });
      stack.model.on('long one', steps(...[1, 2, 3, 4, 5, 6].map(reads), { text: 'That was all.' }));
      await open(`/sessions/${(await stack.api.chat({ text: 'long one' })).sessionId}`);
      const topOf = async (locator) => Math.round((await locator.boundingBox()).y);
      await until(async () => (await topOf(page.getByText('That was all.'))) < page.viewportSize().height);
      expect(await timesShown(page, 'long one')).toBe(0);

      async function holdsPlace(text, control, shown) {
        const row = page.getByText(text, { exact: true });
        const top = await topOf(row);
        await control.click();
        await shown.waitFor({ state: 'attached' });
        await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
        expect(await topOf(row)).toBe(top);
      }
      await holdsPlace('part-6-39', page.getByText('part-6-39'), page.locator('details[open] pre').first());
      await button(page, 'Show earlier').scrollIntoViewIfNeeded();
      await holdsPlace('part-6-0', button(page, 'Show earlier'), page.getByRole('log').getByText('long one'));
    });

    test('a request from elsewhere appears without a reload, and can be denied', async () => {
      await open('/approvals');
      await sees(page, 'Nothing is waiting for you');
      stack.model.on('tidy', steps(bash('rm greet.js'), { text: 'Left alone.' }));
      const { sessionId } = await stack.api.chat({ text: 'tidy' });
      await button(page, 'Deny').click();
      await sees(page, 'Nothing is waiting for you');
      await open(`/sessions/${sessionId}`);
      await sees(page, 'Left alone.');
      expect(stack.workspaceFile(sessionId, 'greet.js')).toBeDefined();
    });

    test('a session is found, renamed, pinned, exported, shared, forked, archived and deleted', async () => {
      const { sessionId } = await stack.api.chat({ text: 'count the zebras' });
      const read = () => stack.api.json('GET', `sessions/${sessionId}`);
      await open('/sessions');
      await page.getByRole('searchbox').fill('zebras');
      await page.locator('mark').getByText('zebras').waitFor();
      expect(await page.getByRole('main').getByRole('listitem').count()).toBe(1);
      await page.getByRole('link', { name: 'count the zebras' }).click();
      await choose(page, 'Rename');
      await page.getByLabel('Title').fill('Census');
      await button(page, 'Save').click();
      await page.getByRole('heading', { name: 'Census' }).waitFor();
      await choose(page, 'Pin');
      await page.getByLabel('Pinned').waitFor();
      const [download] = await Promise.all([page.waitForEvent('download'), choose(page, 'Export as Markdown')]);
      expect(readFileSync(await download.path(), 'utf8')).toContain('Echo: count the zebras');

      await choose(page, 'Share');
      await button(page, 'Create link').click();
      const visitor = await browser.newPage();
      await visitor.goto(await page.getByRole('dialog').locator('pre').textContent());
      await sees(visitor, 'Echo: count the zebras');
      expect(await visitor.getByRole('textbox').count()).toBe(0);
      await button(page, 'Revoke').click();
      await button(page, 'Create link').waitFor();
      await visitor.reload();
      await sees(visitor, 'This link does not work');
      await button(page, 'Close').click();

      await choose(page, 'Archive');
      await until(async () => (await read()).archived);
      await choose(page, 'Fork');
      await page.waitForURL((url) => !url.pathname.includes(sessionId));
      const forkId = page.url().split('/').at(-1);
      await sees(page, 'Echo: count the zebras');
      await choose(page, 'Delete');
      await button(page, 'Delete').click();
      await page.waitForURL('/sessions');
      expect((await stack.api.request('GET', `sessions/${forkId}`)).status).toBe(404);
      expect(await read()).toMatchObject({ title: 'Census', pinned: true });
    });

    test('it finds the gateway again after a restart, and a draft outlives a failed send', async () => {
      const { sessionId } = await stack.api.chat({ text: 'before' });
      await open(`/sessions/${sessionId}`);
      await sees(page, 'Echo: before');
      await stack.gateway.kill();
      await sees(page, 'The gateway is out of reach');
      await say(page, 'after');
      await sees(page, 'The gateway cannot be reached');
      await stack.gateway.start();
      await page.getByText('The gateway is out of reach').waitFor({ state: 'detached' });
      await button(page, 'Send').click();
      await sees(page, 'Echo: after');
    });

    test('every page opens, and none is wider than a phone', async () => {
      const paths = await page
        .getByRole('navigation', { name: 'Main' })
        .getByRole('link')
        .evaluateAll((links) => links.map(({ pathname }) => pathname));
      await page.setViewportSize(NARROW.viewport);
      for (const path of paths) {
        await open(path);
        await page.locator(`aside [aria-current][href="${path}"]`).waitFor({ state: 'attached' });
        await page.locator('h1').waitFor();
        await page.getByRole('progressbar').first().waitFor({ state: 'detached' });
        const overflow = await page.locator('main').evaluate((main) => main.scrollWidth - main.clientWidth);
        expect([path, overflow, await page.getByRole('alert').allTextContents()]).toEqual([path, 0, []]);
      }
    });
  });
});
