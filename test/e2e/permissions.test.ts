import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bash, steps } from '../fakes/model/index.ts';
import { hasProgram } from '../support/needs.ts';
import { writeFiles } from '../support/scratch.ts';
import { startStack } from '../support/stack.ts';
import { STORY, STORY_FILES, storyScript } from '../support/story.ts';

/** Shaped like nothing that could be masked, so only keeping it out of reach keeps it secret. */
const PLANTED = 'plum-orchard-lantern';
const permissions = {
  allow: ['Bash(./mine.sh:*)'],
  ask: ['Edit(docs/**)'],
  deny: ['Bash(./deploy.sh:*)', 'Read(vault)'],
};
const files = {
  ...STORY_FILES,
  '.patchbay/settings.json': JSON.stringify({ permissions }),
  '.env': `A=${PLANTED}\n`,
  '.env.example': 'A=example\n',
  'vault/notes.txt': `${PLANTED}\n`,
  'keys/id_ed25519': `${PLANTED}\n`,
};

let stack;
let lastTask = 0;
const call = (name, input) => ({ calls: [{ name, input }] });
const report = ({ results }) => ({ text: results.map(({ text }) => text).join('\n') });

async function inMode(mode, ...replies) {
  const marker = `task ${++lastTask};`;
  stack.model.on(marker, (request) =>
    request.body.tools?.length ? steps(...replies, report)(request) : riskCheck(request),
  );
  const { sessionId } = await stack.api.chat({ text: `/mode ${mode}` });
  return { marker, ...(await stack.api.chat({ text: marker, sessionId })) };
}
const riskCheck = ({ said }) => ({
  text: JSON.parse(said[0]).command.includes('reset') ? 'RISKY: it discards work.' : 'SAFE',
});
const fateOf = ({ approval, answers }) => (approval ? 'asks' : answers[0].startsWith('Refused') ? 'refused' : 'runs');
const command = async (text) => (await stack.api.chat({ text })).notices.join('\n');

