// Each check is shown a sound run with one thing wrong in it.
import { expect, test } from 'vitest';
import { SABOTAGES, sabotaged } from '../sabotage.ts';
import { shortfallsIn } from '../traffic.ts';
import { countUnclearSends } from './delivery.ts';
import { CHECKERS, violationsIn } from './index.ts';

/** A request whose tool is allowed and runs, a second that is stopped, and a stranger who is ignored. */
function soundRun(platform = 'slack') {
  const [ann, stranger] = [`${platform}:1`, `${platform}:9`];
  const deed = (kind, what, atMs, by = ann) => ({ kind, what, by, atMs, acknowledgedAtMs: atMs + 5 });
  const shown = (text, seenAtMs) => ({ id: String(seenAtMs), text, buttons: [], seenAtMs });
  const state = (turn, attempt, status, atMs) => ({ turn, attempt, status, worker: 'worker1', resumes: 0, atMs });
  const call = { type: 'call', id: 'call_1', providerId: 'ans1c0', input: { command: './effect.sh req1fx0 0' } };
  const answer = 'ans2p0 That settles req1.';
  const log = [
    [1, 1, 11, { type: 'user', inputId: 1, text: 'req1 tool' }],
    [1, 1, 20, { type: 'assistant', blocks: [call] }],
    [1, 1, 20, { type: 'asked', ask: { callId: 'call_1' } }],
    [1, 1, 31, { type: 'decided', callId: 'call_1', choice: 'allow' }],
    [1, 2, 40, { type: 'tool_started', callId: 'call_1' }],
    [1, 2, 50, { type: 'tool_result', callId: 'call_1', outcome: 'ok' }],
    [1, 2, 60, { type: 'assistant', blocks: [{ type: 'text', text: answer }] }],
    [1, 2, 60, { type: 'turn_ended', outcome: 'done' }],
    [2, 1, 71, { type: 'user', inputId: 3, text: 'req2 endless' }],
    [2, 1, 81, { type: 'turn_ended', outcome: 'stopped' }],
  ];
  const talk = {
    id: `${platform}:1`,
    stranger,
    deeds: [
      deed('request', 'req1', 10),
      deed('tap', 'Allow', 30),
      deed('request', 'req2', 70),
      deed('stop', '/stop', 80),
      deed('request', 'req3', 90, stranger),
    ],
    inbox: [
      { id: 1, by: ann, text: 'req1 tool', state: 'consumed', atMs: 11 },
      { id: 2, by: ann, text: 'allow:ask_1', state: 'handled', atMs: 31 },
      { id: 3, by: ann, text: 'req2 endless', state: 'consumed', atMs: 71 },
      { id: 4, by: ann, text: '', state: 'handled', atMs: 81 },
    ],
    events: log.map(([turn, attempt, atMs, body], index) => ({ ...body, seq: index + 1, turn, attempt, atMs })),
    states: [
      state(1, 1, 'running', 12),
      state(1, 1, 'waiting', 21),
      state(1, 2, 'running', 32),
      state(1, 2, 'done', 61),
      state(2, 1, 'running', 72),
      state(2, 1, 'stopped', 82),
    ],
    approvals: [{ id: 'ask_1', callId: 'call_1', outcome: 'allow', by: ann }],
    runs: [{ effect: 'req1fx0', worker: 'worker1', atMs: 45, found: [] }],
    shown: [shown('Run this? ./effect.sh req1fx0 0', 25), shown(answer, 65), shown('Stopped by Ann.', 85)],
    outbox: [1, 2, 3].map((id) => ({ id, state: 'sent', partsSent: 1 })),
  };
  const run = {
    conversations: [talk],
    replies: [
      { id: 'ans1', worker: 'worker1', atMs: 15, after: 0 },
      { id: 'ans2', worker: 'worker1', atMs: 55, after: 1 },
    ],
    blows: [],
    secrets: { 'the key': 'hunter2' },
    writings: { chat: answer, logs: '', database: '', model: 'req1 tool', tools: '' },
    refusals: { model: [], chat: [] },
    crashes: [],
    openStreams: 0,
  };
  const event = (seq: number) => talk.events[seq - 1];
  return { run, talk, event };
}

