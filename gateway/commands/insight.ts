import { memory } from '../memory/command.ts';
import { cost } from '../trace/cost.ts';
import { exportSession } from '../trace/export.ts';
import { trace } from '../trace/trace.ts';
import type { Command } from './command.ts';
import { openConsole } from './console.ts';

export const INSIGHT_COMMANDS: Command[] = [cost, trace, exportSession, memory, openConsole];
