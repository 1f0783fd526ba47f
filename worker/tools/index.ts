import { plural } from '../../protocol/markdown.ts';
import { type Extension, noticeReport, type Parts } from '../extension.ts';
import { ask } from './ask.ts';
import { backgroundOf, processTool } from './background.ts';
import { bash } from './bash.ts';
import { edit } from './edit.ts';
import { glob } from './glob.ts';
import { grep } from './grep.ts';
import { editCell } from './notebook.ts';
import { announcePlanMode, plan } from './plan.ts';
import { read } from './read.ts';
import { sendFile } from './send-file.ts';
import { showOpenTodos, todo } from './todo.ts';
import type { Tool } from './tool.ts';
import { webFetch } from './web/fetch.ts';
import { webSearch } from './web/search.ts';
import { write } from './write.ts';

export function builtInTools(parts: Parts): Extension {
  const { config, models, redactor } = parts;
  const processes = backgroundOf(parts);
  const tools: Tool[] = [
    ...[read(parts), grep, glob, edit, write, editCell],
    ...[bash(redactor, processes), processTool(redactor, processes)],
    ...[todo, ask, plan, sendFile(redactor), webFetch(parts)],
  ];
  const withSearch = [...tools, webSearch(parts)];
  return {
    tools(turn) {
      // This is asked first in every attempt, also in one that begins with an approved call.
      showOpenTodos(turn);
      processes.keepAlive(turn);
      return config.searxngUrl || models.canSearch(turn) ? withSearch : tools;
    },
    beforeStep: announcePlanMode,
    async beforeLeaving(turn) {
      if (turn.signal.aborted) await processes.stopAll(turn);
    },
    errands: {
      async stopProcesses(visit) {
        const count = await processes.stopAll(visit);
        return count > 0 ? noticeReport(`I stopped ${plural(count, 'background command')}.`) : { messages: [] };
      },
    },
    endSession: ({ sessionId }) => processes.end(sessionId),
    close: () => processes.close(),
  };
}
