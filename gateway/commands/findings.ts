import type { Command } from './command.ts';

/** A worker reports data only when the API has asked, from a stand-in session. It waits in that session's log. */
export const keepFindings: Command['onReport'] = async (work, { sessionId }, value) => {
  const session = await work.session(sessionId);
  if (session?.row.turn === 0) session.append({ type: 'state', key: 'findings', value });
};
