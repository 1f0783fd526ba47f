// A waiting turn has exactly one open approval. It is a row and a card; no process or timer stands behind it.
import { type ApprovalRow, closeApproval, findOpenApproval, insertApproval } from '../../db/queries/approvals.ts';
import type { Ask, Decision } from '../../protocol/ask.ts';
import type { Outgoing } from '../../protocol/chat.ts';
import { newId, platformOf } from '../../protocol/ids.ts';
import { inlineCode, literal, plural, shorten, visible } from '../../protocol/markdown.ts';
import type { Person } from '../../protocol/policy.ts';
import { raiseBudget } from '../budgets/meter.ts';
import { storeFile } from '../files.ts';
import { API_PLATFORM } from '../identity.ts';
import { roleOf } from '../people/accounts.ts';
import type { Session } from '../sessions/session.ts';
import type { Work } from '../sessions/work.ts';
import { othersToAsk } from './approvers.ts';
import { cardFor, closedCard, openCard, overflows } from './cards.ts';

const PATCHBAY: Person = { id: 'patchbay', name: 'Patchbay' };

const roomIn = (conversationId: string) => ({ whole: platformOf(conversationId) === API_PLATFORM });

/** Parks the turn on a question of the gateway's own. */
export function ask(session: Session, question: Ask): Promise<void> {
  session.append({ type: 'asked', ask: question });
  return raise(session, question);
}

/** Follows an `asked` event. */
export async function raise(session: Session, question: Ask): Promise<void> {
  const { work } = session;
  const { id: sessionId, conversationId, principal } = session.row;
  if (question.kind === 'continue' && question.parked) {
    session.append({ type: 'decided', choice: 'allow', by: PATCHBAY });
    return session.setStatus('queued');
  }
  const id = newId('ask');
  const others = await othersToAsk(session, question);
  const copiedTo = (others ?? []).filter((personId) => personId !== conversationId);
  await insertApproval(work.tx, { id, sessionId, conversationId, ask: question, copiedTo });

  const preface = await prefaceFor(session, question);
  for (const place of [conversationId, ...copiedTo]) {
    const room = roomIn(place);
    const card = cardFor(question, room);
    const here = place === conversationId;
    if (!here) card.subject = `${literal(principal?.name ?? '')} needs you, for ${workOf(session)}.\n\n${card.subject}`;
    else if (others)
      card.hints.push(
        copiedTo.length > 0
          ? `This needs someone else’s tap, so I have asked ${plural(copiedTo.length, 'other')} by DM.`
          : 'This needs the tap of an admin or an approver.',
      );
    if (preface && !room.whole) work.post(place, here ? preface : { ...preface, endsPreview: false });
    work.post(place, { kind: 'card', key: keyOf(id, place, conversationId), ...openCard(id, card), endsPreview: here });
  }
  session.setStatus('waiting');
}

const workOf = ({ row }: Session) => `“${literal(row.title ?? '')}” in ${inlineCode(row.repo ?? '')}`;

const keyOf = (id: string, place: string, home: string) => (place === home ? id : `${id}:${place}`);

/** Changes the card wherever it was shown. */
export function reviseCards(
  work: Work,
  { id, conversationId, copiedTo }: ApprovalRow,
  revise: (room: { whole: boolean }, isCopy: boolean) => Pick<Outgoing, 'markdown' | 'buttons'>,
): void {
  for (const place of [conversationId, ...copiedTo])
    work.post(place, {
      kind: 'card',
      revises: keyOf(id, place, conversationId),
      ...revise(roomIn(place), place !== conversationId),
    });
}

/** The full text of what the card has to shorten. */
async function prefaceFor({ row, work }: Session, question: Ask): Promise<Outgoing | undefined> {
  if ((question.kind !== 'plan' && question.kind !== 'tool') || !overflows(question)) return undefined;
  if (question.kind === 'plan') return { kind: 'answer', markdown: question.plan, endsPreview: true };
  const name = question.detail.language === 'diff' ? 'change.diff' : 'request.txt';
  const file = await storeFile(
    work.tx,
    row.id,
    { name, mediaType: 'text/plain' },
    Buffer.from(visible(question.detail.text)),
  );
  return { kind: 'notice', markdown: 'In full, for the request below.', file };
}

export const openApprovalOf = async ({ row, work }: Session) =>
  row.status === 'waiting' ? findOpenApproval(work.tx, row.id) : undefined;

/** Closes the card, and lets the decision change the session. The caller queues or ends the turn. */
export async function settleApproval(
  session: Session,
  approval: ApprovalRow,
  decision: Decision | 'cancelled',
  by: Person,
): Promise<void> {
  const { row, work } = session;
  const { id, ask: question } = approval;
  const choice = decision === 'cancelled' ? decision : decision.choice;
  await closeApproval(work.tx, id, choice, by);
  session.audit('decided', by, { choice, ...essenceOf(question, choice) });
  const mayWiden = choice === 'always' && (await roleOf(work, by)) === 'admin';
  const buttons = mayWiden ? [{ label: 'Use in the whole repo', action: `widen:${id}` }] : undefined;
  reviseCards(work, approval, (room, isCopy) => ({
    markdown: (isCopy ? `For ${workOf(session)}:\n\n` : '') + closedCard(cardFor(question, room), decision, by.name),
    buttons,
  }));
  if (decision === 'cancelled') return;

  session.append({ type: 'decided', callId: 'callId' in question ? question.callId : undefined, by, ...decision });
  if (question.kind === 'tool' && decision.choice === 'always')
    row.allowRules = [...new Set([...row.allowRules, ...question.rules])];
  if (question.kind === 'plan' && decision.choice === 'allow' && row.mode === 'plan') row.mode = 'acceptEdits';
  if (question.kind === 'budget' && decision.choice === 'allow') await raiseBudget(session);
  if (question.kind === 'repo') row.repo = decision.answer ?? null;
}

function essenceOf(question: Ask, choice: string) {
  if (question.kind !== 'tool') return { on: question.kind };
  const { detail, rules, callId } = question;
  return { on: shorten(detail.text, 2000), rules: choice === 'always' ? rules : undefined, callId };
}