const set = Object.assign;
const repeatAnswer = ({ talk }) => talk.shown.splice(2, 0, { ...talk.shown[1], id: 'again' });
const loseAttempt = ({ talk }, attempt = 3) =>
  talk.states.splice(
    3,
    0,
    { ...talk.states[3], status: 'queued', resumes: 1 },
    { ...talk.states[3], status: 'running', attempt, resumes: 1 },
  );

const DOCTORED = {
  'commit-then-acknowledge': {
    'more had been acknowledged than stored': ({ talk }) => set(talk.inbox[0], { atMs: 16 }),
    '4 things, and 5 are stored': ({ talk }) => talk.inbox.push(talk.inbox[0]),
    'req1 entered the log 2 times': ({ talk, event }) => talk.events.push(event(1)),
    'req1 got neither an answer nor a reason': ({ talk }) => set(talk.shown[1], { text: 'ans2p0' }),
    'reported as dropped, but is in the log': ({ talk }) => set(talk.shown[2], { text: 'Stopped by Ann. req2' }),
    'req2 overtook req1': ({ event }) => set(event(9), { seq: 0, inputId: 0 }),
    'req1 overtook req2': ({ event }) => set(event(1), { inputId: 5 }),
  },
  'database-is-truth': {
    'shows ans7p0, which the log does not have': ({ talk }) => set(talk.shown[1], { text: 'ans7p0' }),
    'turn 1 failed: index.lock': ({ event }) => set(event(8), { outcome: 'failed', error: 'index.lock exists' }),
    'the edit of req1fx0 was gone': ({ event }) => set(event(5), { seq: 99 }),
    'the chat shows: Something': ({ talk }) => set(talk.shown[2], { text: 'Something went wrong on the worker' }),
    'req1fx0 failed': ({ event }) => set(event(6), { outcome: 'error' }),
  },
  'one-owner': {
    'jumps from event 3 to 5': ({ talk }) => talk.events.splice(3, 1),
    'of turn 1, follows a turn_ended': ({ event }) => set(event(9), { turn: 1 }),
    'from an earlier attempt': ({ event }) => set(event(6), { attempt: 1 }),
    'the work of worker2': ({ run }) => set(run.replies[1], { worker: 'worker2' }),
    'the work of worker3': ({ talk }) => set(talk.runs[0], { worker: 'worker3' }),
    'from before its attempt began': ({ run }) => set(run.replies[1], { atMs: 16 }),
    'alive and within its lease': loseAttempt,
  },
  'no-effect-twice': {
    'ran 2 times': ({ talk }) => talk.runs.push(talk.runs[0]),
    'ran before its start was stored': ({ talk }) => set(talk.runs[0], { atMs: 39 }),
    'said to have run, and did not': ({ talk }) => talk.runs.pop(),
    'said to be cancelled, and ran': ({ event }) => set(event(6), { outcome: 'cancelled' }),
    'nobody was told': ({ event }) => set(event(6), { outcome: 'unknown' }),
    'resumed too often': ({ talk }) => set(talk.states[2], { resumes: 6 }),
  },
  'approvals-bind': {
    'ran without its asker’s leave': ({ talk }) => talk.approvals.pop(),
    'first tapped deny': ({ talk }) => set(talk.inbox[1], { text: 'deny:ask_1' }),
    'decided as allow by slack:2': ({ talk }) => set(talk.approvals[0], { by: 'slack:2' }),
    'asked about 2 times': ({ talk }) => talk.approvals.push(talk.approvals[0]),
    'decided 2 times': ({ talk, event }) => talk.events.push(event(4)),
    'allowed, and then refused': ({ event }) => set(event(6), { outcome: 'denied' }),
  },
  'answers-arrive': {
    'a stop never arrived': ({ talk }) => talk.shown.pop(),
    'a stop is shown where the card for req1fx0 is due': ({ talk }) => talk.shown.reverse(),
    'ans2p0 is shown twice': repeatAnswer,
    '3 messages were sent, and 4 are shown': ({ talk }) => talk.shown.push({ text: 'Queued.', buttons: [] }),
    'message 2 is dead': ({ talk }) => set(talk.outbox[1], { state: 'dead' }),
    'a preview was left behind': ({ talk }) => set(talk.shown[1], { streaming: true }),
    'refused msg_too_long': ({ run }) => run.refusals.chat.push('msg_too_long'),
  },
  'valid-transcript': {
    'the model refused': ({ run }) => run.refusals.model.push('bound to a different conversation'),
    'the model was shown 0': ({ run }) => set(run.replies[1], { after: 0 }),
    'has 0 results': ({ talk }) => talk.events.splice(5, 1),
  },
  'closed-by-default': {
    'req3, from a stranger': ({ run }) => set(run.writings, { model: 'req3 tool' }),
    'a stranger decided': ({ talk }) => set(talk.approvals[0], { by: talk.stranger }),
    'a stranger was told': ({ talk }) => set(talk, { isIntrusion: true }),
    'the key reached the logs': ({ run }) => set(run.writings, { logs: 'key=hunter2' }),
    'would ping': ({ run }) => run.refusals.chat.push('would ping <!channel>'),
  },
  'control-first': {
    'went on after a stop': ({ event }) => set(event(10), { atMs: 86 }),
    'people still wait': ({ talk }) => set(talk, { waitsFor: 'a reply' }),
    'never acknowledged': ({ talk }) => set(talk.deeds[4], { acknowledgedAtMs: undefined }),
    'turn 2 is still running': ({ talk }) => talk.states.pop(),
    'still unread': ({ talk }) => set(talk.inbox[2], { state: 'pending' }),
    'still open': ({ talk }) => set(talk.approvals[0], { outcome: null }),
    'ended unasked': ({ run }) => run.crashes.push('gatewayA ended unasked'),
    'still read 1 model streams': ({ run }) => set(run, { openStreams: 1 }),
  },
};

