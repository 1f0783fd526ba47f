import { z } from 'zod';
import { Label, RepoName } from '../protocol/frames.ts';
import { flag, fromEnv, httpUrl, listOf, token, wholeNumber } from '../protocol/settings.ts';
import { ATTACHMENT_SETTINGS } from './attachments/config.ts';
import { COMPACTION_SETTINGS } from './compaction/config.ts';
import { HOOK_SETTINGS } from './hooks/config.ts';
import { MCP_SETTINGS } from './mcp/config.ts';
import { MODEL_SETTINGS } from './models/config.ts';
import { SANDBOX_SETTINGS } from './sandbox/config.ts';
import { SHIP_SETTINGS } from './ship/config.ts';
import { TOOL_SETTINGS } from './tools/config.ts';

const secret = { secret: true };

/** `path`, `url` or `name=…`. Without a name, the last part of the path is the name. */
const Repo = z
  .string('expected a path or a git URL')
  .transform((entry) => {
    const [, name, source = entry] = entry.match(/^([^=/:\\]+?)\s*=\s*(.*)$/) ?? [];
    return { name, source };
  })
  .pipe(
    z.object({ name: RepoName.or(z.undefined()), source: z.string().regex(/^[^-]/, 'expected a path or a git URL') }),
  );

export const WorkerConfig = z.object({
  gatewayUrl: fromEnv(
    'PATCHBAY_GATEWAY_URL',
    listOf(httpUrl('http://127.0.0.1:7420'))
      .transform((urls) => (urls.length > 0 ? urls : undefined))
      .optional(),
  ),
  workerToken: fromEnv('PATCHBAY_WORKER_TOKEN', token.optional(), secret),
  repos: fromEnv('PATCHBAY_REPOS', listOf(Repo).default([])),
  inPlace: fromEnv('PATCHBAY_IN_PLACE', listOf(RepoName).default([])),
  capacity: fromEnv('PATCHBAY_CAPACITY', wholeNumber(1, 10_000).default(100)),
  labels: fromEnv('PATCHBAY_LABELS', listOf(Label).default([])),
  pooled: fromEnv('PATCHBAY_POOLED', flag.default(false)),
  drainSeconds: fromEnv('PATCHBAY_DRAIN_SECONDS', wholeNumber(0, 86_400).default(30)),
  allowPlainHttp: fromEnv('PATCHBAY_ALLOW_PLAIN_HTTP', flag.default(false)),
  gatewayCa: fromEnv('PATCHBAY_GATEWAY_CA', z.string('expected the path of a PEM file').optional()),
  ...MODEL_SETTINGS,
  ...COMPACTION_SETTINGS,
  ...TOOL_SETTINGS,
  ...ATTACHMENT_SETTINGS,
  ...SANDBOX_SETTINGS,
  ...HOOK_SETTINGS,
  ...MCP_SETTINGS,
  ...SHIP_SETTINGS,
});
export type WorkerConfig = z.infer<typeof WorkerConfig>;
