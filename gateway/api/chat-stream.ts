import { findSession } from '../../db/queries/session-list.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import type { ChatEvent } from '../../protocol/api/chat.ts';
import type { Live } from '../../protocol/chat.ts';
import { growthOf } from '../../protocol/growth.ts';
import type { Context } from '../context.ts';
import { lookUp } from '../sessions/look-up.ts';
import { maySee } from '../sessions/visibility.ts';
import { seesAll } from '../trace/read.ts';
import type { ChatReader, Numbered } from './chat-reader.ts';
import { Bell, eventStream } from './event-stream.ts';
import type { ApiRequest } from './routing.ts';

type Preview = Pick<Live, 'text' | 'thinking' | 'activity'>;
const NOTHING_LIVE: Preview = { text: '', activity: '' };

/** Streams what the reader finds, with previews in between, until the session rests. */
export function streamChat(c: ApiRequest, context: Context, reader: ChatReader): Response {
  const { person, role } = c.var.caller;
  const bell = new Bell();
  let mustRead = true;
  let session: SessionRow | undefined;
  let showsThinking = false;
  function readAgain(): void {
    mustRead = true;
    bell.ring();
  }

  const read = () =>
    lookUp(context, async (work) => {
      const found = await reader.read(work.tx);
      if (found && found.session.id !== session?.id) showsThinking = await seesAll(work, found.session, person);
      session = found?.session;
      return found;
    });

  function preview(): Preview {
    const live = session && context.live.get(reader.watching ? session.conversationId : reader.conversation);
    // Someone else's conversation may have gone on to another session.
    return live && (!reader.watching || live.stopAction.includes(reader.sessionId)) ? live : NOTHING_LIVE;
  }

  const stillOpen = () =>
    lookUp(context, async (work) => {
      const row = await findSession(work.tx, session?.id ?? reader.sessionId);
      return row !== undefined && maySee(work, person, row);
    });

  return eventStream(c, context, {
    stillOpen: role === 'admin' ? undefined : stillOpen,
    onKeepAlive: readAgain,
    async run(stream, ended) {
      const send = ({ event, id }: Numbered) => stream.writeSSE({ event: event.type, data: JSON.stringify(event), id });
      const followed = new Set<string>();
      function follow(conversation: string): void {
        if (followed.has(conversation)) return;
        followed.add(conversation);
        context.signals.onPosted(conversation, ended, readAgain);
        context.live.follow(conversation, ended, bell.ring);
        readAgain();
      }
      follow(reader.conversation);
      context.signals.on('missed', ended, readAgain);
      ended.addEventListener('abort', bell.ring);

      await send({ event: { type: 'session', sessionId: reader.sessionId }, id: reader.eventId });
      for (let shown = NOTHING_LIVE; !ended.aborted; await bell.wait()) {
        while (mustRead) {
          mustRead = false;
          const found = await read();
          for (const each of found?.events ?? []) await send(each);
          if (!found || found.events.at(-1)?.event.type === 'result') return;
          mustRead ||= found.more;
          follow(found.session.conversationId);
        }
        const live = preview();
        for (const event of changesFrom(shown, live))
          if (showsThinking || event.type !== 'thinking') await send({ event });
        shown = live;
      }
    },
  });
}

function* changesFrom(shown: Preview, { text, thinking = '', activity }: Preview): Generator<ChatEvent> {
  const thought = shown.thinking ?? '';
  if (thinking !== thought) yield { type: 'thinking', ...growthOf(thought, thinking) };
  if (text !== shown.text) yield { type: 'text', ...growthOf(shown.text, text) };
  if (activity && activity !== shown.activity) yield { type: 'tool', activity };
}
