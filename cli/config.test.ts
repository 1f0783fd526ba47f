import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratchFolder, writeFiles } from '../test/support/scratch.ts';
import { loadConfig } from './config.ts';
import { parseEnv } from './config-files.ts';

async function load(files, env = {}) {
  const home = scratchFolder('home');
  writeFiles(home, files);
  return loadConfig(home, env).catch((error) => ({ problem: error.message.replaceAll(`${home}/`, '') }));
}

test('the environment beats .env, which beats config.yaml, and an empty value counts as none', async () => {
  const { config, secrets } = await load(
    {
      'config.yaml': 'port: 1\ncapacity: 1\nmode: MANUAL\nhost:\nopenai:\n  apiKey: from-yaml',
      '.env': 'PATCHBAY_PORT=2\nPATCHBAY_CAPACITY=2\nPATCHBAY_MODE=\nANTHROPIC_API_KEY=from-file',
    },
    { PATCHBAY_PORT: '3', PATCHBAY_CAPACITY: ' ' },
  );
  expect(config).toMatchObject({ port: 3, capacity: 2, mode: 'manual', host: '127.0.0.1' });
  expect(secrets).toEqual(['from-yaml', 'from-file']);
});

test.each([
  ['.env', '\ufeff# Keys\r\n\r\nexport OPENAI_API_KEY = ab#c \r\n'],
  ['.env', 'openai_api_key="ab#c" # the team’s'],
  ['.env', "OPENAI_API_KEY='ab#c'"],
  ['.env', 'OPENAI_API_KEY=“ab#c”'],
  ['.env', 'OPENAI_API_KEY=old\rOPENAI_API_KEY=\u00a0ab#c\t# new'],
  ['.env', 'OPENAI_API_KEY: ab#c'],
  ['config.yaml', '\ufeffOpenAI:\r\n  api_key: ab#c # ours\r\n'],
  ['config.yaml', 'openai:\r  apiKey: “ab#c”\r'],
  ['config.yaml', 'OPENAI_API_KEY:\u00a0ab#c'],
  ['config.yaml', 'openai.apiKey: "ab#c "'],
])('%s holding %j gives the same key', async (name, text) => {
  expect(await load({ [name]: text })).toMatchObject({ config: { openai: { apiKey: 'ab#c' } }, secrets: ['ab#c'] });
});

