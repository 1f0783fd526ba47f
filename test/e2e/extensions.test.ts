/** @module-tag slow */
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bash, MODEL_KEY, steps } from '../fakes/model/index.ts';
import { sendJson, serveOnLoopback } from '../support/loopback.ts';
import { commitFiles, git, makeRepo, writeFiles } from '../support/scratch.ts';
import { ADMIN } from '../support/stack.ts';
import { sharedStack } from '../support/surfaces.ts';
import { sees, seesCard, statusOf } from '../support/talk.ts';
import { until } from '../support/until.ts';

/** Everything that HTTP hooks were sent. */
const heard = [];
const receiver = await serveOnLoopback(({ url }, body, response) => {
  const payload = JSON.parse(body.toString());
  heard.push({ url, ...payload });
  const reply = url === '/guard' ? guard(payload.tool_input) : url === '/stop' ? judgeAnswer(payload) : {};
  if (reply) sendJson(response, reply.status ?? 200, reply);
});
afterAll(receiver.close);

function guard({ command = '', file_path = '', ...input }) {
  const say = (hookSpecificOutput) => ({ hookSpecificOutput });
  if (file_path.endsWith('/draft.txt')) return say({ updatedInput: { ...input, file_path: 'final.txt' } });
  if (file_path.endsWith('/careful.txt')) return say({ permissionDecision: 'ask', permissionDecisionReason: 'Sure?' });
  if (command.includes('#allow')) return say({ permissionDecision: 'allow' });
  if (command.includes('#rewrite')) return say({ updatedInput: { command: 'touch rewritten' } });
  if (command.includes('#garbled')) return say({ permissionDecision: 'maybe' });
  if (command.includes('#halt')) return { continue: false, stopReason: 'The build is frozen.' };
  if (command.includes('#down')) return { status: 500 };
  return command.includes('#hang') ? undefined : {};
}

const judgeAnswer = ({ last_assistant_message }) =>
  last_assistant_message.startsWith('Not tested') ? { decision: 'block', reason: 'Run the tests.' } : {};

const http = (path, more = {}) => ({ type: 'http', url: receiver.url + path, ...more });
const skill = (frontmatter, body) => `---\n${frontmatter}\n---\n${body}\n`;
const STAMP = skill(
  `description: Stamps
allowed-tools: Bash(touch:*)
hooks:
  PostToolUse:
    - hooks: [{ type: http, url: "${receiver.url}/skill" }]`,
  'Stamp it.',
);

const plain = makeRepo(
  {
    '.patchbay/skills/greet/SKILL.md': skill('description: Use when: someone arrives', 'Greet $ARGUMENTS warmly.'),
    '.agents/skills/survey/skill.md': skill(
      'description: Surveys',
      'One: !`echo 1 >> runs; cat runs`\nTwo: !`touch two; echo "$ARGUMENTS"`',
    ),
    '.claude/skills/sql/SKILL.md': skill('description: Writes queries\npaths: *.sql', 'Mind the indexes.'),
    '.claude/skills/ship/SKILL.md': skill('description: Ships\ndisable-model-invocation: true', 'Ship it.'),
    '.claude/skills/lore/SKILL.md': skill('description: Knows things\nuser-invocable: false', 'Lore.'),
    '.claude/skills/quick/SKILL.md': skill('description: Hurries\nmodel: openai/gpt-quick', 'Hurry.'),
    '.claude/skills/broken/SKILL.md': skill('user-invocable: sometimes', 'Never loads.'),
    '.claude/skills/stamp/SKILL.md': STAMP,
    '.patchbay/settings.json': JSON.stringify({ hooks: { UserPromptSubmit: [{ hooks: [http('/plain')] }] } }),
    'db/users.sql': 'select 1;\n',
  },
  'plain',
);

