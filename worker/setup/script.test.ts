import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../../test/support/scratch.ts';
import { turnWith } from '../../test/support/turn.ts';
import { runSetupScript } from './script.ts';

test('a script shows its last line, ends at its first failure, and leaves no output on disk', async () => {
  const turn = await turnWith({});
  turn.live.doing = (activity) => activity === 'Setting up: half way' && writeFiles(turn.root, { go: '' });
  const lines = [
    '#!/bin/bash',
    'seq 9999',
    'echo half way',
    'until [ -e go ]; do sleep 0.02; done',
    'nonsense',
    'echo on',
  ];
  await runSetupScript(turn, lines.join('\n'));
  const { model } = turn.log.at(-1);
  expect(model).toMatch(/failed with exit code 127:\n.*9999\nhalf way\n.*line 5: nonsense: command not found$/s);
  expect(model.length).toBeLessThan(1600);
  expect(readdirSync(join(turn.workspace.folder, 'tmp')).filter((name) => name.includes('run'))).toEqual([]);
});
