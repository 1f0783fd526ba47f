import type { Command } from 'commander';
import { CreatedToken, SignInLink, Token, TokenScope } from '../../protocol/api/access.ts';
import { pathOf } from '../../protocol/api/paths.ts';
import { ask, listOf, send } from './client.ts';
import { choiceOption, noun, printing } from './command.ts';
import { named } from './named.ts';
import { type Columns, done, listing, outcome, when } from './output.ts';

const COLUMNS: Columns<Token> = {
  id: ({ id }) => id,
  name: ({ name }) => name,
  scope: ({ scope }) => scope,
  'made by': ({ createdBy }) => createdBy.name,
  used: ({ usedAt }) => when(usedAt) ?? 'never',
};

export function addAccessCommands(admin: Command): void {
  admin
    .command('console')
    .description('print a link that signs one browser in to the web console')
    .action(
      printing(async () => {
        const link = await ask(SignInLink, 'POST', 'sign-in-links');
        return outcome(link, `${link.url}\n\nIt works once, and expires ${when(link.expiresAt)}.`);
      }),
    );

  const [tokens, list] = noun(admin, 'tokens', 'list, make and revoke API tokens');
  list.action(
    printing(async () =>
      listing(
        await listOf(Token, 'tokens'),
        COLUMNS,
        'There are no named tokens. Make one with: patchbay admin tokens add NAME',
      ),
    ),
  );
  tokens
    .command('add <name>')
    .description('make a token, which is shown only once')
    .addOption(choiceOption('--scope <scope>', 'what it may do', TokenScope.options).default('read-only'))
    .action(
      printing(async (name: string, { scope }: { scope: TokenScope }) => {
        const made = await ask(CreatedToken, 'POST', 'tokens', { name, scope });
        return outcome(made, `${made.token}\n\nThis ${scope} token is shown only now.`);
      }),
    );
  tokens
    .command('revoke <token>')
    .description('revoke one, by its name or id')
    .action(
      printing(async (typed: string) => {
        const { id, name } = await named(Token, 'tokens', typed);
        await send('DELETE', pathOf`tokens/${id}`);
        return done(`Revoked ${name}.`);
      }),
    );
}
