import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { installedPath } from './installed.ts';

const schema = JSON.parse(readFileSync(installedPath('dist', 'config.schema.json'), 'utf8'));
const isValid = new Ajv({ validateFormats: false, allowUnionTypes: true }).compile(schema);

test('the shipped schema explains settings, and takes the manual’s examples', () => {
  expect(schema.properties.telegram.properties.botToken.description).toMatch(/BotFather.*TELEGRAM_BOT_TOKEN/);
  for (const page of ['configuration', 'mcp', 'models', 'external-agents']) {
    const manual = readFileSync(installedPath('docs', `${page}.md`), 'utf8');
    const examples = [...manual.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text.replaceAll('…', 'x')));
    expect(examples).not.toEqual([]);
    for (const example of examples) expect(isValid(example) || isValid.errors).toBe(true);
  }
});

test.each(['prot: 1', 'port: 70000', 'mode: yolo', 'slack: {tokn: x}', 'admins: [ada]'])('it refuses %s', (text) => {
  expect(isValid(parse(text))).toBe(false);
});
