import { expect, test } from 'vitest';
import { Redactor } from '../../base/redact.ts';
import { WorkerConfig } from '../config.ts';
import { definitionOf } from './definition.ts';
import { PRESETS } from './presets.ts';

test.each(Object.entries(PRESETS))('%s gets its key from the settings, wherever that was saved', (name, { signIn }) => {
  const vendor = signIn.replace('_API_KEY', '').toLowerCase();
  const agents = { [name]: { command: process.execPath } };
  const config = WorkerConfig.parse({ [vendor]: { apiKey: 'made-up-key' }, agents });
  const { env } = definitionOf({ config, environment: {}, home: '/home', redactor: new Redactor() }, `acp/${name}`);
  expect(env[signIn]).toBe('made-up-key');
});