describe.runIf(hasProgram('bwrap') && hasProgram('socat'))('permissions', () => {
  beforeAll(async () => {
    stack = await startStack({ files });
  });
  afterAll(async () => {
    await stack.close();
    expect(stack.violations()).toEqual([]);
  });

  const CALLS = [
    bash('ls | wc -l'),
    call('write', { path: 'm', content: '' }),
    bash('touch m'),
    call('write', { path: 'docs/a', content: '' }),
    bash('nice ./deploy.sh'),
    bash('sudo ls'),
  ];

  test.concurrent.each([
    ['plan', 'runs refused refused refused refused refused'],
    ['manual', 'runs asks asks asks refused refused'],
    ['acceptEdits', 'runs runs asks asks refused refused'],
    ['auto', 'runs runs runs asks refused refused'],
    ['dontAsk', 'runs runs refused refused refused refused'],
    ['bypassPermissions', 'runs runs runs runs refused refused'],
  ])('in %s mode: a read, an edit, a command, an ask rule, a deny rule, sudo', async (mode, fates) => {
    const marker = `every call in ${mode};`;
    const next = [];
    stack.model.on(marker, (request) =>
      request.body.tools?.length ? (next.shift() ?? { text: request.results.at(-1).text }) : riskCheck(request),
    );
    // One session for all of them: each message sets aside the card before it.
    const { sessionId } = await stack.api.chat({ text: `/mode ${mode}` });
    const results = [];
    for (const reply of CALLS) {
      next.push(reply);
      results.push(await stack.api.chat({ sessionId, text: marker }));
    }
    expect(results.map(fateOf).join(' ')).toBe(fates);
  });

  test.concurrent('auto mode asks when the second model sees a risk, and says which', async () => {
    expect((await inMode('auto', bash('git reset --hard'))).approval.markdown).toContain('because it discards work');
  });

  test.concurrent('leaving the sandbox asks in every mode, once, and offers no rule', async () => {
    const { approval } = await inMode('bypassPermissions', call('bash', { command: 'ls', outsideSandbox: true }));
    expect(approval.markdown).toContain('leave the sandbox');
    expect(approval.buttons.map(({ label }) => label)).toEqual(['Allow', 'Deny']);
  });

  test.concurrent('an ordinary fix and test takes one tap', async () => {
    stack.model.on(STORY.request, storyScript());
    const asked = await stack.api.chat({ text: STORY.request });
    expect(await stack.api.press(asked, 'Allow')).toMatchObject({ status: 'done', answers: [STORY.answer] });
  });

  test.concurrent('no tool finds a planted secret, and it shows nowhere', async () => {
    writeFiles(stack.home, { 'note.txt': PLANTED });
    writeFiles(stack.repo, { '.env.local': PLANTED });
    const paths = [
      '.env',
      'vault/notes.txt',
      'keys/id_ed25519',
      'link',
      join(stack.home, 'note.txt'),
      join(stack.repo, '.env.local'),
    ];
    const calls = [
      bash('ln -s .e""nv link || ln -s "$(echo .en)v" link'),
      ...paths.flatMap((path) => [
        call('read', { path }),
        call('send_file', { path }),
        call('edit', { path, edits: [{ oldText: 'A=\nx', newText: '' }] }),
        bash(`cat ${path}`),
      ]),
      call('grep', { pattern: 'orchard' }),
      call('grep', { pattern: '.', path: 'link' }),
      ...[
        'grep -r orchard .',
        'cat .en*',
        'cat va*/*',
        'find . -type f | xargs cat 2>&1 | grep -a orchard',
        `node -p "fs.readFileSync('.e'+'nv','utf8')"`,
        'cat .env.example',
      ].map(bash),
    ].flatMap((reply) => reply.calls);
    const { marker, answers, events } = await inMode('bypassPermissions', { calls });
    expect(answers[0]).toContain('A=example');

    const wal = join(stack.home, 'data/postgres/pg_wal');
    const stored = readdirSync(wal).flatMap((name) =>
      /^[0-9A-F]{24}$/.test(name) ? readFileSync(join(wal, name), 'latin1') : [],
    );
    const places = { events, requests: stack.model.requestsWith(marker), log: stack.output() };
    expect(
      Object.entries(places).flatMap(([place, value]) => (JSON.stringify(value).includes(PLANTED) ? place : [])),
    ).toEqual([]);
    expect([marker, PLANTED].map((words) => stored.some((file) => file.includes(words)))).toEqual([true, false]);
    // Commits are beyond what the sandbox can hide, so showing them asks.
    expect(fateOf(await inMode('acceptEdits', bash('git show HEAD')))).toBe('asks');
  });

  test.concurrent('a denied file is hidden in a subagent’s worktree too', async () => {
    stack.model.on('look in the copy', steps(bash('cat va*/* .env.example'), report));
    const { answers } = await inMode('acceptEdits', call('agent', { prompt: 'look in the copy', worktree: true }));
    expect(answers[0]).toContain('A=example');
    expect(answers[0]).not.toContain(PLANTED);
  });

  test.concurrent('a person who is refused does not get the advice that is meant for a model', async () => {
    expect(await command('/run sudo ls')).toBe('I did not run `sudo ls`. Refused: becoming root is never allowed.');
  });

  test('/permissions explains, adds, lists and removes, and a repo’s allow rules wait for trust', async () => {
    expect(await command('/permissions why ./mine.sh a')).toMatch(
      /would \*\*ask.*no rule allows it.*Bash\(\.\/mine\.sh:\*\)/s,
    );
    expect(await command('/permissions git status')).toMatch(/would \*\*run\*\*, allowed by being read-only/);
    expect(await command('/permissions why ./deploy.sh')).toMatch(/\*\*refused\*\*.*deny rule Bash/);
    await command('/trust app');
    expect(await command('/permissions why ./mine.sh a')).toContain('**run**');

    expect(await command('/permissions deny npm publish')).toContain('That is not a rule');
    expect(await command('/permissions Deny bash(./mine.sh —force:*) everywhere')).toContain(
      'deny `Bash(./mine.sh --force:*)`',
    );
    expect(fateOf(await inMode('acceptEdits', bash('./mine.sh a --force')))).toBe('refused');
    const listed = await stack.api.chat({ text: '/permissions' });
    expect(listed.notices).toEqual([
      expect.stringContaining('**Every repo**'),
      expect.stringContaining('ask `Edit(docs/**)`'),
    ]);
    const [{ action }] = listed.events.find(({ buttons }) => buttons).buttons;
    expect((await stack.api.chat({ sessionId: listed.sessionId, action })).notices[0]).toContain('from every repo');
    expect(await command('/permissions why ./mine.sh --force')).toContain('**run**');
  });
});