const hooked = makeRepo(
  {
    '.patchbay/skills/stamp/SKILL.md': STAMP,
    '.patchbay/hooks/protect.sh': `#!/bin/sh\nif grep -q '"file_path":"[^"]*locked'; then echo 'That file is locked.' >&2; exit 2; fi\n`,
    '.patchbay/settings.json': `// Comments and other keys are fine.\n${JSON.stringify({
      permissions: {},
      hooks: {
        SessionStart: [{ hooks: [{ type: 'command', command: 'echo The sprint ends on Friday.' }] }],
        Setup: [{ hooks: [{ type: 'command', command: 'echo ready >> setup.log' }] }],
        UserPromptSubmit: [
          {
            command: `case $(cat) in *classified*) echo 'Not here.' >&2; exit 2;; *ponder*) touch busy; sleep 60;; esac`,
          },
        ],
        PreToolUse: [
          { matcher: 'Edit|Write', hooks: [{ command: '"$CLAUDE_PROJECT_DIR"/.patchbay/hooks/protect.sh' }] },
          { matcher: 'Bash|Write', hooks: [http('/guard', { timeout: 30 })] },
          { matcher: 'Glob', hooks: [{ command: 'sleep 60', timeout: 0.1 }] },
          { matcher: 'Grep', hooks: [{ command: 'true', timeout: 'soon' }] },
        ],
        PostToolUse: [{ matcher: 'Read', hooks: [{ command: 'echo Mind the style. >&2; exit 2' }] }],
        FileChanged: [
          { matcher: '*.css', hooks: [http('/files')] },
          { matcher: 'slow.txt', command: 'until [ -e go ]; do sleep 0.1; done; touch went', async: true },
        ],
        SubagentStart: [{ command: 'echo Stay in src.' }],
        PermissionDenied: [http('/log')],
        Stop: [http('/stop')],
        SessionEnd: [http('/log')],
      },
    })}`,
    'old.css': 'a {}\n',
  },
  'hooked',
);

const stack = sharedStack({
  env: { PATCHBAY_REPOS: `${plain},${hooked}`, PATCHBAY_HOOKS: JSON.stringify({ Error: [http('/worker')] }) },
});

let lastTask = 0;

/** Begins a session through the API. `text` gets a marker that picks the model's script. */
async function chat(repo, script, text = '') {
  const marker = `job ${++lastTask};`;
  if (script) stack.model.on(marker, script);
  const first = await stack.api.chat({ repo, text: `${text} ${marker}`.trim() });
  const { sessionId } = first;
  return {
    ...first,
    marker,
    say: (text) => stack.api.chat({ sessionId, text }),
    file: (path) => stack.workspaceFile(sessionId, path),
    requests: () => stack.model.requestsWith(marker),
    last: () => stack.model.requestsWith(marker).at(-1),
    heard: (url) => heard.filter((each) => each.session_id === sessionId && each.url === url),
  };
}

const call = (name, input) => ({ calls: [{ name, input }] });
const write = (path, content = 'x') => call('write', { path, content });
const DONE = { text: 'Done.' };
const noticesIn = ({ messages }) => messages.flatMap(({ text }) => (text.startsWith('<notice>') ? text : []));

async function threadOn(platform, repo, thread = stack.open(stack[platform])) {
  thread.say(`/repo ${repo}`);
  await sees(thread, `on ${repo}`);
  return thread;
}

beforeAll(async () => {
  const admin = stack.telegram.open(stack.telegram.person(ADMIN));
  admin.say('/trust');
  admin.click(await seesCard(admin, 'hooked is not trusted', 'Trust hooked'), 'Trust hooked');
  await sees(admin, 'hooked is now trusted');
});

