import { z } from 'zod';
import { PlatformsConfig } from '../adapters/config.ts';
import { Mode } from '../protocol/policy.ts';
import { fromEnv, listOf, oneOf, token, wholeNumber } from '../protocol/settings.ts';
import { HOUSEKEEPING_SETTINGS } from './housekeeping/config.ts';
import { LINK_SETTINGS } from './link/config.ts';

const EXPECTED_PERSON = 'expected ids such as telegram:123456 or slack:U0ABC123, not names';

export const PersonId = z
  .string(EXPECTED_PERSON)
  .regex(/^(telegram:\s*\d+|slack:\s*[UW][A-Z0-9]+)$/i, EXPECTED_PERSON)
  .transform((id) => id.toLowerCase().replace(/:\s*(.*)/, (_, user: string) => `:${user.toUpperCase()}`));

export const GatewayConfig = z.object({
  host: fromEnv('PATCHBAY_HOST', z.string('expected an address such as 127.0.0.1').default('127.0.0.1')),
  port: fromEnv('PATCHBAY_PORT', wholeNumber(0, 65535).default(7420)),
  publicUrl: fromEnv(
    'PATCHBAY_PUBLIC_URL',
    z
      .url({ protocol: /^https?$/, error: 'expected a URL such as https://patchbay.example.com', abort: true })
      .refine((url) => new URL(url).href === `${new URL(url).origin}/`, 'expected a scheme and a host, with no path')
      .optional(),
  ),
  databaseUrl: fromEnv(
    'PATCHBAY_DATABASE_URL',
    z
      .url({
        protocol: /^postgres(ql)?$/,
        error:
          'expected a URL such as postgres://user:password@host/patchbay, with any punctuation in the password percent-encoded',
      })
      .optional(),
    { secret: true },
  ),
  databaseWaitSeconds: fromEnv('PATCHBAY_DATABASE_WAIT_SECONDS', wholeNumber(0, 3600).default(60)),
  unreadySeconds: fromEnv('PATCHBAY_UNREADY_SECONDS', wholeNumber(0, 5).default(3)),
  adminToken: fromEnv('PATCHBAY_ADMIN_TOKEN', token.optional(), { secret: true }),
  admins: fromEnv('PATCHBAY_ADMINS', listOf(PersonId).default([])),
  members: fromEnv('PATCHBAY_MEMBERS', listOf(PersonId).default([])),
  slackWorkspaceRole: fromEnv('PATCHBAY_SLACK_WORKSPACE_ROLE', oneOf(['viewer', 'member']).optional()),
  mode: fromEnv('PATCHBAY_MODE', oneOf(Mode.options).default('acceptEdits')),
  forgeWebhookSecret: fromEnv('PATCHBAY_FORGE_WEBHOOK_SECRET', token.optional(), { secret: true }),
  ...HOUSEKEEPING_SETTINGS,
  ...LINK_SETTINGS,
  ...PlatformsConfig.shape,
});
export type GatewayConfig = z.infer<typeof GatewayConfig>;
