import { spawnSync } from 'node:child_process';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseRule } from '../../../protocol/rules.ts';
import { findProgram } from '../../../test/support/needs.ts';
import { scratchFolder, writeFiles } from '../../../test/support/scratch.ts';
import { catches, coverOf } from './cover.ts';
import { destructionIn } from './destructive.ts';
import { pathsReadBy } from './mentions.ts';
import { isReadOnly } from './read-only.ts';
import { readScript } from './script.ts';

const ECHO = 'Bash(echo:*)';

/** What would be offered, as in a sandbox. Nothing, if it would run unasked. */
function ask(text, allow = [], surroundings = {}) {
  const script = readScript(text);
  const changesFolder = script.commands.some(({ words }) => words[0].text === 'cd');
  const isFree = (command) => isReadOnly(command, { changesFolder, commitsHoldSecrets: false, ...surroundings });
  const { by, offer } = coverOf(text, script, allow.map(parseRule), isFree);
  return by ? undefined : { rules: offer };
}

const each = (forms, make) => forms.map(make);
const ASKS = [
  ...each(
    ['&&', '||', ';', '&', '|', '|&', '\n', '\r\n', '# b\n', '# b \\\n', '\\\\\n'],
    (by) => `echo a ${by} touch m`,
  ),
  ...each(['>', '>>', '>|', '&>', '&>>', '>&', '2>', '<>', '>/dev/null >', '1>', '3>'], (to) => `echo a ${to} m`),
  ...each(
    [
      '$(touch m)',
      '`touch m`',
      '"$(touch m)"',
      '"`touch m`"',
      '<(touch m)',
      '>(touch m)',
      '$(echo $(touch m))',
      '$(>m)',
    ],
    (it) => `echo ${it}`,
  ),
  ...each(
    [
      '${a:-$(touch m)}',
      '${a@P}',
      '${!a}',
      '${a:=b}',
      '${a[b]}',
      '${a:b}',
      '$((a))',
      '$((a[$(touch m)]))',
      '$[a]',
      '$"$(touch m)"',
    ],
    (it) => `echo ${it}`,
  ),
  ...each(
    [
      '>/dev/null$(touch m)',
      '>/dev/nullm',
      '>&2m',
      '{a}>/dev/null',
      '<<<$(touch m)',
      '</dev/tcp/localhost/1',
      '<$a',
      '<../a',
    ],
    (it) => `cat ${it}`,
  ),
  ...each(
    ['$\\\n(touch m)', '"$\\\n(touch m)"', "'", '"', 'a#b; touch m', '{a,$(touch m)}', '[$(touch m)]'],
    (it) => `echo ${it}`,
  ),
  ...each(
    [
      '<<E\n$(touch m)\nE',
      '<<-E\n\t$(touch m)\n\tE',
      '<<E\n`touch m`\nE',
      '<<E >m\na\nE',
      "<<'E\x01'\nE\x01\x01\ntouch m",
      "<<'E\x7f'\nE\x01\x7f\ntouch m",
      '<<E | sh\ntouch m\nE',
      '<<E\nE\\\n\ntouch m\nE',
    ],
    (it) => `cat ${it}`,
  ),
  ...each(
    [
      'PATH=.',
      'LD_PRELOAD=a',
      'CI=$(touch m)',
      'GIT_DIR=a',
      '>m',
      'coproc',
      'exec',
      'eval',
      'nohup',
      'env -S',
      'env PATH=.',
      'env -C a',
    ],
    (before) => `${before} echo a`,
  ),
  ...each(
    [
      'env',
      'env CI=1',
      'command',
      'nice',
      'nice -n 5',
      'timeout 5',
      'timeout -s KILL 5',
      'xargs',
      'xargs -I{}',
      'time',
      '!',
      'builtin',
    ],
    (before) => `${before} touch m`,
  ),
  ...[
    "bash -c 'touch m'",
    "bash -c 'echo a > m'",
    'bash -c "$a"',
    "bash -lc 'echo a'",
    "sh -c 'echo a &> m'",
    'bash a.sh',
    '. ./a.sh',
    "trap 'touch m' EXIT",
    'echo touch m | sh',
    'echo m | xargs touch',
    'echo -o m | xargs sort',
  ],
  ...[
    'echo() { touch m; }; echo',
    '(echo a) >m',
    '{ echo a; } >m',
    'if echo; then touch m; fi',
    'while touch m; do echo; done',
    'for PATH in .; do ls; done',
    'for a in $(touch m); do echo; done',
    'case a in a) touch m;; esac',
    '[[ a -eq b ]]',
    '((a))',
    'a=1; echo',
    'PATH=.',
    'export PATH=.',
    'printf -v PATH .',
    'read a',
    'alias ls=rm',
  ],
  ...[
    'echoes',
    './echo',
    'echo/../m',
    "'echo a'",
    'echo\\ a',
    'echo\u00a0a',
    'echo\ra',
    '{echo,a}',
    'ech?',
    '$a',
    '# echo',
    '/bin/ls',
    "$'\\x72m' a",
  ],
  ...each(['-o m a', '-ro m', '--output=m', '--compress-program=sh', '-T m', '*', '$a'], (it) => `sort ${it}`),
  ...each(
    ['-delete', '-exec touch m ;', '-execdir ls {} +', '-ok rm {} +', '-fprint m', '-fls m', '-fprintf m a', '*'],
    (it) => `find . ${it}`,
  ),
  ...each(
    ['-i s/a/b/ m', '-n "w m"', '-n "1e touch m"', '-n 1p -i m', '-n 1p --in-place m', '-f a', '-n "1p;w m"'],
    (it) => `sed ${it}`,
  ),
  ...[
    'uniq a m',
    'uniq - m',
    'rg --pre sh a',
    'rg -z a',
    'rg --hostname-bin=sh a',
    'diff -l a b',
    'tee m',
    "awk 'BEGIN{system(1)}'",
    'xxd a m',
    'tree -o m',
    'env',
    'less a',
    'file -C',
  ],
  ...each(
    [
      'diff --output=m',
      'log --output m',
      'diff --ext-diff',
      'show --textconv',
      'log --show-signature',
      'log --format=%GG',
      '-c core.pager=sh log',
      '-C a status',
      '--git-dir=a status',
      'branch m',
      'branch -D m',
      'tag m',
      'stash',
      'checkout .',
      'grep -Osh a',
      'config a.b c',
      'diff *',
    ],
    (it) => `git ${it}`,
  ),
  'cd a && git status',
  `echo ${'$('.repeat(1900)}`,
  '('.repeat(100_000),
];

