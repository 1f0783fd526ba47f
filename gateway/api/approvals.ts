import { createRoute } from '@hono/zod-openapi';
import { type ApprovalRow, findApproval, openApprovals } from '../../db/queries/approvals.ts';
import { DecisionRequest, PendingApproval } from '../../protocol/api/approvals.ts';
import { PageQuery, pageOf } from '../../protocol/api/shared.ts';
import { Id } from '../../protocol/ids.ts';
import type { Person } from '../../protocol/policy.ts';
import { objectionTo } from '../approvals/approvers.ts';
import { cardFor, openCard } from '../approvals/cards.ts';
import type { Context } from '../context.ts';
import type { Inbox } from '../intake/inbox.ts';
import { identitiesOf, roleOf } from '../people/accounts.ts';
import { lookUp } from '../sessions/look-up.ts';
import type { Session } from '../sessions/session.ts';
import { maySee } from '../sessions/visibility.ts';
import { arrivalOf } from './chat.ts';
import { oldestFirst, pageThrough } from './paging.ts';
import { asCaller, byId, errors, fail, json, jsonBody, newRouter, noContent, openTo } from './routing.ts';

const list = createRoute({
  method: 'get',
  path: '/approvals',
  summary: 'List the requests that wait for a decision',
  ...openTo('viewer'),
  request: { query: PageQuery.extend({ sessionId: Id.optional() }) },
  responses: { 200: json(pageOf(PendingApproval), 'Oldest first'), ...errors },
});

const decide = createRoute({
  method: 'post',
  path: '/approvals/{id}',
  summary: 'Decide a request, as a tap on its card does',
  ...openTo('viewer'),
  request: { ...byId, body: jsonBody(DecisionRequest) },
  responses: noContent('Decided'),
});

/** Those who can see its session, and those whom the card reached in a chat. */
async function isShownTo({ work, row }: Session, { copiedTo }: ApprovalRow, person: Person): Promise<boolean> {
  if (await maySee(work, person, row)) return true;
  const reached = (await identitiesOf(work, person)).some((id) => id === row.principal?.id || copiedTo.includes(id));
  return reached && (await roleOf(work, person, row.repo)) !== undefined;
}

async function toPending(
  session: Session,
  { id, ask, createdAt }: ApprovalRow,
  person: Person,
): Promise<PendingApproval> {
  const { id: sessionId, title, repo, principal } = session.row;
  const card = cardFor(ask, { whole: true });
  const options = [];
  for (const option of card.options) if (!(await objectionTo(session, ask, option, person))) options.push(option);
  const shown = openCard(id, { ...card, options });
  return { id, sessionId, title, repo, requestedBy: principal, ask, ...shown, createdAt: createdAt.toISOString() };
}

export const approvalRoutes = (context: Context, inbox: Inbox) =>
  newRouter()
    .openapi(list, async (c) => {
      const { sessionId, ...query } = c.req.valid('query');
      const { person, readOnly } = c.var.caller;
      const page = await lookUp(context, async (work) => {
        const shown = [];
        for (const { approval, session: row } of await openApprovals(work.tx, sessionId)) {
          const session = work.adopt(row);
          const key = oldestFirst({ id: approval.id, createdAt: approval.createdAt.toISOString() });
          if (await isShownTo(session, approval, person)) shown.push({ session, approval, key });
        }
        const { items: found, nextCursor } = pageThrough(shown, query, ({ key }) => key);
        const items: PendingApproval[] = [];
        for (const { session, approval } of found)
          items.push({ ...(await toPending(session, approval, person)), ...(readOnly && { buttons: [] }) });
        return { items, nextCursor };
      });
      return c.json(page, 200);
    })
    .openapi(decide, async (c) => {
      const { id } = c.req.valid('param');
      const { outcome, privately = '' } = await asCaller(context, c, async (work, { person }) => {
        const approval = await findApproval(work.tx, id);
        const session = approval && (await work.session(approval.sessionId));
        if (!approval || !session || !(await isShownTo(session, approval, person)))
          return fail(404, `There is no request ${id}. GET /api/v1/approvals lists those that wait.`);

        const actions = openCard(id, cardFor(approval.ask)).buttons.map(({ action }) => action);
        const brief = (action: string) => action.replace(`:${id}`, '');
        const action =
          actions.find((each) => brief(each) === brief(c.req.valid('json').action)) ??
          fail(400, `action: expected ${actions.map(brief).join(', ') || 'a chat message, as this has no buttons'}.`);
        return inbox.admit(work, arrivalOf(person, session.row.id, { action }));
      });
      if (outcome !== 'accepted') fail(outcome === 'refused' ? 403 : 409, privately);
      return c.body(null, 204);
    });
