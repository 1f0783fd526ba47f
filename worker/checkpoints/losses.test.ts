import { expect, test } from 'vitest';
import { noticeOfLosses } from './losses.ts';

const at = (digit: number) => ({ tree: String(digit).repeat(40), head: null });
const state = (key, value) => ({ type: 'state', key, value });
const clone = { type: 'workspace_created', branch: 'b' };
const taken = (digit) => state('checkpoint', at(digit));
const stored = (digit) => state('bundle', { at: at(digit), packs: [], holds: [], replaces: [] });
const ran = (subject, tool = 'bash') => ({ type: 'tool_started', callId: 'call_1', tool, subject, allowedBy: 'mode' });
const moved = (whole) => state('moved', { whole });
const shelved = state('shelved', 'removed');
const BEGUN = [clone, taken(0), ran('one'), taken(1), stored(1)];

test.each([
  ['all was stored', [], []],
  ['a later command changed nothing', [ran('ls'), taken(1)], []],
  ['a page was fetched', [ran('https://example.com', 'web_fetch')], []],
  ['a command was cut off', [ran('two')], ['two']],
  ['an upload was cut off', [ran('two'), taken(2), ran('a.ts', 'edit')], ['two', 'edit a.ts']],
  ['an upload ended after the next command began', [ran('two'), taken(2), ran('three'), stored(2)], ['three']],
  ['a subagent was cut off', [{ type: 'child', agentId: 'agent_1', event: ran('two') }], ['two']],
  ['the old worker stored it as it left', [ran('two'), stored(2), moved(true)], []],
  ['it was shelved after a stop', [ran('sleep'), shelved], []],
  ['a worker that never had it passed it on', [ran('two'), moved(false), shelved, moved(true)], ['two']],
  ['an earlier loss was reported', [ran('two'), moved(false), clone, taken(1), ran('three')], ['three']],
])('the lost steps, when %s', (_, events, lost) => {
  const { user = '', model } = noticeOfLosses({ log: [...BEGUN, ...events, moved(false)] }, true, '/new/root');
  expect([...user.matchAll(/^- `(.*)`$/gm)].map(([, step]) => step)).toEqual(lost);
  expect(user !== '').toBe(lost.length > 0);
  expect(model).toContain('/new/root');
  expect(model).toContain(user);
});

test('a checkpoint that could not be restored is a loss, but a session that changed nothing has none', () => {
  expect(noticeOfLosses({ log: BEGUN }, false, '/').user).toContain('Earlier edits and commits are not in it');
  expect(noticeOfLosses({ log: [clone, taken(0), ran('ls'), taken(0)] }, false, '/').user).toBeUndefined();
});
