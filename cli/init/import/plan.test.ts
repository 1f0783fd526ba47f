// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references in settings
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { scratchFolder, writeFiles } from '../../../test/support/scratch.ts';
import { Draft } from '../draft.ts';
import { saveImports, withServers } from './apply.ts';
import { describePlan, planImport } from './plan.ts';

const SKILL = '---\ndescription: Ships\n---\nShip it.\n';

afterEach(() => void vi.unstubAllEnvs());

function userWith(files, env = {}) {
  const folder = scratchFolder('user');
  vi.stubEnv('HOME', folder);
  const asText = ([path, content]) => [path, typeof content === 'string' ? content : JSON.stringify(content)];
  writeFiles(folder, Object.fromEntries(Object.entries(files).map(asText)));
  return Object.assign(new Draft(join(folder, '.patchbay'), env), { folder });
}

const claudeRules = (permissions) => planImport('claude', userWith({ '.claude/settings.json': { permissions } }));
const codexRules = (text) => planImport('codex', userWith({ '.codex/rules/default.rules': text }));

test('servers and skills are added to those that are there, with secrets in .env and never in the preview', async () => {
  const mcpServers = {
    mine: { command: 'theirs' },
    tickets: {
      type: 'http',
      url: 'https://t.example/mcp?key=s3cret',
      headers: { Authorization: 'Bearer s3cret-1234' },
    },
    docs: { command: 'npx', args: ['--token', 's3cret'], env: { MODE: 'production' } },
    needy: { command: 'x', env: { KEY: '${NOT_SET}' } },
    signed: { url: 'https://o.example', oauth: {} },
  };
  const draft = userWith({
    '.patchbay/config.yaml': 'mcp_servers:\n  mine: {command: ours} # keep\n',
    '.patchbay/skills/old/SKILL.md': 'Ours',
    '.claude.json': `\ufeff${JSON.stringify({ mcpServers, projects: { '/app': { mcpServers: { local: {} } } } })}`,
    '.claude/settings.json': { hooks: {} },
    '.claude/skills/odd/SKILL.md/inside': '',
    '.claude/skills/old/SKILL.md': SKILL,
    '.claude/skills/empty/SKILL.md': '---\ndescription: x\n---\n',
    'dotfiles/ship/SKILL.md': SKILL,
    'dotfiles/ship/run.sh': '#!/bin/sh\n',
  });
  symlinkSync(join(draft.folder, 'dotfiles/ship'), join(draft.folder, '.claude/skills/Ship'));
  const plan = await planImport('claude', draft);
  const preview = describePlan(plan);
  expect(preview).not.toContain('s3cret');
  expect(preview).toMatch(
    /tickets, at t.example\n- docs, runs npx outside the sandbox\n\nSkills:\n- ship\n\nNot carried over:.*mine: there is one.*NOT_SET has no value.*empty: it has no instructions.*odd: I cannot read it.*old: there is one.*signed: it signs in.*local: it is only for \/app.*hooks/s,
  );

  const saved = await saveImports(await withServers(draft, plan), [plan]);
  expect((await saved.setup()).config.mcpServers).toEqual({
    mine: { command: 'ours' },
    tickets: { ...mcpServers.tickets, headers: { Authorization: '${MCP_TICKETS_AUTHORIZATION}' } },
    docs: mcpServers.docs,
  });
  expect(saved.files['.env']).toBe('MCP_TICKETS_AUTHORIZATION=Bearer s3cret-1234\n');
  const skillFile = (path) => readFileSync(join(draft.home, 'skills', path), 'utf8');
  expect([skillFile('ship/run.sh'), skillFile('old/SKILL.md')]).toEqual(['#!/bin/sh\n', 'Ours']);
  expect(await planImport('claude', saved)).toMatchObject({ servers: [], skills: [] });
});

test('Codex’s servers are translated, but not one whose hidden tools would show', async () => {
  const toml = `
    [mcp_servers.web]
    url = "https://w.example/mcp"
    bearer_token_env_var = "WEB_TOKEN"
    tool_timeout_sec = 90.5
    [mcp_servers.local]
    command = "node"
    env_vars = ["REGION"]
    [mcp_servers.off]
    command = "x"
    enabled = false
    [mcp_servers.narrow]
    command = "x"
    disabled_tools = ["drop"]`;
  const plan = await planImport('codex', userWith({ '.codex/config.toml': toml }, { WEB_TOKEN: 'made-up' }));
  expect(plan.servers.map(({ fields }) => fields)).toEqual([
    { url: 'https://w.example/mcp', headers: { Authorization: 'Bearer ${WEB_TOKEN}' }, timeoutSeconds: 91 },
    { command: 'node', env: { REGION: '${REGION:-}' } },
  ]);
  expect(plan.left).toEqual([
    expect.stringMatching(/off: it is turned off/),
    expect.stringMatching(/narrow: Codex hides/),
  ]);
});

test('a file that cannot be read is named, and not quoted', async () => {
  const { left } = await planImport('codex', userWith({ '.codex/config.toml': 'key = s3cret' }));
  expect(left).toEqual([expect.stringMatching(/config.toml: I cannot read it. Check that Codex can.$/)]);
});

test('an allow rule stays behind with a restriction that would have limited it', async () => {
  const key = ['ghp', 'Zq8r2LmX4vTb7NcY1hWd6KsP9fGj3AeU5oRi'].join('_');
  const { rules, left } = await claudeRules({
    allow: [
      'Bash(npm test *)',
      'Bash(git:*)',
      'Bash',
      'Write(docs/**)',
      'Read(/x)',
      'mcp__a',
      'Task',
      `Bash(curl ${key})`,
    ],
    ask: ['mcp__*'],
    deny: ['Bash(git * --force)', 'Read(./.secrets)', 'Read(~/.ssh/**)'],
  });
  expect(rules).toEqual({ allow: ['Bash(npm test:*)', 'Edit(docs/**)'], ask: [], deny: ['Read(./.secrets)'] });
  expect([left.length, left.join().includes(key)]).toEqual([9, false]);
});

test('Codex’s prefix rules are spelt out, and none allows anything if one that forbids is unreadable', async () => {
  const text = `# Read (only)
    prefix_rule(pattern=["gh", ["pr", 'issue'], "view"])
    prefix_rule(
      pattern = ["git", "push"],  # never
      decision = "forbidden",
      justification = "See #12 (a=b)",
    )
    prefix_rule(pattern=["bash", "-lc", "ls && pwd"], decision="allow")\r\n`;
  const deny = ['Bash(git push:*)'];
  expect((await codexRules(text)).rules).toEqual({
    allow: ['Bash(gh pr view:*)', 'Bash(gh issue view:*)'],
    ask: [],
    deny,
  });
  const quoted = 'prefix_rule(pattern=["gh", "a b"], decision="prompt")';
  expect((await codexRules(text + quoted)).rules).toEqual({ allow: [], ask: [], deny });
  expect((await codexRules(`x = 1\n${text}`)).left).toEqual([expect.stringMatching(/cannot read it/)]);
});

test('no justification changes what a rule says', async () => {
  const property = fc.asyncProperty(fc.string(), async (words) => {
    const { rules } = await codexRules(
      `prefix_rule(justification=${JSON.stringify(words)}, pattern=["rm"], decision="prompt")`,
    );
    expect(rules).toEqual({ allow: [], ask: ['Bash(rm:*)'], deny: [] });
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
