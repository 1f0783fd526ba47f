// A worker's questions about memory. It names no scope: the session's row decides.
import { deleteMemories, listMemories } from '../../db/queries/memories.ts';
import { findSession } from '../../db/queries/session-list.ts';
import { literal } from '../../protocol/markdown.ts';
import { factLine, type MEMORY_CALLS, MEMORY_LIMITS, type MemoryOutcome } from '../../protocol/memory.ts';
import type { Person } from '../../protocol/policy.ts';
import { withOffers } from '../commands/offers.ts';
import type { Context } from '../context.ts';
import type { CallHandlers } from '../link/calls.ts';
import { atLeast, roleOf } from '../people/accounts.ts';
import type { Session } from '../sessions/session.ts';
import { transact } from '../sessions/transact.ts';
import type { Work } from '../sessions/work.ts';
import { addFact, MEMORY_FULL, searchWordsOf } from './facts.ts';
import { factOf, personalScopes, repoScopes, VIEWERS_CANNOT } from './scopes.ts';

const NOT_PRIVATE = {
  refusal: 'Personal memory works only in a person’s own private chat with you. Do not put this in the repo’s memory.',
};

export const MEMORY_HANDLERS: CallHandlers<keyof typeof MEMORY_CALLS> = {
  recallFacts: (context, sessionId, { about }) =>
    transact(context, async (work) => {
      const { repo, own } = await scopesOf(work, sessionId);
      // `a` and `to` would match nearly everything.
      const words = searchWordsOf(about.replace(/\b[a-z]{1,2}\b/gi, ' '));
      const all = (await listMemories(work.tx, [...repo, ...own], words)).map(factOf);
      let bytes = 0;
      const facts = all.filter((fact) => {
        bytes += Buffer.byteLength(factLine(fact));
        return bytes <= MEMORY_LIMITS.recalledBytes;
      });
      // In a fixed order, so that sessions share the model's cache of the prompt.
      return { facts: facts.sort((a, b) => a.id - b.id), leftOut: all.length - facts.length };
    }),

  searchFacts: (context, sessionId, { personal, query }) =>
    transact(context, async (work) => {
      const { repo, own } = await scopesOf(work, sessionId);
      if (personal && own.length === 0) return NOT_PRIVATE;
      const found = await listMemories(work.tx, personal ? own : repo, searchWordsOf(query), true);
      const lines = found.slice(0, MEMORY_LIMITS.found).map(factOf).map(factLine);
      if (found.length > lines.length) lines.push(`${found.length - lines.length} more. Search with other words.`);
      return { done: lines.join('\n') || 'Nothing found.' };
    }),

  saveFact: (context, sessionId, { personal, callId, text }) =>
    change(context, sessionId, personal, async (session, scopes, by) => {
      const scope = personal ? by.id : String(scopes[0]);
      const fact = { scope, text, key: `${sessionId}:${callId}`, source: { sessionId, by } };
      const saving = await addFact(session.work, scopes, fact);
      if (saving.outcome === 'full') return { refusal: MEMORY_FULL };
      if (saving.outcome === 'repeat') return { done: 'It was saved before.' };
      const saved = saving.row;
      if (saving.outcome === 'known') return { done: `It is saved, as #${saved.id}.` };
      const markdown = `I will remember ${personal ? 'about you' : 'for everyone on this repo'}: ${literal(saved.text)}`;
      const offers = [{ label: 'Forget it', command: `/memory forget ${saved.id}` }];
      session.post(withOffers({ kind: 'notice', markdown }, offers));
      return { done: `Saved as #${saved.id}.` };
    }),

  forgetFact: (context, sessionId, { personal, id }) =>
    change(context, sessionId, personal, async (session, scopes) => {
      const [gone] = await deleteMemories(session.work.tx, scopes, [id]);
      if (!gone) return { refusal: `There is no fact #${id} in ${personal ? 'personal' : 'the repo’s'} memory.` };
      session.post({ kind: 'notice', markdown: `I forgot: ${literal(gone.text)}` });
      return { done: `Forgot #${id}.` };
    }),
};

/** Takes no lock, so that reading memory costs no write to disk. */
async function scopesOf(work: Work, sessionId: string) {
  const row = await findSession(work.tx, sessionId);
  return { repo: repoScopes(row?.repo), own: row ? await personalScopes(work, row, row.principal) : [] };
}

/** Changes memory on the word of the running turn's principal, if they may. */
function change(
  context: Context,
  sessionId: string,
  personal: boolean,
  act: (session: Session, scopes: string[], by: Person) => Promise<MemoryOutcome>,
): Promise<MemoryOutcome> {
  return transact(context, async (work) => {
    const session = await work.session(sessionId);
    const by = session?.row.status === 'running' ? session.row.principal : undefined;
    if (!session || !by) return { refusal: 'The turn has ended.' };
    if (personal) {
      const scopes = await personalScopes(work, session.row, by);
      return scopes.length > 0 ? act(session, scopes, by) : NOT_PRIVATE;
    }
    if (!atLeast(await roleOf(work, by, session.row.repo), 'member')) return { refusal: VIEWERS_CANNOT };
    return act(session, repoScopes(session.row.repo), by);
  });
}