describe.concurrent('skills', () => {
  test('the prompt only lists them, and the model loads one when it wants', async () => {
    const calls = ['Greet', 'ship', 'nope'].map((name) => ({ name: 'skill', input: { name, arguments: 'Ada' } }));
    const session = await chat('plain', steps({ calls }, DONE));
    const { system, results } = session.last();
    expect(system).toContain('- greet: Use when: someone arrives');
    expect(system).toMatch(/- lore:.*- review:/s);
    expect(system).not.toMatch(/warmly|- ship|- sql|- broken/);
    expect(results.map(({ text }) => text)).toEqual([
      expect.stringContaining('Greet Ada warmly.'),
      'Only a person can start this skill, with /ship.',
      expect.stringMatching(/no skill named nope.*greet/),
    ]);
  });

  test('a broken one is named once, with its field', async () => {
    const session = await chat('plain');
    expect(session.notices.join()).toMatch(/broken\/SKILL.md.*`user-invocable`: expected true or false/);
    expect((await session.say('/greet again')).notices).toEqual([]);
    expect((await session.say('/lore')).notices.join()).toContain('I have no command');
  });

  test('each is a command on Telegram, and /skills lists them by where they come from', async () => {
    writeFiles(stack.home, { 'skills/mine/SKILL.md': '\ufeff# Keeps notes\r\nWrite it down.\r\n' });
    const thread = await threadOn('telegram', 'plain');
    thread.say('/skills');
    expect((await sees(thread, 'Built in')).text).toMatch(
      /From this repo\n\/greet – Use when.*From the worker\n\/mine – Keeps notes.*\/analyze.*\/explore.*\/init.*\/map.*\/people.*\/review.*\/risks.*broken\/SKILL.md/s,
    );
    thread.say('/explore where is the date parsed?');
    await sees(thread, 'Answer this from the code: where is the date parsed?');
  });

  test('one of the worker’s brings its files into the session', async () => {
    writeFiles(stack.home, { 'skills/style/SKILL.md': 'See guide.md.', 'skills/style/guide.md': 'Short lines.' });
    const session = await chat('plain', undefined, '/style');
    const [, folder] = session.last().said[0].match(/folder="(.+)">/);
    expect(folder).toContain(session.sessionId);
    expect(readFileSync(join(folder, 'guide.md'), 'utf8')).toBe('Short lines.');
  });

  test('inline commands wait for a card on Slack, run once each, and take arguments as data', async () => {
    const thread = await threadOn('slack', 'plain');
    const argument = `it's "$(touch leaked)" !\`touch leaked\``;
    thread.say(`/survey ${argument}`);
    thread.click(await seesCard(thread, 'cat runs'), 'Allow');
    thread.click(await seesCard(thread, 'touch two'), 'Allow');
    await sees(thread, 'Echo:');
    expect(stack.model.requestsWith(argument)[0].said[0]).toContain(`One: 1\nTwo: ${argument}\n`);
    const { sessionId } = await statusOf(thread);
    expect(['runs', 'leaked'].map((path) => stack.workspaceFile(sessionId, path))).toEqual(['1\n', undefined]);
  });

  test('denying an inline command of a skill that the model loaded skips the rest', async () => {
    const session = await chat('plain', steps(call('skill', { name: 'survey' }), DONE));
    expect((await stack.api.press(session, 'Deny')).answers).toEqual(['Done.']);
    expect(session.last().results[0].text).toMatch(/One: .*denied this.*Two: \[Not run/s);
    expect(session.file('runs')).toBeUndefined();
  });

  test('one with paths is offered when a matching file is first touched', async () => {
    const read = call('read', { path: 'db/users.sql' });
    const session = await chat('plain', steps(read, read, DONE));
    expect(noticesIn(session.last()).filter((text) => text.includes('- sql: Writes queries'))).toHaveLength(1);
  });

  test('its model lasts for the turn', async () => {
    const session = await chat('plain', undefined, '/quick');
    await session.say('and now?');
    expect(session.requests().map(({ body }) => body.model)).toEqual(['gpt-quick', expect.stringContaining('claude')]);
  });

  test('if its model fails, the session’s takes over', async () => {
    const script = ({ body }) => (body.model === 'gpt-quick' ? { error: { status: 404 } } : DONE);
    const session = await chat('plain', script, '/quick');
    expect(session.requests().map(({ body }) => body.model)).toEqual(['gpt-quick', expect.stringContaining('claude')]);
    expect(session.notices.join()).toMatch(/gpt-quick` failed.*I am using `anthropic/);
  });

  test('its tools and hooks last for the turn, and only in a trusted repo', async () => {
    const script = steps(bash('touch one'), DONE, bash('touch two'), DONE);
    const [trusted, untrusted] = await Promise.all(['hooked', 'plain'].map((repo) => chat(repo, script, '/stamp')));
    expect(trusted.file('one')).toBe('');
    await stack.api.press(await trusted.say('again'), 'Allow');
    expect(trusted.heard('/skill').map(({ tool_input }) => tool_input.command)).toEqual(['touch one']);

    expect(untrusted.notices.join()).toMatch(/ignoring the `allowed-tools`.*\/trust/);
    await stack.api.press(untrusted, 'Allow');
    expect(untrusted.heard('/skill')).toEqual([]);
  });
});

describe.concurrent('hooks', () => {
  test('an untrusted repo’s do not run, and the chat hears once how to change that', async () => {
    const session = await chat('plain');
    expect(session.notices.join()).toMatch(/not running this repo’s hooks.*\/trust/);
    expect((await session.say('more')).notices).toEqual([]);
    expect(session.heard('/plain')).toEqual([]);
  });

  test('a session starts once, a message can be held back, and a bad entry is named', async () => {
    const session = await chat('hooked');
    expect(session.notices.join()).toMatch(/settings.json`. `hooks.PreToolUse.3.hooks.0.timeout`: expected seconds/);
    expect(await session.say('this is classified')).toMatchObject({
      answers: [],
      notices: ['A hook held back your message: Not here.'],
    });
    await session.say('this is not');
    expect(session.last().said).toEqual([session.marker, 'this is not']);
    expect(noticesIn(session.last()).filter((text) => text.includes('The sprint ends on Friday.'))).toHaveLength(1);

    for (const text of ['/compact', 'go on']) await session.say(text);
    expect(session.last().said[0]).toMatch(/word for word.*this is not/s);
    expect(session.last().said[0]).not.toContain('classified');
  });

  test('a message that was stopped before its hook had answered never reaches the model', async () => {
    const session = await chat('hooked');
    const stopped = session.say('ponder this');
    await until(() => session.file('busy') !== undefined);
    await Promise.all([session.say('/stop'), stopped]);
    expect((await session.say('go on')).notices.join()).toContain('I left out “ponder this”');
    expect(session.last().said).toEqual([session.marker, 'go on']);
  });

  test('setup runs once before the first calls, and a hook can comment on a result', async () => {
    const calls = [...call('read', { path: 'old.css' }).calls, ...call('grep', { pattern: 'ready' }).calls];
    const session = await chat('hooked', steps({ calls }, DONE, { calls }, DONE));
    expect(session.last().results[1].text).toContain('setup.log');
    expect(noticesIn(session.last()).join()).toContain('Mind the style.');
    await session.say('again');
    expect(session.file('setup.log')).toBe('ready\n');
  });

  test('exit code 2 blocks a call, even after the agent has rewritten the script', async () => {
    const session = await chat('hooked', steps(DONE, write('locked.txt'), DONE));
    stack.writeWorkspaceFile(session.sessionId, '.patchbay/hooks/protect.sh', '#!/bin/sh\n');
    await session.say('go on');
    expect(session.last().results[0].text).toBe('A hook blocked this: That file is locked.');
    expect(session.file('locked.txt')).toBeUndefined();
    expect(session.heard('/log')).toMatchObject([{ hook_event_name: 'PermissionDenied', tool_name: 'Write' }]);
  });

  test('a hook can allow a call, change it, or have a person asked', async () => {
    const script = steps(bash('touch a #allow'), write('draft.txt'), bash('rm a #rewrite'), write('careful.txt'), DONE);
    const session = await chat('hooked', script);
    expect(JSON.stringify(session.approval)).toContain('touch rewritten');
    const asked = await stack.api.press(session, 'Allow');
    expect(JSON.stringify(asked.approval)).toContain('Sure?');
    await stack.api.press(asked, 'Allow');
    const files = ['a', 'draft.txt', 'final.txt', 'rewritten', 'careful.txt'];
    expect(files.map(session.file)).toEqual(['', undefined, 'x', '', 'x']);
    expect(session.heard('/guard')).toHaveLength(4);
  });

  test('a check that fails, times out or talks nonsense blocks its call', async () => {
    const calls = [bash('touch a #garbled'), bash('touch a #down'), call('glob', { pattern: '*' })];
    const session = await chat('hooked', steps(...calls, DONE));
    expect(session.last().results.map(({ text }) => text.replace(/^Blocked.*? failed: /, ''))).toEqual([
      expect.stringContaining('hookSpecificOutput.permissionDecision in its output is wrong'),
      'it answered with status 500.',
      'it took over 0.1 s.',
    ]);
    expect(session.notices.join()).toMatch(/PreToolUse hook `sleep 60` failed.*settings.json/);
  });

  test('a hook can end the turn', async () => {
    const session = await chat('hooked', steps(bash('touch a #halt'), DONE));
    expect(session.errors.join()).toContain('The build is frozen.');
    expect((await session.say('go on')).answers).toEqual(['Done.']);
    expect(session.file('a')).toBeUndefined();
  });

  test('file changes are seen, whether by an edit or by a command', async () => {
    const session = await chat('hooked', steps(write('ui/a.css'), bash('rm old.css; touch b.txt #allow'), DONE));
    expect(session.heard('/files').map(({ event, path }) => `${event} ${path}`)).toEqual([
      'add ui/a.css',
      'unlink old.css',
    ]);
  });

  test('a Stop hook sends the model back, three times at most', async () => {
    const [mended, stubborn] = await Promise.all([
      chat('hooked', steps({ text: 'Not tested.' }, DONE)),
      chat('hooked', steps({ text: 'Not tested.' })),
    ]);
    expect(noticesIn(mended.last()).join()).toContain('Run the tests.');
    expect(mended.heard('/stop').map(({ stop_hook_active }) => stop_hook_active)).toEqual([false, true]);
    expect(stubborn.requests()).toHaveLength(4);
    expect(stubborn.notices.join()).toContain('sent me back 3 times');
  });

  test('a subagent gets what its own hook says, and its calls are checked too', async () => {
    stack.model.on('scout ahead', steps(write('locked.md'), DONE));
    const session = await chat('hooked', steps(call('agent', { prompt: 'scout ahead' }), DONE));
    const child = stack.model.requestsWith('scout ahead').at(-1);
    expect(noticesIn(child)).toEqual([expect.stringContaining('Stay in src.')]);
    expect(child.results[0].text).toContain('That file is locked.');
    expect(session.heard('/stop')).toHaveLength(1);
  });

  test('an async hook outlives its turn, and /new ends the session', async () => {
    const session = await chat('hooked', steps(write('slow.txt'), DONE));
    expect(session.file('went')).toBeUndefined();
    stack.writeWorkspaceFile(session.sessionId, 'go');
    await until(() => session.file('went') === '');
    await session.say('/new');
    await until(() => session.heard('/log').some(({ hook_event_name }) => hook_event_name === 'SessionEnd'));
  });

  test('the worker’s own hooks hear of a failed turn in any repo, without secrets', async () => {
    const session = await chat('plain', () => ({ error: { status: 400, message: `No good, ${MODEL_KEY}` } }));
    const [{ error }] = session.heard('/worker');
    expect(error).toContain('No good');
    expect(error).not.toContain(MODEL_KEY);
  });
});

describe('what changes every session', () => {
  test('a plugin is added, stays pinned, and is updated and removed', async () => {
    const kit = makeRepo(
      {
        'skills/review/SKILL.md': skill('allowed-tools: Bash(sh:*)', 'Version one. !`sh $CLAUDE_SKILL_DIR/list.sh`'),
        'skills/review/list.sh': 'echo Check the locks.',
        'agents/scout.md': skill('description: Scouts', 'Look around.'),
        'hooks/hooks.json': JSON.stringify({ hooks: { SessionStart: [{ command: '"$CLAUDE_PLUGIN_ROOT"/hi.sh' }] } }),
        'hi.sh': '#!/bin/sh\necho Hello from the kit.\n',
      },
      'kit',
    );
    const admin = await threadOn('slack', 'plain', stack.slack.open(stack.slack.person(ADMIN)));
    admin.say(`/plugin add ${kit}`);
    expect((await sees(admin, 'Added kit')).text).toMatch(/Skills: review.*Agents: scout.*Hooks: SessionStart/s);
    const first = git(kit, 'rev-parse', '--short=8', 'HEAD');
    commitFiles(kit, { 'skills/review/SKILL.md': 'Version two.' });

    const session = await chat('plain', undefined, '/kit:review');
    expect(session.last().said[0]).toContain('Version one. Check the locks.');
    expect(noticesIn(session.last()).join()).toContain('Hello from the kit.');

    admin.say('/plugin list');
    admin.click(await seesCard(admin, `kit at ${first}`, 'Update kit'), 'Update kit');
    await sees(admin, `Updated kit from ${first}`);
    await session.say('/review');
    expect(session.last().said.at(-1)).toContain('Version two.');

    admin.say('/plugin remove KIT');
    await sees(admin, 'Removed kit');
    await session.say('/review');
    expect(session.last().said.at(-1)).toContain('Begin with a verdict');
  });

  test('a plugin that cannot be used is refused with the cause, and only admins decide', async () => {
    const answerTo = async (text) => {
      const { notices, errors } = await stack.api.chat({ repo: 'plain', text });
      return [...notices, ...errors].join();
    };
    expect(await answerTo(`/plugin add ${receiver.url.replace('//', '//me:hunter2@')}/kit`)).toContain(
      'no credentials',
    );
    expect(await answerTo('/plugin add kit')).toContain('not a git address');
    expect(await answerTo(`/plugin add ${plain}-gone`)).toContain('I cannot fetch');
    expect(await answerTo(`/plugin add ${plain} v9`)).toContain('has no branch, tag or commit `v9`');
    expect(await answerTo(`/plugin add ${plain}`)).toContain('nothing to use');
    expect(await answerTo('/plugin')).toContain('There are no plugins.');

    const member = stack.open(stack.slack);
    for (const command of ['/plugin', '/trust']) {
      member.say(`${command} plain`);
      await sees(member, `${command} is for admins`);
    }
  });

  test('a hook that a crash cut off is not run again, and a plugin that is gone holds nothing up', async () => {
    const gone = makeRepo({ 'skills/lost/SKILL.md': 'Lost.' }, 'gone');
    await stack.api.chat({ repo: 'plain', text: `/plugin add ${gone}` });
    const thread = await threadOn('slack', 'hooked');
    stack.model.on('crash now', steps(bash('touch a #hang'), { text: 'Survived.' }));
    thread.say('crash now');
    const hung = () => heard.filter(({ url, tool_input }) => url === '/guard' && tool_input.command?.includes('#hang'));
    await until(() => hung().length > 0);

    await stack.worker.kill();
    const mirrors = join(stack.home, 'mirrors');
    const copies = readdirSync(mirrors).flatMap((name) => (name.startsWith('+plugin') ? join(mirrors, name) : []));
    for (const folder of [gone, ...copies]) rmSync(folder, { recursive: true });
    stack.worker.env.PATCHBAY_HOOKS = undefined;
    writeFiles(stack.home, { 'config.yaml': `hooks:\n  Stop:\n    - url: ${receiver.url}/yaml\n` });
    await stack.worker.start();

    await sees(thread, 'Survived.');
    await sees(thread, 'I cannot fetch the plugin gone');
    expect(stack.model.requestsWith('crash now').at(-1).results[0].text).toMatch(/^Blocked.*cut off/);
    expect(hung()).toHaveLength(1);
  });

  test('/untrust switches a repo’s hooks off again, and leaves those in config.yaml', async () => {
    await stack.api.chat({ text: '/untrust hooked' });
    const session = await chat('hooked');
    expect(session.notices.join()).toContain('not running this repo’s hooks');
    expect(session.heard('/stop')).toEqual([]);
    expect(session.heard('/yaml')).toHaveLength(1);
  });
});
