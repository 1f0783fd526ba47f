// One thread, as the people in it see and use it.
import type { FakeArrival, FakeConversation, FakePerson, Fault, ShownMessage } from '../chat.ts';
import { toMarkup } from './content.ts';
import { type Envelope, eventCallback } from './envelope.ts';
import { addFile } from './files.ts';
import { BOT, type Json, messageEvent, TEAM, type Thread, type Workspace } from './workspace.ts';

export type Deliver = (type: Envelope['type'], payloads: Json[], line: string) => FakeArrival;

export const userIdOf = ({ id }: FakePerson) => id.replace('slack:', '');

const teamOf = (workspace: Workspace, user: string) => workspace.profiles.get(user)?.team_id ?? TEAM;

export function clickPayload(workspace: Workspace, channel: string, message: Json, label: string, as: FakePerson) {
  const value = message.buttons.find((each) => each.label === label)?.action;
  if (!value) throw new Error(`No button “${label}” on “${message.text}”`);
  const id = userIdOf(as);
  const block_id = message.blockIds[value];
  return {
    type: 'block_actions',
    api_app_id: BOT.app,
    team: { id: TEAM },
    user: { id, username: as.name.toLowerCase(), team_id: teamOf(workspace, id) },
    channel: { id: channel },
    actions: [{ type: 'button', action_id: value, value, block_id, action_ts: workspace.nextTs() }],
  };
}

export function openConversation(workspace: Workspace, thread: Thread, opener: FakePerson, deliver: Deliver) {
  const { channel } = thread;
  const isDirect = channel.startsWith('D');
  const line = () => (isDirect ? channel : thread.ts);

  /** Adds a message in Slack's own markup, and returns the events for it without sending them. */
  function write(markup: string, { as = opener, ...fields }: Json = {}) {
    const wire = {
      ts: workspace.nextTs(),
      thread_ts: thread.ts,
      user: userIdOf(as),
      team: TEAM,
      ...(workspace.sharedChannels.has(channel) && { user_team: teamOf(workspace, userIdOf(as)) }),
      text: markup,
      ...fields,
    };
    thread.add({ wire });
    const mention = { type: 'app_mention', channel, event_ts: wire.ts, ...wire };
    return [messageEvent(thread, wire), ...(!isDirect && markup.includes(`<@${BOT.user}>`) ? [mention] : [])];
  }

  const emit = (events: Json[]) =>
    deliver(
      'events_api',
      events.map((event) => eventCallback(event, workspace)),
      line(),
    );
  const sayMarkup = (markup: string, options?: Json) => emit(write(markup, options));

  return {
    get id() {
      return `slack:${channel}:${thread.ts}`;
    },
    channel,
    write,
    sayMarkup,

    say: (text: string, { files, ...options }: { as?: FakePerson; files?: Json[] } = {}) =>
      sayMarkup(`${thread.ts || isDirect ? '' : `<@${BOT.user}> `}${toMarkup(text)}`, {
        ...options,
        ...(files && { subtype: 'file_share', files: files.map((file) => addFile(workspace, file)) }),
      }),

    /** Edits the first message. Slack tells of a mention in it all over again. */
    editFirst(markup: string) {
      const [root] = thread.messages;
      const previous_message = root.wire;
      const ts = workspace.nextTs();
      root.wire = { ...previous_message, text: markup, edited: { user: previous_message.user, ts } };
      const events = [
        messageEvent(thread, { subtype: 'message_changed', ts, message: root.wire, previous_message }),
        ...(markup.includes(`<@${BOT.user}>`) ? [{ type: 'app_mention', channel, ...root.wire }] : []),
      ];
      return emit(events);
    },

    /** Someone with the right to do so deletes a message. */
    remove({ id }: ShownMessage) {
      thread.messages.splice(
        thread.messages.findIndex(({ wire }) => wire.ts === id),
        1,
      );
    },

    click(message: ShownMessage, label: string, { as = opener } = {}) {
      const user = userIdOf(as);
      const payload = {
        ...clickPayload(workspace, channel, message, label, as),
        container: { type: 'message', channel_id: channel, message_ts: message.id, thread_ts: thread.ts },
        message: { ts: message.id, thread_ts: thread.ts, user: BOT.user, bot_id: BOT.id },
      };
      const earlier = workspace.ephemerals.length;
      const toClicker = (each) => each.user === user && each.threadTs === thread.ts;
      return Object.defineProperty(deliver('interactive', [payload], line()), 'privately', {
        get: () => workspace.ephemerals.slice(earlier).find(toClicker)?.text,
      }) as FakeArrival & { privately: string | undefined };
    },

    /** Presses Slack's own stop control, which halts the thread's streams before the app hears of it. */
    pressStop({ as = opener } = {}) {
      const streams = thread.messages.filter(({ shown }) => shown?.streaming);
      for (const message of streams) {
        message.stream.stoppedByUser = true;
        message.shown = { ...message.shown, streaming: false };
      }
      const where = { channel, thread_ts: thread.ts, streaming_message_ts: streams.map(({ wire }) => wire.ts) };
      return emit([{ type: 'agent_session_stopped', ...where, user: userIdOf(as), event_ts: workspace.nextTs() }]);
    },

    status: () => thread.status,
    messages: () => thread.messages.flatMap(({ shown }) => shown ?? []),
    history: () => [...thread.history],
    calls: () => [...thread.calls],
    fail: (fault: Fault) => addFault(thread.faults, fault),
    strikes: () => thread.strikes,
  } satisfies FakeConversation & Json;
}

/** A copy is added, because its `times` counts down. */
export function addFault<T extends Fault>(faults: Set<T>, fault: T) {
  const copy = { ...fault };
  faults.add(copy);
  return () => void faults.delete(copy);
}
