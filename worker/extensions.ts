import { externalAgents } from './acp/index.ts';
import { attachments } from './attachments/index.ts';
import { moves } from './checkpoints/moves.ts';
import { compaction } from './compaction/index.ts';
import type { Extension, Parts } from './extension.ts';
import { guards } from './guards/index.ts';
import { hooks } from './hooks/index.ts';
import { instructions } from './instructions/index.ts';
import { mcp } from './mcp/index.ts';
import { memory } from './memory/index.ts';
import { modelRecovery } from './models/recovery.ts';
import { permissions } from './permissions/index.ts';
import { plugins } from './plugins/index.ts';
import { review } from './review/index.ts';
import { sandbox } from './sandbox/index.ts';
import { schedules } from './schedules/index.ts';
import { setup } from './setup/index.ts';
import { ship } from './ship/index.ts';
import { skills } from './skills/index.ts';
import { subagents } from './subagents/index.ts';
import { builtInTools } from './tools/index.ts';
import { repoErrands } from './workspace/errands.ts';

/** In the order that they are asked, which is also the order of their tools and of their parts of the prompt. */
export const EXTENSIONS: ((parts: Parts) => Extension)[] = [
  moves,
  guards,
  builtInTools,
  instructions,
  sandbox,
  permissions,
  repoErrands,
  setup,
  review,
  ship,
  attachments,
  memory,
  plugins,
  skills,
  subagents,
  mcp,
  hooks,
  schedules,
  modelRecovery,
  compaction,
  externalAgents,
];