test.each([
  ['.env', 'PATCHBAY_PORT=0x50', /^PATCHBAY_PORT in .env: expected a whole number from 0 to 65535.$/],
  ['.env', 'PATCHBAY_MODE=yolo', /^PATCHBAY_MODE in .env: expected one of .*acceptEdits/],
  ['.env', 'PATCHBAY_ADMINS=telegram:1,@ada', /^PATCHBAY_ADMINS in .env, entry 2: expected ids such as/],
  ['.env', 'PATCHBAY_GATEWAY_URL=host:7420', /^PATCHBAY_GATEWAY_URL in .env, entry 1: expected a URL/],
  ['.env', 'PATCHBAY_DATABASE_URL=mysql://a:s3cret@b/c', /^PATCHBAY_DATABASE_URL in .env: expected a URL/],
  ['.env', 'TELEGRAM_BOT_TOKEN=1:s3cret x', /^TELEGRAM_BOT_TOKEN in .env: it holds a space[^\n]*again.$/],
  ['.env', 'SLACK_BOT_TOKEN=xoxb-s3cret', /^SLACK_APP_TOKEN is missing from .env: Slack needs/],
  ['.env', 'PATCHBAY_ADMIN=telegram:1', /^PATCHBAY_ADMIN in .env: there is no such setting/],
  ['.env', 'PATCHBAY_HOME=/srv', /^PATCHBAY_HOME in .env: this can be set only in the environment/],
  ['.env', '\nOPENAI_API_KEY s3cret', /^.env, line 2: expected NAME=value/],
  ['.env', 'OPENAI_API_KEY="s3cret', /^.env, line 1: end the value of OPENAI_API_KEY with its closing quote/],
  ['.env', Buffer.from('\ufeffA=1', 'utf16le'), /^.env is not UTF-8 text/],
  ['config.yaml', 'port: true', /^port in config.yaml: expected a whole number/],
  ['config.yaml', 'adminToken: 0012345678', /^adminToken in config.yaml: expected text; put it in quotes/],
  ['config.yaml', 'admins: 123', /^admins in config.yaml: expected a list/],
  ['config.yaml', 'slack:\n  tokn: s3cret', /^slack.tokn in config.yaml: there is no such setting/],
  ['config.yaml', 'slack: s3cret', /^slack in config.yaml: expected indented lines below it/],
  ['config.yaml', 'port: 1\nPATCHBAY_PORT: 2', /^PATCHBAY_PORT in config.yaml: this is set twice/],
  ['config.yaml', 'slack:\n\tbotToken: s3cret', /^config.yaml, line 2: not valid YAML \(tab as indent\)/],
  ['config.yaml', 'adminToken: !s3cret', /^config.yaml, line 1: not valid YAML/],
  ['config.yaml', 'adminToken: *s3cret', /^config.yaml: a value that starts with \* must be in quotes/],
  ['config.yaml', 'OPENAI_API_KEY=s3cret', /^config.yaml must hold settings such as/],
  ['config.yml', 'port: 1', /^config.yml is not read. Rename it to config.yaml/],
])('%s holding %j names the key, the place and the fix, and no secret', async (name, text, message) => {
  const { problem } = await load({ [name]: text });
  expect(problem).toMatch(message);
  expect(problem).not.toContain('s3cret');
});

test.each([
  ['config.yaml', 'prot: 1', 'port'],
  ['config.yaml', 'repo: /app', 'repos'],
  ['config.yaml', 'telegarm:\n  botToken: x', 'telegram'],
  ['config.yaml', 'telegram:\n  token: x', 'botToken, indented under telegram'],
  ['config.yaml', 'telegram:\nwebhookUrl: x', 'webhookUrl, indented under telegram'],
  ['config.yaml', 'TELEGRAM_TOKEN: x', 'TELEGRAM_BOT_TOKEN'],
  ['.env', 'PATCHBAY_ADMIN=x', 'PATCHBAY_ADMINS'],
  ['.env', 'ANTHROPIC_APIKEY=x', 'ANTHROPIC_API_KEY'],
])('%s holding %j suggests %s', async (name, text, meant) => {
  expect((await load({ [name]: text })).problem).toContain(`no such setting. Did you mean ${meant}?`);
});

test('a name in .env that may be another program’s is kept, and doubted only if nothing explains it', async () => {
  const { doubts, environment } = await load({
    '.env':
      'TELEGRAM_TOKEN=a\nANTHROPIC_API_KYE=b\nXAI_API_KEY=c\nOPENAI_API_KEY=d\nOPENAI_API_KEY2=e\nREGION=f\nPORT=1',
    'config.yaml': 'mcpVariables: [XAI_API_KEY]',
  });
  expect(doubts.map((doubt) => doubt.match(/mean (\w+)/)[1])).toEqual([
    'TELEGRAM_BOT_TOKEN',
    'ANTHROPIC_API_KEY',
    'PATCHBAY_PORT',
  ]);
  expect(environment).toMatchObject({ TELEGRAM_TOKEN: 'a', XAI_API_KEY: 'c', REGION: 'f' });
});

test('a .env value is read as written, bare or in quotes', () => {
  const value = fc.stringMatching(/^[!#-&(-~][!#-~]*$/);
  const property = fc.property(
    value,
    fc.constantFrom('', '"'),
    fc.constantFrom('', ' # note', '\r\n'),
    (text, quote, end) => {
      expect(parseEnv(`KEY=${quote}${text}${quote}${end}`, '.env')).toEqual({ KEY: text });
    },
  );
  fc.assert(property, { seed: 1 });
});