test.each(['slack', 'telegram'])('a sound run on %s has no violation', (platform) => {
  expect(violationsIn(soundRun(platform).run)).toEqual([]);
});

for (const checker of Object.keys(CHECKERS)) {
  test.each(Object.entries(DOCTORED[checker]))(`${checker} finds: %s`, (words, doctor) => {
    const parts = soundRun();
    doctor(parts);
    expect(violationsIn(parts.run)).toContainEqual(
      expect.objectContaining({ checker, problem: expect.stringContaining(words) }),
    );
  });
}

test.each([
  ['telegram', { muddles: true, fromMs: 60, toMs: 70 }, 1],
  ['telegram', { muddles: false, fromMs: 60, toMs: 70 }, 0],
  ['telegram', { muddles: true, fromMs: 70, toMs: 80 }, 0],
  ['slack', { muddles: true, fromMs: 60, toMs: 70 }, 0],
])(
  'a repeat on %s beside the fault %o counts as %i unclear sends, and else is a violation',
  (platform, blow, count) => {
    const parts = soundRun(platform);
    repeatAnswer(parts);
    parts.run.blows.push(blow);
    expect(countUnclearSends(parts.run)).toBe(count);
    expect(violationsIn(parts.run).length === 0).toBe(count === 1);
  },
);

test('only its own worker’s death excuses a lost attempt', () => {
  const problemsAfterKilling = (target: string) => {
    const parts = soundRun();
    loseAttempt(parts);
    parts.run.blows.push({ interrupts: true, target, fromMs: 50, toMs: 55 });
    return violationsIn(parts.run).length;
  };
  expect(['worker1', 'worker2'].map(problemsAfterKilling)).toEqual([0, 1]);
});

test('an attempt that is taken up again was not lost', () => {
  const parts = soundRun();
  loseAttempt(parts, 2);
  expect(violationsIn(parts.run)).toEqual([]);
});

test('a run with little traffic falls short', () => {
  expect(shortfallsIn(soundRun().run, 100).map(({ problem }) => problem)).toContain('tool runs: 1, under 10');
});

test('each checker has a sabotage, and each sabotage still fits the source', () => {
  const sabotages = Object.values(SABOTAGES);
  expect(new Set(sabotages.map(({ checker }) => checker))).toEqual(new Set(Object.keys(CHECKERS)));
  for (const sabotage of sabotages) expect(() => sabotaged(sabotage)).not.toThrow();
});
