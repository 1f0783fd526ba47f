// What a team has set up, for pictures of the console.
import { AWKWARD_SOURCE } from '../fakes/mcp/index.ts';
import { makeRepo } from '../support/scratch.ts';

const SKILL = '---\ndescription: Drafts release notes from the commits since the last tag.\n---\nDraft the notes.\n';
const SERVERS = {
  tickets: { command: process.execPath, args: ['server.mjs', 'stdio'] },
  metrics: { command: 'metrics-mcp' },
};

export async function fillTeam({ api }) {
  const billing = makeRepo({ '.mcp.json': JSON.stringify(SERVERS), 'server.mjs': AWKWARD_SOURCE }, 'billing');
  const plugin = makeRepo({ 'skills/release-notes/SKILL.md': SKILL }, 'house-style');
  const job = (when, task) => ['POST', 'schedules', { when, task, repo: 'storefront', timeZone: 'Europe/Berlin' }];
  const changes = [
    ['POST', 'repos', { source: billing }],
    ['POST', 'plugins', { source: plugin }],
    ['PUT', 'people/slack:U04ONCALL', { role: 'admin', name: 'On-call' }],
    ['PUT', 'people/slack:U04BACKEND', { role: 'member', name: 'Backend' }],
    ['PUT', 'people/telegram:5501234', { role: 'viewer', name: 'Support' }],
    ['PUT', 'people/telegram:5501234/grants/storefront', { grant: 'member' }],
    [
      'PATCH',
      'profiles/deep',
      { model: 'anthropic/claude-opus-5-6', effort: 'high', fallbacks: ['anthropic/claude-sonnet-5-6'] },
    ],
    ['PATCH', 'profiles/local', { model: 'ollama/qwen3', textOnly: true }],
    ['PATCH', 'repos/billing', { trusted: true, model: 'deep', approvers: { named: [], secondPerson: true } }],
    ['PUT', 'bindings/slack:C04PAYMENTS', { repo: 'billing' }],
    ['POST', 'rules', { effect: 'deny', rule: 'Read(secrets/**)' }],
    ['POST', 'rules', { effect: 'ask', rule: 'Edit(migrations/**)', repo: 'billing' }],
    ['POST', 'rules', { effect: 'allow', rule: 'Bash(npm run lint:*)' }],
    ['POST', 'memory', { repo: 'storefront', text: 'We use pnpm, never npm. The lockfile is checked in CI.' }],
    [
      'POST',
      'memory',
      {
        repo: 'billing',
        text: 'Amounts are whole cents everywhere, except in the legacy CSV export, which uses decimal euros.',
      },
    ],
    ['POST', 'memory', { repo: null, text: 'Prefers short answers, with the diff first.' }],
    job('every weekday at 9', 'Sum up yesterday’s commits, and say which of them touch checkout'),
    job('webhook', 'Find the cause of the alert that is quoted, and propose a fix'),
    job('every monday at 7', '/run npm outdated'),
    ['PATCH', 'schedules/3', { paused: true }],
  ];
  for (const change of changes) await api.json(...change);
}