const RUNS = [
  ...[
    'echo',
    `  "echo" 'a; touch m' "b > m" \\$\\(c\\) # && touch m`,
    'echo a && echo b | echo c; echo d\necho HEAD~1\n',
    'echo a 2>&1 >/dev/null',
    'echo a \\\n b',
    'echo $HOME ${USER} $(pwd)',
  ],
  ...[
    'ls -la src/*.ts',
    'cat a | grep -v b | sort -rn | uniq -c | head -5',
    'wc -l < a',
    "cat <<'E'\n$(touch m)\nE",
    'diff -u a b',
    "sed -n '10,20p' a",
    "find . -name '*.ts' -not -path './x/*' | xargs wc -l",
    'rg -n --glob "*.ts" a',
  ],
  ...[
    'git status -sb',
    'git log --oneline -5',
    'git diff --stat HEAD~1 -- src',
    'git branch -a',
    'cd src && ls',
    'for f in a b; do cat "$f"; done',
    'if grep -q a b; then echo y; else echo n; fi',
    "timeout 5 bash -c 'ls | wc -l'",
    'time CI=1 ls',
  ],
];

describe('with only echo and read-only commands allowed', () => {
  test.each(ASKS.map((text) => [text.slice(0, 40), text]))('%j asks', (_, text) =>
    expect(ask(text, [ECHO])).toBeDefined(),
  );
  test.each(RUNS)('%j runs', (text) => expect(ask(text, [ECHO])).toBeUndefined());

  test('brackets in a quoted here-document are not counted as nesting, unless it is never closed', () => {
    const opened = `cat <<'E'\n${'f(a) << b;\n'.repeat(3000)}`;
    expect([`${opened}E`, opened].map((text) => readScript(text).unread)).toEqual([undefined, true]);
  });

  test('where commits hold a secret, git may list but not show', () => {
    const asks = (text) => ask(text, [], { commitsHoldSecrets: true }) !== undefined;
    expect(
      ['git show HEAD', 'git log -p', 'git diff HEAD~1', 'git log -Sa', 'git log --stat', 'git status'].map(asks),
    ).toEqual([true, true, true, true, false, false]);
  });

  const NOISE = [
    ' ',
    ' ',
    '\n',
    '\t',
    '\r',
    '\\\n',
    'echo ',
    ';echo ',
    'm',
    '>m',
    '$(>m)',
    '`>m`',
    ';>m',
    '/dev/null',
    '>&',
    '\\',
    '\\\\',
    "'",
    '"',
    "''",
    '""',
    "$'",
    '${',
    '$(',
    '<<',
    '2>&1',
    '&&',
    ...'$#;&|<>(){}[]!=-12*~`',
  ];
  const { script: GRAMMAR } = fc.letrec((tie) => {
    const form = (...forms) =>
      fc
        .tuple(fc.constantFrom(...forms), tie('script'), tie('script'))
        .map(([make, a, b]) => make.replace('«a»', () => a).replace('«b»', () => b));
    const word = fc.constantFrom(
      'a',
      'm',
      '*',
      '-o',
      '-n',
      '1p',
      '-i',
      '"a b"',
      '$f',
      '-delete',
      '>m',
      '2>&1',
      '<a',
      '-',
      '-r',
      '.',
    );
    const program = fc.constantFrom(
      'echo',
      'cat',
      'sort',
      'uniq',
      'find',
      'sed',
      'ls',
      'grep a',
      'touch',
      'xargs cat',
      'xargs sort',
      'env',
      'timeout 5 cat',
      'nice sort',
      'command ls',
    );
    const simple = fc
      .tuple(program, fc.array(word, { maxLength: 3 }))
      .map(([name, words]) => [name, ...words].join(' '));
    const compound = form(
      '«a» | «b»',
      '«a»; «b»',
      '«a» && «b»',
      '(«a»)',
      '{ «a»; }',
      'echo "$(«a»)"',
      'cat <(«a»)',
      'echo `«a»`',
      "bash -c '«a»'",
      'cat <<E\n$(«a»)\nE\n«b»',
      "cat <<'E'\n«a»\nE\n«b»",
      'for f in *; do «a»; done',
      'if «a»; then «b»; fi',
      'echo ${f:-$(«a»)}',
      "echo '«a»'",
      'echo # «a»',
    );
    return { script: fc.oneof({ maxDepth: 3 }, simple, compound) };
  });

  test.each([
    [
      'noise',
      fc.string({ unit: fc.constantFrom(...NOISE), maxLength: 9, size: 'max' }).map((rest) => `echo ${rest}`),
      15_000,
    ],
    ['a grammar', GRAMMAR, 2500],
  ])(
    'real bash writes nothing and looks for no other program in any script from %s that may run',
    (_, scripts, numRuns) => {
      const allowed = [...new Set(fc.sample(scripts, { seed: 1, numRuns }))].filter((text) => !ask(text, [ECHO]));
      expect(allowed.length).toBeGreaterThan(300);
      const [cwd, bin] = [scratchFolder(), scratchFolder()];
      // Files that a glob would turn into flags.
      const files = { '-delete': '', '-om': '', a: 'm\n-o\nm\n' };
      writeFiles(cwd, files);
      for (const name of [
        'cat',
        'sort',
        'uniq',
        'find',
        'sed',
        'ls',
        'grep',
        'xargs',
        'env',
        'timeout',
        'nice',
        'bash',
        'echo',
        'touch',
      ])
        symlinkSync(findProgram(name), join(bin, name));
      const driver = `command_not_found_handle() { >"ran $1"; }
      while IFS= read -rd '' script; do
        (eval "$script"; wait) </dev/null &>/dev/null
        now=(*); [[ \${#now[@]} == 3 && -s a ]] || { printf '%q ' "$script"; exit; }
      done; echo clean`;
      const options = { cwd, env: { PATH: bin }, input: `${allowed.join('\0')}\0`, encoding: 'utf8' };
      const { stdout } = spawnSync(findProgram('bash'), ['--norc', '-O', 'dotglob', '-c', driver], options);
      expect([stdout, readdirSync(cwd).sort()]).toEqual(['clean\n', Object.keys(files)]);
    },
  );
});

