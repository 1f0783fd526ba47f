import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../test/support/scratch.ts';
import { indexOf } from './listing.ts';
import { readSkill } from './skill.ts';
import { fillIn } from './template.ts';

const origin = { kind: 'repo', name: 'app', folder: 'x', place: '`SKILL.md`' };
const read = (frontmatter, folder = 'x') => readSkill(`---\n${frontmatter}\n---\nBody`, folder, origin);

test.each([
  'allowed-tools: Bash(git log:*), Read',
  'allowed_tools: Bash(git log:*) Read',
  'Allowed-Tools: [Bash(git log:*), Read]',
  'allowedTools:\n- Bash(git log:*)\n- Read',
  'allowed-tools: “Bash(git log:*), Read”',
])('%j names two rules', (line) => {
  expect(read(line).value.allowedTools).toEqual(['Bash(git log:*)', 'Read']);
});

test('fields may be empty or spelled loosely, and a folder gives the name', () => {
  expect(read('model:\nuser-invocable: No\npaths: [*.{ts,tsx}, docs/]', 'Code Review').value).toMatchObject({
    name: 'code-review',
    description: 'Body',
    model: undefined,
    forPeople: false,
    paths: ['*.{ts,tsx}', 'docs/'],
  });
  expect(read('', '3d').problem).toContain('Rename the folder');
});

test('variables are filled in once, and arguments that have no place are appended', () => {
  const values = { argument: 'a $CLAUDE_SKILL_DIR', variables: { SKILL_DIR: 'here' } };
  expect(fillIn('$ARGUMENTS[0] in $PATCHBAY_SKILL_DIR for $5, $CLAUDE_OTHER: $ARGUMENTS', values)).toEqual([
    { text: 'a in here for $5, $CLAUDE_OTHER: a $CLAUDE_SKILL_DIR' },
  ]);
  expect(fillIn('Wow!`no`\n```!\nls $CLAUDE_SKILL_DIR\n```', values)).toEqual([
    { text: 'Wow!`no`\n' },
    { command: 'ls here' },
    { text: '\n\nArguments: a $CLAUDE_SKILL_DIR' },
  ]);
});

test('whatever the argument, bash gets it as text', () => {
  const cwd = scratchFolder();
  const unit = fc.constantFrom(...'a \n\'"`\\;|&*$', '$(echo b)', '!`echo c`', '$ARGUMENTS');
  const samples = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 50 });
  const commands = samples.map((argument) => {
    const pieces = fillIn('$ARGUMENTS !`printf "%s\\0" "$ARGUMENTS"`', { argument, variables: {} });
    expect(pieces).toHaveLength(3);
    return pieces[1].command;
  });
  const printed = execFileSync('bash', ['--norc', '-c', commands.join('\n')], { cwd, encoding: 'utf8' });
  expect(printed.split('\0')).toEqual([...samples, '']);
});

test('the index stays within its budget, and names what it cannot describe', () => {
  const many = Array.from(
    { length: 100 },
    (_, index) => read(`description: ${'long '.repeat(200)}`, `s${index}`).value,
  );
  const [index] = indexOf(many);
  expect(index.length).toBeLessThan(8200);
  expect(index).toMatch(/- s0: long.*Also: .*s99$/s);
});
