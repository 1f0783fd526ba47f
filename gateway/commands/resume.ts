import { conversationsOf, pointConversation } from '../../db/queries/conversations.ts';
import { isVisible } from '../../db/queries/sessions.ts';
import { isActive } from '../../protocol/events.ts';
import { Id, platformOf } from '../../protocol/ids.ts';
import { inlineCode, literal } from '../../protocol/markdown.ts';
import { API_PLATFORM } from '../identity.ts';
import { atLeast, identitiesOf, roleOf } from '../people/accounts.ts';
import type { Session } from '../sessions/session.ts';
import { visibilityFor } from '../sessions/visibility.ts';
import type { Command, Invocation } from './command.ts';
import { sessions } from './sessions.ts';

const NOT_FOUND =
  'I know no such session that I can show here. /sessions lists them. To reach your sessions on another platform, join your accounts with /link in a DM.';

export const resume: Command = {
  name: 'resume',
  summary: 'Go on here with an earlier session',
  changesSession: true,
  async run(invocation, argument) {
    const { work, session: current, conversationId, sender, reply } = invocation;
    if (!argument) return sessions.run(invocation, '');
    const id = Id.safeParse(argument.toLowerCase().replaceAll('`', '')).data;
    if (id === current.row.id) return reply('That is this session.');
    const target =
      id && (await isVisible(work.tx, id, await visibilityFor(invocation))) ? await work.session(id) : undefined;
    const role = target && (await roleOf(work, sender, target.row.repo));
    if (!target || !role) return reply(NOT_FOUND);
    if (!atLeast(role, 'member') && !(await identitiesOf(work, sender)).includes(target.row.ownerId))
      return reply('Only a member can take over someone else’s session. You can ask in it where it is.');
    if (isActive(current.row.status))
      return reply('I am still working here. Let me finish, or /stop, and then resume.');

    // A terminal or a console looks in on a session without taking it from its people.
    if (platformOf(conversationId) !== API_PLATFORM) {
      if (isActive(target.row.status))
        return reply('That session is still working or waiting where it is. Resume it when it has finished.');
      await moveHere(invocation, target);
    }
    await pointConversation(work.tx, conversationId, target.row.id);
    reply(
      `Going on with **${literal(target.row.title ?? 'Untitled').trim()}**${target.row.repo ? `, on ${inlineCode(target.row.repo)}` : ''}.`,
    );
  },
};

/** Where it was gets a new session, so that what is said from now on reaches only those who can read it here. */
async function moveHere(
  { work, session: current, conversationId, sender }: Invocation,
  target: Session,
): Promise<void> {
  const { row } = target;
  for (const left of await conversationsOf(work.tx, row.id)) {
    if (platformOf(left) === API_PLATFORM) continue;
    const fresh = await work.newSession(left, { id: row.ownerId, name: '' }, target.place, { repo: row.repo });
    // Its thread goes on among people, and must not wake a new agent with every reply.
    fresh.row.muted = !row.private;
    work.post(left, {
      kind: 'notice',
      markdown: `${literal(sender.name)} has taken this session elsewhere. ${row.private ? 'Writing' : 'Mentioning me'} here starts a new one.`,
    });
  }
  Object.assign(row, { conversationId, placeId: current.row.placeId, private: current.row.private, muted: false });
  if (row.private) row.ownerId = sender.id;
}
