// The team's pages in a real browser.
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startFakeTelegram } from '../fakes/telegram/index.ts';
import { hasProgram } from '../support/needs.ts';
import { makeRepo } from '../support/scratch.ts';
import { STRANGER, startStack } from '../support/stack.ts';
import { sees } from '../support/talk.ts';
import { startBrowser } from './browser.ts';

const HOSTILE = '<img src=x onerror=alert(1)> **bold**';

describe.runIf(hasProgram('chromium'))('the team’s pages', { tags: ['slow'] }, () => {
  let stack, telegram, browser, page;
  beforeAll(async () => {
    telegram = await startFakeTelegram({});
    stack = await startStack({ chats: [telegram], env: { PATCHBAY_MEMBERS: '' } });
    browser = await startBrowser(stack);
    page = await browser.signedInPage();
  });
  afterEach(() => expect(browser.faults.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), stack?.close()]));

  const items = async (path) => (await stack.api.json('GET', path)).items;
  const open = (path, on = page) => on.evaluate((to) => history.pushState(null, '', to), path);
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const shows = (text, on = page) => on.getByText(text).first().waitFor();
  async function choose(item, of) {
    await press(`Actions for ${of}`);
    await page.getByRole('menuitem', { name: item }).click();
  }

  /** Fills in the open dialog, and sends it. */
  async function send(fields = {}) {
    for (const [name, value] of Object.entries(fields)) {
      const field = page.locator(`dialog [name="${name}"]`);
      if (value === true) await field.check();
      else if (await field.evaluate(({ tagName }) => tagName === 'SELECT')) await field.selectOption(value);
      else await field.fill(value);
    }
    await page.locator('dialog [type=submit]').click();
  }
  const save = (fields?) => send(fields).then(() => page.locator('dialog form').waitFor({ state: 'detached' }));

  test('a repo is added, with a refusal shown in its form, then set up and bound', async () => {
    await open('/repos');
    await press('Add a repo');
    await send({ source: 'not an address' });
    await page.getByRole('alert').filter({ hasText: 'Give a git URL' }).waitFor();
    await save({ source: makeRepo({ a: 'a' }, 'second') });
    await choose('Change settings', 'second');
    await save({ trusted: true, model: 'anthropic/claude-opus-5-6', second: true });
    await shows('never whoever asked');
    await press('Bind');
    await save({ place: 'slack:C0ABC', repo: 'second' });
    expect((await items('repos'))[1]).toMatchObject({ trusted: true, model: 'anthropic/claude-opus-5-6' });
    expect(await items('bindings')).toEqual([{ place: 'slack:C0ABC', repo: 'second' }]);
  });

  test('profiles, rules, budgets, facts and jobs are changed, and their text stays text', async () => {
    await open('/settings');
    await press('Add');
    await save({ name: 'deep', effort: 'high' });
    await press('Rules');
    await press('Add');
    await save({ rule: 'Read(a&b/**)' });
    await press('Remove Read(a&b/**)');
    await save();
    await shows('No rules yet');
    await press('Budgets');
    await press('Change the cap for one request');
    await save({ usd: '2.5', tokens: '' });
    expect(await items('profiles')).toMatchObject([{ name: 'deep', effort: 'high' }]);
    expect((await items('budgets'))[0]).toMatchObject({ usd: 2.5, tokens: null });

    await open('/memory');
    await page.getByRole('option', { name: 'app' }).waitFor({ state: 'attached' });
    await press('Add a fact');
    await save({ text: HOSTILE, about: 'app' });
    await shows(HOSTILE);
    await open('/schedules');
    await press('Schedule a job');
    await save({ task: 'look', when: 'webhook' });
    await shows('shown only this once');
    await press('Done');
    await choose('Run now', 'job 1');
    await page.getByRole('dialog').getByText('Done').waitFor();
    await press('Close');
    await open('/usage');
    await shows('By model');
    await open('/audit?repo=app');
    await shows(HOSTILE);
  });

  test('a stranger is let in as a viewer, and is offered nothing that they may not do', async () => {
    const dm = telegram.open(telegram.person(STRANGER));
    dm.say('hello');
    await sees(dm, 'pairing code');
    await open('/people');
    await press('Admit');
    await save({ role: 'viewer' });
    await choose('Access by repo', `User${STRANGER}`);
    await save({ second: 'none' });
    await shows('no access to second');

    dm.say('/console');
    const theirs = await browser.newPage();
    await theirs.goto((await sees(dm, '/sign-in#')).text.match(/http\S+/)[0]);
    await theirs.locator('main#page').waitFor();
    expect(await theirs.getByRole('link', { name: /^(People|Audit)$/ }).count()).toBe(0);
    for (const [path, words, buttons] of [
      ['/repos', 'Your role', []],
      ['/schedules', 'Nothing is scheduled', []],
      ['/memory', HOSTILE, ['Add a fact']],
      ['/skills', '/review', ['Skills', 'MCP servers']],
      ['/usage', 'Nothing spent', ['7 days', '30 days', '90 days']],
      ['/settings?tab=budgets', '$2.50', ['Profiles', 'Rules', 'Budgets']],
    ]) {
      await open(path, theirs);
      await shows(words, theirs);
      const main = theirs.locator('main#page');
      expect([path, await main.getByRole('button').allInnerTexts()]).toEqual([path, buttons]);
      expect(await main.innerText()).not.toContain('second');
    }
  });
});
