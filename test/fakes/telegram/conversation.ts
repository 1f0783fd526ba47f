// What people do in a chat or a topic. Unlike the real thing, a DM lets others write and tap, so that one test can
// serve every platform.
import type { FakeArrival, FakeConversation, FakePerson } from '../chat.ts';
import { BOT, Chat } from './chat.ts';
import type { BotApi } from './server.ts';
import { entitiesIn } from './text.ts';

export const userOf = ({ id, name }: FakePerson) => ({ id: Number(id.split(':')[1]), is_bot: false, first_name: name });

const allOf = (arrivals: FakeArrival[]): FakeArrival => ({
  get acknowledged() {
    return arrivals.every(({ acknowledged }) => acknowledged);
  },
  redeliver() {
    for (const arrival of arrivals) arrival.redeliver();
  },
});

/** A mention is not among these. */
const passesPrivacy = ({ text = '', reply_to_message }) =>
  new RegExp(`^/\\w+@${BOT.username}\\b`, 'i').test(text) || reply_to_message?.from.id === BOT.id;

/** With `mentions`, `say` begins with the bot's name. */
export function conversationIn(
  api: BotApi,
  chat: Chat,
  owner: FakePerson,
  { topicId = undefined, mentions = false } = {},
) {
  const topic = chat.topics.get(topicId);
  const inTopic = topicId && { message_thread_id: topicId, is_topic_message: true };
  const opening = topicId && { ...chat.envelope(userOf(owner), topicId), forum_topic_created: { name: 'A topic' } };

  /** Sends a message with any fields, such as `photo` or `rich_message`. */
  function post(fields, { as = owner, kind = 'message' } = {}): FakeArrival {
    chat.started = true;
    const entities = { entities: entitiesIn(fields.text), caption_entities: entitiesIn(fields.caption) };
    const message = { ...chat.envelope(userOf(as)), ...inTopic, reply_to_message: opening, ...entities, ...fields };
    if (message.text?.length > 4096 || message.caption?.length > 1024) throw new Error('An app would split this');
    if (chat.privacy && !passesPrivacy(message)) return { acknowledged: false, redeliver() {} };
    return api.updates.add(kind, message);
  }

  const botMessage = ({ id, text }) => ({ ...chat.envelope(BOT, Number(id)), ...inTopic, text });

  const conversation = {
    id: `telegram:${chat.info.id}${topicId ? `/${topicId}` : ''}`,
    say(words, { files = [], ...options } = {}) {
      const text = mentions ? `@${BOT.username} ${words}` : words;
      // As an app does, cuts a long text wherever a message is full.
      if (files.length === 0)
        return allOf((text.match(/.{1,4096}/gs) ?? ['']).map((part) => post({ text: part }, options)));
      const media_group_id = files.length > 1 ? String(api.updates.nextId) : undefined;
      const captionOf = (index) => (index === 0 && text) || undefined;
      return allOf(
        files.map((file, index) =>
          post({ ...api.files.add(file), media_group_id, caption: captionOf(index) }, options),
        ),
      );
    },
    click(message, label, { as = owner } = {}) {
      const button = message.buttons.find((each) => each.label === label);
      if (!button) throw new Error(`No button "${label}" in ${JSON.stringify(message)}`);
      const id = String(api.queries.size + 1);
      api.queries.set(id, {});
      const arrival = api.updates.add('callback_query', {
        id,
        from: userOf(as),
        message: botMessage(message),
        chat_instance: String(chat.info.id),
        data: button.action,
      });
      return {
        redeliver: arrival.redeliver,
        get acknowledged() {
          return arrival.acknowledged;
        },
        get privately() {
          return api.queries.get(id).answer?.text;
        },
        /** The button spins until there is one. */
        get answer() {
          return api.queries.get(id).answer;
        },
      };
    },
    messages: () => topic.shown(),
    history: () => [...topic.history],
    calls: () => [...topic.calls],
    strikes: () => topic.strikes,
    fail(fault) {
      const own = { ...fault };
      topic.faults.add(own);
      return () => void topic.faults.delete(own);
    },
  } satisfies FakeConversation;

  return {
    ...conversation,
    post,
    reply: (message, text: string, options = {}) => post({ text, reply_to_message: botMessage(message) }, options),
    remove: ({ id }) => topic.sent.delete(Number(id)),
    draft: () => topic.draft,
    /** Presses Telegram's own stop button, on the draft that is showing or on an earlier one. */
    stop({ id, canStop } = topic.draft) {
      if (!canStop) throw new Error('That draft has no stop button');
      return api.updates.add('stopped_message_generation', {
        chat: chat.info,
        message_thread_id: topicId,
        // The documentation says a number.
        draft_id: String(id),
      });
    },
    refuseDrafts: () => Object.assign(chat, { takesDrafts: false }),
    block: (blocked = true) => Object.assign(chat, { blocked }),
    topic: () => conversationIn(api, chat, owner, { topicId: chat.addTopic(), mentions }),
    /** Every topic of the chat, those that the bot opened included. */
    topics: () => [...chat.topics.keys()].map((id) => conversationIn(api, chat, owner, { topicId: id, mentions })),
    delete: () => Object.assign(topic, { deleted: true }),
    /** Makes a supergroup of a group. `silently` stands for service messages that have not been read yet. */
    migrate({ silently = false } = {}) {
      const next = new Chat({ ...chat.info, id: chat.info.id - 1_000_000_000_000, type: 'supergroup' });
      api.chats.set(next.info.id, next);
      chat.movedTo = next.info.id;
      if (!silently) {
        api.updates.add('message', { ...chat.envelope(userOf(owner)), migrate_to_chat_id: next.info.id });
        api.updates.add('message', { ...next.envelope(userOf(owner)), migrate_from_chat_id: chat.info.id });
      }
      return conversationIn(api, next, owner, { mentions });
    },
  };
}
