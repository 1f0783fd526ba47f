import { turnTag } from '../../adapters/adapter.ts';
import type { PendingInput } from '../../db/queries/inbox.ts';
import type { IncomingMessage, Receipt } from '../../protocol/chat.ts';
import { isActive } from '../../protocol/events.ts';
import { formatBytes } from '../../protocol/files.ts';
import type { Input } from '../../protocol/input.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { inlineCode, literal, plural, shorten } from '../../protocol/markdown.ts';
import type { Role } from '../../protocol/policy.ts';
import { isCommand, runCommand } from '../commands/run.ts';
import { liveOf } from '../sessions/dispatch.ts';
import type { Session } from '../sessions/session.ts';
import { announceReady, finishTurn, submit } from '../sessions/turns.ts';
import type { Work } from '../sessions/work.ts';
import { DUPLICATE, store } from './store.ts';

const NOTHING_ASKED = 'Tell me what to do, such as “the date test fails, fix it”. /help lists my commands.';

export async function admitMessage(work: Work, message: IncomingMessage, role: Role): Promise<Receipt> {
  const { conversationId, sender, place, threadless } = message;
  const current = await work.sessionOf(conversationId);
  const open = current && (await openInputFor(current, message));
  if (!open && !isForUs(message, current)) return { outcome: 'ignored' };
  const session = current ?? (await work.newSession(conversationId, sender, place));
  const sessionId = session.row.id;
  const notify = (markdown: string) => work.post(conversationId, { kind: 'notice', markdown });

  const { attachments, complaints } = sortAttachments(message, open);
  const { input: part, gatherUntil } = inputOf(session, { ...message, attachments }, open);
  const { input, cuts } = withinLimits(open ? joined(open.input, part) : part, open?.input);
  const refusal = open ? undefined : await refusalOf(session, part, complaints);
  const command = !open && !refusal && (threadless || isCommand(input.text.trim()));
  const state = refusal ? 'refused' : command || open ? 'handled' : 'pending';
  const id = await store(
    work,
    message,
    state === 'pending' ? { sessionId, state, input, gatherUntil } : { sessionId, state },
  );
  if (!id) return DUPLICATE;
  if (refusal) {
    notify(refusal);
    return { outcome: 'refused' };
  }

  const pending = { id, conversationId, sender, input, gatherUntil };
  const remarks = complaints.length > 0 ? [...complaints, 'I am going by the rest.', ...cuts] : cuts;
  if (remarks.length > 0) notify(remarks.join(' '));
  if (command) await runCommand({ session, pending, role, threadless });
  else if (open) await session.revise({ ...open, input, gatherUntil });
  else await submit(session, pending);
  return { outcome: 'accepted' };
}

/** A bare mention had nothing above it after all. If it opened a turn, whatever was said after it opens the next. */
export async function dropEmpty(session: Session, { id, conversationId }: PendingInput): Promise<void> {
  const opened = id === session.row.openingInputId;
  await session.settle(id, 'dropped');
  if (!opened || (await session.pending()).length === 0)
    session.work.post(conversationId, { kind: 'notice', markdown: NOTHING_ASKED, endsPreview: opened });
  if (!opened) return announceReady(session);
  session.append({ type: 'turn_ended', outcome: 'done' });
  await finishTurn(session, 'done');
}

function isForUs(message: IncomingMessage, session: Session | undefined): boolean {
  const { addressed, gather, text } = message;
  if (message.turnTag !== undefined)
    return session !== undefined && isActive(session.row.status) && turnTag(liveOf(session)) === message.turnTag;
  if (addressed) return true;
  return session !== undefined && !gather?.onlyJoins && (!session.row.muted || isCommand(text.trim()));
}

/** The album or paste that this message is a further part of. */
async function openInputFor(
  session: Session,
  { gather, sender, conversationId, text }: IncomingMessage,
): Promise<PendingInput | undefined> {
  const isOwn = (pending: PendingInput) => pending.sender.id === sender.id && pending.conversationId === conversationId;
  const last = gather && (await session.pending()).findLast(isOwn);
  // A short command is meant as one, also straight after a long paste.
  const interrupts = text.length < 100 && isCommand(text.trim());
  return last?.gatherUntil && last.input.gatherKey === gather?.key && !interrupts ? last : undefined;
}

