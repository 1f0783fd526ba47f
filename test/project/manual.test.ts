// Holds the manual to the product: its links, settings, commands and configuration examples.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { Config, configFrom, SETTINGS } from '../../cli/config.ts';
import { COMMANDS } from '../../gateway/commands/index.ts';
import { checkoutFiles, ROOT } from './checkout.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const PAGES = checkoutFiles().filter((path) => /^(docs\/)?[^/]+\.md$/.test(path));
const MANUAL = PAGES.map(read).join('\n');

const TOKENS = new Map(
  PAGES.map((page) => {
    const tokens = [];
    marked.walkTokens(marked.lexer(read(page)), (token) => void tokens.push(token));
    return [page, tokens];
  }),
);
const tokensIn = (page, type) => TOKENS.get(page).filter((token) => type.test(token.type));

/** As GitHub makes them. */
const anchorsOf = (page) =>
  tokensIn(page, /^heading$/).map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page) =>
  tokensIn(page, /^(link|image)$/)
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => {
      const [path, anchor] = href.split('#');
      return { page, target: path ? join(dirname(page), path) : page, anchor };
    });

test('every link leads to a file and a heading, and the README to every page', () => {
  const isBroken = ({ target, anchor }) =>
    !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  expect(PAGES.flatMap(linksOf).filter(isBroken)).toEqual([]);
  const listed = ['README.md', ...linksOf('README.md').map(({ target }) => target)];
  expect(PAGES.filter((page) => !listed.includes(page))).toEqual([]);
});

test('every setting has one row, with its default', () => {
  const defaults = Config.parse({});
  const faults = SETTINGS.flatMap(({ env, path }) => {
    const start = `|${env ? ` \`${env}\`` : ''} | \`${path.join('.')}\` |`;
    const rows = MANUAL.split('\n').filter((line) => line.startsWith(start));
    if (rows.length !== 1) return `${start} has ${rows.length} rows`;
    const usual = path.reduce((group, key) => group[key], defaults);
    const stated = rows[0].split('|')[3].trim().replaceAll('`', '');
    return usual === undefined || typeof usual === 'object' || stated === String(usual) ? [] : `${start} is ${usual}`;
  });
  expect(faults).toEqual([]);
});

test('the chat page names every command', () => {
  const page = read('docs/chat.md');
  expect(COMMANDS.map(({ name }) => name).filter((name) => !new RegExp(`\`/${name}\\b`).test(page))).toEqual([]);
});

test.each(['configuration', 'extensions', 'external-agents', 'mcp', 'models'])(
  'Patchbay starts with each config.yaml in %s.md',
  async (page) => {
    const examples = tokensIn(`docs/${page}.md`, /^code$/).filter(({ lang }) => lang === 'yaml');
    expect(examples).not.toEqual([]);
    for (const { text } of examples) {
      const { config } = await configFrom({ '.env': '', 'config.yaml': text.replaceAll('…', 'x') }, '/home', {});
      expect(config).not.toEqual(Config.parse({}));
    }
  },
);
