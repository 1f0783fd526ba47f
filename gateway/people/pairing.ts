// How people get in: a stranger by an admin's tap, and the first admin by a code from the terminal.
import { DAY_MS, HOUR_MS } from '../../base/clock.ts';
import { issueCode, liveCodes, takeCode } from '../../db/queries/codes.ts';
import type { IncomingMessage, Receipt } from '../../protocol/chat.ts';
import { inlineCode, literal, shorten } from '../../protocol/markdown.ts';
import type { Person, Role } from '../../protocol/policy.ts';
import type { Click } from '../intake/clicks.ts';
import type { Work } from '../sessions/work.ts';
import { ACCOUNTS, adminIds, changePerson, roleOf } from './accounts.ts';
import { hashCode, newCode, plainCode } from './codes.ts';

/** Keeps a crowd of strangers from flooding the admins. */
const MAX_WAITING = 20;
const VERDICTS = [
  { label: 'Admit', role: 'member', style: 'primary' },
  { label: 'Read-only', role: 'viewer', style: undefined },
  { label: 'Refuse', role: undefined, style: 'danger' },
] as const;

const named = ({ id, name }: Person) => `${literal(shorten(name, 60))} (${inlineCode(id)})`;
const cardKey = (hash: string, adminId: string) => `join:${hash}:${adminId}`;

/** Gives a stranger a code, and asks the admins. */
export async function askToJoin(work: Work, { sender, conversationId }: IncomingMessage): Promise<void> {
  const reply = (markdown: string) => work.post(conversationId, { kind: 'notice', markdown });
  const lead = `I only work for people who have been let in. You are ${inlineCode(sender.id)}.`;
  if ((await liveCodes(work.tx, 'join')).length >= MAX_WAITING) return reply(`${lead} Ask an admin to add you.`);

  const code = newCode(2);
  const hash = hashCode(code);
  const admins = await adminIds(work);
  await issueCode(work.tx, { purpose: 'join', hash, personId: sender.id, name: sender.name, conversationId }, HOUR_MS);
  const next =
    admins.length > 0
      ? 'I have asked the admins.'
      : 'I have no admin yet: if I am yours, send me the `/pair` line from my terminal.';
  reply(`${lead} Your pairing code is ${inlineCode(code)}, good for an hour. ${next}`);

  const buttons = VERDICTS.map(({ label, style }, index) => ({
    label,
    style,
    action: `join:${plainCode(code)}:${index}`,
  }));
  const wasRemoved = (await ACCOUNTS.get(work, sender.id))?.role === 'removed';
  const markdown = `**${literal(shorten(sender.name, 60))}** (${inlineCode(sender.id)}) ${wasRemoved ? 'was removed, and asks to come back' : 'asks to use me'}. Anyone can choose a name, so check that their code is ${inlineCode(code)}.`;
  for (const id of admins) work.post(id, { kind: 'card', key: cardKey(hash, id), markdown, buttons });
}

/** Returns what came of it, or nothing if the code is unknown or has expired. Without a role, it refuses them. */
export async function answerJoin(
  work: Work,
  hash: string,
  role: Role | undefined,
  by: Person,
): Promise<string | undefined> {
  const request = await takeCode(work.tx, 'join', hash);
  if (!request) return undefined;
  const person = { id: request.personId, name: request.name };
  // A code outlives a role given in another way, and must not take that away.
  const held = await roleOf(work, person);
  if (role && !held) {
    await changePerson(work, person, () => ({ role }));
    work.post(request.conversationId, {
      kind: 'notice',
      markdown: `${literal(by.name)} has let you in, as a ${role}. Send me your request again.`,
    });
  }
  if (!role) work.audit({ action: 'changed', person: by, detail: { pairing: person.id, to: 'refused' } });
  const markdown = held
    ? `${named(person)} already has the role ${held}. /team can change it.`
    : `${named(person)} was ${role ? `admitted as a ${role}` : 'refused'} by ${literal(by.name)}.`;
  for (const id of await adminIds(work)) work.post(id, { kind: 'card', revises: cardKey(request.hash, id), markdown });
  return markdown;
}

export async function joinByButton({ work, subject, index = -1, sender, role }: Click): Promise<Receipt> {
  const verdict = VERDICTS[index];
  if (role !== 'admin' || !verdict) return { outcome: 'refused', privately: 'Only an admin can let people in.' };
  if (await answerJoin(work, hashCode(subject), verdict.role, sender)) return { outcome: 'accepted' };
  return {
    outcome: 'ignored',
    privately: 'That code has expired or was already used. They can write to me for another.',
  };
}

/** A code for the terminal, as long as there is no admin. */
export async function offerFirstAdmin(work: Work): Promise<string | undefined> {
  if ((await adminIds(work)).length > 0) return undefined;
  const code = newCode(3);
  await issueCode(
    work.tx,
    { purpose: 'admin', hash: hashCode(code), personId: work.context.id, name: '', conversationId: '' },
    DAY_MS,
  );
  return code;
}

/** Returns the reply. */
export async function claimFirstAdmin(work: Work, sender: Person, code: string): Promise<string> {
  if ((await adminIds(work)).length > 0) return 'Only an admin can let someone in. Give the code to one of them.';
  if (!(await takeCode(work.tx, 'admin', hashCode(code))))
    return 'That code does not work. I print a new one each time that I start without an admin.';
  await changePerson(work, sender, () => ({ role: 'admin' }));
  work.afterCommit.push(() => work.context.log.info({ person: sender.id }, 'Paired the first admin'));
  return 'You are my first admin. Tell me what to do, or see /help. When others write to me, I will ask you about them.';
}