/** `gatherUntil` is set unless the message is whole as it stands. */
function inputOf({ work, row, now }: Session, message: IncomingMessage, open: PendingInput | undefined) {
  const { attachments, files, gather } = message;
  const clean = (text: string) => work.context.redactor.text(text.replaceAll('\r\n', '\n')).toWellFormed();
  const text = clean(message.text);
  const historyRef = row.turn === 0 ? message.historyRef : undefined;
  const waitMs = gather?.waitMs ?? 0;
  const input: Input = {
    text: text.trim(),
    quoted: message.quoted && clean(message.quoted),
    attachments,
    files,
    historyRef,
  };
  // The space at the ends of a part is in the middle of the whole.
  if (open || waitMs > 0) Object.assign(input, { text, midLine: gather?.midLine });
  if (waitMs > 0) input.gatherKey = gather?.key;
  const isWhole = !attachments && !historyRef && !open && waitMs === 0;
  return { input, gatherUntil: isWhole ? null : new Date(now.getTime() + waitMs) };
}

function joined(first: Input, next: Input): Input {
  // Each part of a reply may quote the same message.
  const quotes = first.quoted === next.quoted ? [first.quoted] : [first.quoted, next.quoted];
  return {
    ...first,
    text: [first.text, next.text].filter(Boolean).join(first.midLine ? '' : '\n'),
    quoted: quotes.filter(Boolean).join('\n\n') || undefined,
    attachments: [...(first.attachments ?? []), ...(next.attachments ?? [])],
    midLine: next.midLine,
  };
}

/** `cuts` tells of a limit when it is first passed, and not again for each further part. */
function withinLimits(input: Input, before: Input | undefined) {
  const cuts: string[] = [];
  function cut(what: string, maxChars: number, text: string, earlier = '') {
    if (text.length > maxChars && earlier.length < maxChars - 1)
      cuts.push(`${what} is over my limit of ${plural(maxChars, 'character')}, so I am going by its start.`);
    return shorten(text, maxChars);
  }
  const text = cut('That message', LIMITS.messageChars, input.text, before?.text);
  const quoted = input.quoted && cut('The quoted text', LIMITS.quotedChars, input.quoted, before?.quoted);
  return { input: { ...input, text, quoted }, cuts };
}

function sortAttachments({ attachments = [], unreadable }: IncomingMessage, open?: PendingInput) {
  const fresh = attachments.filter(({ ref }) => !open?.input.attachments?.some((each) => each.ref === ref));
  const tooBig = fresh.filter(({ bytes = 0 }) => bytes > LIMITS.fileBytes);
  const usable = fresh.filter((attachment) => !tooBig.includes(attachment));
  const kept = usable.slice(0, Math.max(0, LIMITS.filesPerMessage - (open?.input.attachments?.length ?? 0)));
  const complaints = [
    unreadable && `I cannot read a ${literal(unreadable)}.`,
    ...tooBig.map(({ name }) => `${inlineCode(name)} is over my limit of ${formatBytes(LIMITS.fileBytes)}.`),
    kept.length < usable.length &&
      `I take ${LIMITS.filesPerMessage} files at a time, so I left out the last ${usable.length - kept.length}.`,
  ];
  return {
    attachments: kept.length > 0 ? kept : undefined,
    complaints: complaints.filter((each) => typeof each === 'string'),
  };
}

async function refusalOf(session: Session, input: Input, complaints: string[]) {
  if (!input.text && !input.attachments && !input.files && !input.quoted) {
    if (complaints.length > 0)
      return `${complaints.join(' ')} Send the part that matters as text, a picture or a smaller file.`;
    // A bare mention under an alert is a request too.
    if (!input.historyRef) return NOTHING_ASKED;
  }
  if (input.text.length > LIMITS.messageChars) {
    return `That message is over my limit of ${plural(LIMITS.messageChars, 'character')}. Send the part that matters, or attach it as a file.`;
  }
  if (!isCommand(input.text) && (await session.pending()).length >= LIMITS.pendingMessagesPerSession) {
    return `${plural(LIMITS.pendingMessagesPerSession, 'message')} are waiting here already, so I did not take this one. Send it later, or /stop.`;
  }
  return undefined;
}
