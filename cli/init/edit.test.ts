import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseEnv } from '../config-files.ts';
import { setInEnv, setInYaml } from './edit.ts';

test.each([
  ['', 'KEY=new\n'],
  ['# ours\nA = 1', '# ours\nA = 1\nKEY=new\n'],
  ['A=1\r\n\r\nexport key="o # ld"  # why\r\nB=2', 'A=1\r\n\r\nexport KEY=new  # why\r\nB=2'],
  ['KEY=first\n# KEY=off\nKEY=last#1\n', 'KEY=first\n# KEY=off\nKEY=new\n'],
])('in a .env of %j, only the line that counts changes', (before, after) => {
  expect(setInEnv(before, 'KEY', 'new')).toBe(after);
});

test('a value is written so that it reads back, or is refused', () => {
  const value = fc.stringMatching(/^[!#-~]([ !#-~]*[!#-~])?$/);
  const property = fc.property(value, (text) => {
    expect(parseEnv(setInEnv('KEY=old # note\nB=2', 'KEY', text), '')).toEqual({ KEY: text, B: '2' });
  });
  fc.assert(property, { seed: 1 });
  expect(() => setInEnv('', 'KEY', 'a\nPATCHBAY_MODE=auto')).toThrow('cannot be written on one line');
});

const UNTOUCHED = '# Ours\nport:   7421    # not the usual\n\nhooks:\n    -   event: Stop\n';

test.each([
  ['', ['model'], 'a/b', 'model: a/b\n'],
  ['model: x/y # why\n', ['model'], 'a/b', 'model: a/b # why\n'],
  ['model:\n', ['model'], 'a/b', 'model: a/b\n'],
  ['repos:\n  - a # mine\n', ['repos'], ['a', 'b'], 'repos:\n  - a # mine\n  - b\n'],
  ['repos: [a]\n', ['repos'], ['a', 'b'], 'repos: [a, b]\n'],
  ['mcpServers:\n', ['mcpServers', 'a.b'], { url: 'u' }, 'mcpServers:\n  a.b:\n    url: u\n'],
  [
    'slack:\n  # the app\n  appToken: x\n',
    ['slack', 'botToken'],
    'y',
    'slack:\n  # the app\n  appToken: x\n  botToken: y\n',
  ],
])('in a config.yaml with %j, the rest stays byte for byte', (before, keys, value, after) => {
  const ending = before && '\n# More\ncapacity:   3\n';
  for (const end of ['\n', '\r\n']) {
    const file = (middle) => `${UNTOUCHED}${middle}${ending}`.replaceAll('\n', end);
    expect(setInYaml(file(before), keys, value)).toBe(file(after));
  }
});

test('whatever the layout and the value, the file then holds what it held and that value', () => {
  const layouts = ['{port: 1} # c', '  port: 1 # c', '---\nport: 1 # c\n...\n', 'model: |\n  old\nport: 1 # c'];
  const property = fc.property(fc.constantFrom(...layouts), fc.string(), (text, value) => {
    const edited = setInYaml(text, ['model'], value);
    expect([parse(edited), edited.includes('# c')]).toEqual([{ port: 1, model: value }, true]);
  });
  fc.assert(property, { seed: 1 });
});
