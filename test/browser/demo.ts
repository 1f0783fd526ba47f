// A stack with a day's believable work in it, for pictures of the console.
import { bash, gate, steps } from '../fakes/model/index.ts';
import { makeRepo } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { fillTeam } from './demo-team.ts';

const RETRY = `import { send } from './transport.js';

const MAX_ATTEMPTS = 5;

export async function deliver(hook, event) {
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const response = await send(hook.url, event);
    if (response.ok) return response;
    await sleep(1000);
  }
  throw new DeliveryError(hook, event);
}
`;

const FILES = {
  'README.md': '# Storefront\n',
  'src/webhooks/deliver.js': RETRY,
  'src/webhooks/transport.js': 'export const send = (url, event) => fetch(url, { method: "POST", body: event });\n',
};

const call = (name, input, rest = {}) => ({ calls: [{ name, input }], inputTokens: 9000, ...rest });

const BACKOFF_WORK = [
  call(
    'grep',
    { pattern: 'MAX_ATTEMPTS' },
    { thinking: 'A fixed delay makes every failed delivery retry at the same moment. First find the retry loop.' },
  ),
  call('read', { path: 'src/webhooks/deliver.js' }),
  call('write', {
    path: 'src/webhooks/backoff.js',
    content:
      'const BASE_MS = 500;\nconst CAP_MS = 30_000;\n\n/** Full jitter. */\n' +
      'export const backoff = (attempt) => Math.random() * Math.min(CAP_MS, BASE_MS * 2 ** attempt);\n',
  }),
  call('edit', {
    path: 'src/webhooks/deliver.js',
    edits: [
      { oldText: 'import { send }', newText: "import { backoff } from './backoff.js';\nimport { send }" },
      { oldText: 'sleep(1000)', newText: 'sleep(response.retryAfterMs ?? backoff(attempt))' },
    ],
  }),
];

const FINDING =
  'The loop in `deliver.js` always slept one second, so failed deliveries all came back at once. ' +
  'It now uses **exponential backoff with jitter**, capped at 30 seconds, and honours `Retry-After`.';

const SUMMARY = `${FINDING}

| Attempt | Before | Now, at most |
|---|--:|--:|
| 1 | 1 s | 1 s |
| 3 | 1 s | 4 s |
| 5 | 1 s | 16 s |

- The helper is in \`src/webhooks/backoff.js\`
- Nothing else called \`sleep\` with a fixed delay

\`\`\`js
await sleep(response.retryAfterMs ?? backoff(attempt));
\`\`\``;

const CHORES = [
  'Why does the checkout test fail only on Mondays?',
  'Explain how refunds reach the ledger',
  'Upgrade the image pipeline to the new SDK',
  'Write release notes for 2.4',
];

export async function startDemo() {
  const stack = await startStack({ env: { PATCHBAY_REPOS: makeRepo(FILES, 'storefront') } });
  const { api, model } = stack;
  model.on(
    'hammer',
    steps(...BACKOFF_WORK, { ...bash('npm test -- webhooks'), text: `${FINDING} I’ll run the tests.` }),
  );
  model.on('Add backoff', steps(...BACKOFF_WORK, { text: SUMMARY }));
  model.on(
    'Move the cart',
    steps(call('ask', { question: 'Which store should hold carts?', options: ['Redis', 'PostgreSQL'] })),
  );
  model.on('Take your time', steps(...BACKOFF_WORK.slice(0, 2), { text: [FINDING.slice(0, 120), gate().opened] }));
  for (const [index, chore] of CHORES.entries()) {
    model.on(chore, () => ({ text: 'Here is what I found.', inputTokens: 30_000 * (index + 1) }));
    await api.chat({ text: chore });
  }
  const done = await api.chat({ text: 'Add backoff to webhook deliveries' });
  await api.chat({ text: 'Move the cart out of the session cookie' });
  const asking = await api.chat({ text: 'Webhook retries hammer partners after an outage. Find out why and fix it.' });
  await fillTeam(stack);
  await api.json('POST', 'workers', { name: 'build-box', labels: ['linux', 'gpu'] });
  const { url } = await api.json('POST', `sessions/${done.sessionId}/shares`, {});
  return { ...stack, places: { asking: asking.sessionId, done: done.sessionId, secret: new URL(url).hash.slice(1) } };
}
