import { Api, GrammyError } from 'grammy';
import { request } from '../../base/http.ts';
import { type AdapterHost, DeliveryError } from '../adapter.ts';
import { isRefusal, toDeliveryError } from './errors.ts';
import { Pace } from './pace.ts';
import type { TelegramPart } from './render.ts';

export const NO_UNFURL = { link_preview_options: { is_disabled: true } };

const withoutSlash = (root: string) => root.replace(/\/+$/, '');

/** The bundle leaves grammY's own fetch out, and a current Node's refuses grammY's signals. */
export const botApi = (botToken: string, root: string, timeoutSeconds?: number) =>
  new Api(botToken, { apiRoot: withoutSlash(root), timeoutSeconds, fetch: request as never });

/** The Bot API, and what an error from it means for a whole chat. */
export class Client {
  readonly api: Api;
  /** A preview that hangs holds up the final behind it, so it gets little time. */
  readonly hastyApi: Api;
  /** For uploads and long polls. */
  readonly patientApi: Api;
  /** It holds the token. */
  readonly fileRoot: string;
  readonly pace = new Pace();
  readonly #host: AdapterHost;

  constructor(botToken: string, root: string, host: AdapterHost) {
    this.api = botApi(botToken, root, 30);
    this.hastyApi = botApi(botToken, root, 5);
    this.patientApi = botApi(botToken, root, 180);
    this.fileRoot = `${withoutSlash(root)}/file/bot${botToken}`;
    this.#host = host;
  }

  /** Throws only a `DeliveryError`. */
  async inChat<T>(chatId: number, calls: () => Promise<T>): Promise<T> {
    try {
      return await calls();
    } catch (thrown) {
      if (thrown instanceof DeliveryError) throw thrown;
      const newId = thrown instanceof GrammyError && thrown.parameters.migrate_to_chat_id;
      if (newId) {
        await this.#host.moved(String(chatId), String(newId));
        // The outbox sends it again, to the new address.
        throw new DeliveryError('the group has become a supergroup', { kind: 'limited', retryAfterMs: 0 });
      }
      const error = toDeliveryError(thrown);
      if (error.failure.kind === 'limited') this.pace.silence(chatId, error.failure.retryAfterMs);
      throw error;
    }
  }
}

/** Returns whether the message is still there. */
export async function editText(api: Api, chatId: number, messageId: number, part: TelegramPart): Promise<boolean> {
  const { text, entities, reply_markup } = part;
  try {
    await api.editMessageText(chatId, messageId, text, { entities, reply_markup, ...NO_UNFURL });
  } catch (error) {
    if (isRefusal(error, /message to edit not found/i)) return false;
    if (!isRefusal(error, /message is not modified/i)) throw error;
  }
  return true;
}
