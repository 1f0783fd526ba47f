import { readdirSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder, writeFiles } from '../../test/support/scratch.ts';
import { tidyLeftovers } from './leftovers.ts';

test('a leftover that cannot be dealt with is reported, and the old ones after it still go', async () => {
  const parent = scratchFolder('workspaces');
  symlinkSync('nowhere', join(parent, 'left-a'));
  writeFiles(parent, { 'left-b/old': '', 'left-c/recent': '' });
  utimesSync(join(parent, 'left-b'), 0, 0);
  await expect(tidyLeftovers(parent, async () => false)).rejects.toThrow('left-a');
  expect(readdirSync(parent)).toEqual(['left-a', 'left-c']);
});