describe('Always allow', () => {
  test.each([
    ['npm test -- date', ['npm test:*']],
    ['npm run lint:fix && git status -s', ['npm run lint:fix:*']],
    ['npm test 2>&1 | tail -20', ['npm test:*']],
    ['./test.sh a', ['./test.sh:*']],
    ['rm  -r "dist"', ['rm -r dist']],
    ['npm run --silent build', ['npm run --silent build']],
    ['yarn run node -v', ['yarn run node -v']],
    ['bash -c "npm test"', ['npm test:*']],
    ['cd app && CI=1 timeout 60 npm test', ['npm test:*']],
    ['sh -c "npm test"', ["sh -c 'npm test'"]],
    ['echo a | sh', ['echo a | sh']],
    ['echo a | sqlite3 db', ['echo a | sqlite3 db']],
    ['echo $A > m', ['echo $A > m']],
    ['a; b; c; d; e; f', ['a; b; c; d; e; f']],
    ['sh $A:*', []],
  ])('for %j offers %j', (command, rules) => {
    expect(ask(command).rules).toEqual(rules.map((rule) => `Bash(${rule})`));
  });

  const RUNNERS = ['sh', 'bash', '/bin/zsh', 'python3.12', 'node', 'perl', 'env', 'sudo', 'xargs', 'eval', 'npx'];

  test.each(RUNNERS)('never hands over %s', (runner) => {
    expect(ask(runner).rules).toEqual([]);
    for (const command of [`${runner} -`, `${runner} a`, `echo a | ${runner}`, `echo a | ${runner} -s b; ls`]) {
      const allow = [ECHO, ...ask(command).rules];
      expect(allow).not.toContain(`Bash(${runner})`);
      for (const rest of ['', ' -', ' a', ' -s b']) expect(ask(`echo m | ${runner}${rest}`, allow)).toBeDefined();
      expect(ask(`${runner} m`, allow)).toBeDefined();
    }
  });

  test.each([
    ["rm -r '~'", 'rm -r ~'],
    ["rm '*'", 'rm *'],
    ["rm 'a b'", 'rm a b'],
    ["dd 'of=~/a'", 'dd of=~/a'],
    ['rm a', 'rm a b'],
    ['npm test', 'npm testing'],
  ])('for %j does not cover %j', (command, other) => {
    expect(ask(other, ask(command).rules)).toBeDefined();
  });

  test('always covers the command that it was offered for', () => {
    const piece = fc.constantFrom('npm test', 'sh', 'tail', 'rm', ' a', ' ', ':*', '&&', "'b c'", ...'|;\n\'"$()~*>\\');
    const command = fc.oneof(fc.constantFrom(...ASKS.slice(0, -2)), fc.string({ unit: piece }));
    fc.assert(
      fc.property(command, fc.subarray([ECHO, 'Bash(rm a)']), (command, allow) => {
        const rules = ask(command, allow)?.rules ?? [];
        fc.pre(rules.length > 0);
        expect(ask(command, [...allow, ...rules])).toBeUndefined();
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe('deny rules', () => {
  test.each([
    ['git push origin', 'surely'],
    ['/usr/bin/git -C . "push"', 'surely'],
    ['echo $(git push)', 'surely'],
    ['f() { git push; }', 'surely'],
    ['cat <<E\n`git push`\nE', 'surely'],
    ['nohup env -i git push', 'surely'],
    ["find . -exec sh -c 'git push' ';'", 'surely'],
    ['eval git push', 'surely'],
    ['git $verb', 'perhaps'],
    ['$git push', 'perhaps'],
    ['git push "', 'surely'],
    ['git status', undefined],
    ['echo git push', undefined],
  ])('Bash(git push:*) catches %j: %s', (text, how) => {
    expect(catches(parseRule('Bash(git push:*)'), text, readScript(text))).toBe(how);
  });

  test.each(['"my file"', "'my file'", '“my file”', 'my\\ file'])(
    'a rule that spells a word as %s catches it',
    (word) => {
      const verdict = (text) => catches(parseRule(`Bash(rm ${word}:*)`), text, readScript(text));
      expect([verdict(`rm -f "my file"`), verdict(`rm my' 'file x`), verdict('rm my file')]).toEqual([
        'surely',
        'surely',
        undefined,
      ]);
    },
  );

  const destruction = (text) =>
    destructionIn(readScript(text), { root: '/w/repo', defaultBranch: async () => 'trunk' });

  test.each([
    ...[
      'sudo ls',
      '/usr/bin/sudo -i',
      'echo $(doas id)',
      "bash -c 'sudo ls'",
      'env -i sudo ls',
      'mkfs.ext4 /dev/sda',
      'dd if=a of=/dev/nvme0n1',
      'cat a > /dev/sda',
    ],
    ...each(
      [
        '/',
        '/*',
        '~',
        '~/src',
        '"$HOME"',
        '${HOME}/a',
        '..',
        '../other',
        'a/../../b',
        '/w/repo/../other',
        '/etc',
        '/tmp/*',
        '-- /',
      ],
      (path) => `rm -rf ${path}`,
    ),
    ...[
      'rm --recursive /usr',
      'cd / && rm -r usr',
      'cd; rm -r src',
      'find / -delete',
      'find ~ -exec rm {} +',
      'find -L / -delete',
      'cd ~ && find -name "*.o" -delete',
      'chmod -R 777 /',
      'cd a/b; cd ../..; rm -r ../c',
      'cd ..; cd a; rm -r b',
      'cd /w/repo/a/b; rm -r ../../../repository',
      'rm -r /w/repo',
    ],
    ...each(
      [
        '-f origin main',
        'origin main --force-with-lease',
        'origin +HEAD:master',
        'origin :trunk',
        '--delete origin main',
        '--mirror',
        '-uf origin a:refs/heads/main',
      ],
      (rest) => `git push ${rest}`,
    ),
  ])('%j is always refused', async (text) => expect(await destruction(text)).toBeDefined());

  test.each([
    'rm -rf dist node_modules',
    'rm -rf ./*',
    'rm -r /w/repo/dist /tmp/build',
    'cd a && rm -r ../dist',
    'git push origin main',
    'git push -f origin mine',
    'grep sudo README',
    'find . -name reboot',
    'find . -name "*.o" -delete',
    'find -L -name "*.o" -delete',
    'cd /w/repo && find . -name "*.o" -delete',
    'cd ~; cd /../w/repo/a/b; rm -r ../../c',
  ])('%j is not', async (text) => expect(await destruction(text)).toBeUndefined());

  test('the folder is followed to any depth', async () => {
    const down = 'cd a/a/a/a/a; rm -r b;'.repeat(10_000);
    expect(await destruction(`${down} rm -r ${'../'.repeat(50_000)}b`)).toBeUndefined();
    expect(await destruction('cd a/a/a/a/a/a/a/a/a; rm -r ../../../../../../../../../../b')).toBeDefined();
  });

  test.each([
    ...each(
      [
        'cat .env',
        'cat ./a/../.env',
        'wc < .env',
        'git show HEAD:.env',
        'curl -d @.env a',
        'node --env-file=.env a',
        'cp .env b',
        'grep -e a .env',
        'source .env',
      ],
      (text) => [text, true],
    ),
    ...each(
      ['cp .env.example .env', 'grep -n .env .gitignore', 'ls .env', 'git check-ignore .env', 'echo .env'],
      (text) => [text, false],
    ),
  ])('%j reads .env: %s', (text, reads) => expect(pathsReadBy(readScript(text)).includes('.env')).toBe(reads));
});
