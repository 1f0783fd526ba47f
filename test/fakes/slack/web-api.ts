// What every Web API call goes through: the token, the arguments, the rate tier and any injected fault.
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { parse } from 'yaml';
import { sendJson } from '../../support/loopback.ts';
import type { Fault } from '../chat.ts';
import { respond } from './asides.ts';
import { unescapeText } from './content.ts';
import { FILE_METHODS, serveFile } from './files.ts';
import { METHODS as MESSAGE_METHODS, type Method } from './methods.ts';
import { STREAM_METHODS } from './streams.ts';
import { type Json, Refusal, SECRETS, type Thread, type Workspace } from './workspace.ts';

const METHODS = { ...MESSAGE_METHODS, ...FILE_METHODS, ...STREAM_METHODS };
const MANIFEST = parse(readFileSync(new URL('../../../deploy/slack-manifest.yaml', import.meta.url), 'utf8'));

/** Slack allows "short bursts" over a channel's one post a second, and gives no figure. This is the fake's guess. */
const POST_BURST = 30;
/** An app cannot know these until it is told, so they are no fault of its own. */
const BLAMELESS = ['message_not_found', 'message_not_in_streaming_state', 'stopped_by_user', 'feature_disabled'];

interface Options {
  /** A path that opens one socket. */
  newTicket(): string;
  workspace: Workspace;
  rateLimits: boolean;
  echo(event: Json, thread: Thread): void;
}

export class WebApi {
  readonly calls: { at: number; method: string; ok: boolean; args: Json }[] = [];
  /** By method, wherever the call is aimed. */
  readonly faults = new Map<string, Set<Fault & { error?: string }>>();
  /** A call to one of these methods waits for its promise before it does anything. */
  readonly holds = new Map<string, Promise<void>>();
  /** What the app was installed with, as each answer's header says. */
  readonly scopes = new Set<string>(MANIFEST.oauth_config.scopes.bot);
  readonly #options: Options;
  readonly #buckets = new Map<string, { room: number; at: number }>();

  constructor(options: Options) {
    this.#options = options;
  }

  async handle(request: IncomingMessage, body: Buffer, response: ServerResponse) {
    const { workspace, echo, newTicket } = this.#options;
    // By the address that the app called, so that a proxy in between carries the socket too.
    const socketUrl = () => `ws://${request.headers.host}${newTicket()}`;
    if (request.url.startsWith('/files/')) return serveFile(workspace, request, body, response);
    if (request.url.startsWith('/respond/')) return respond(workspace, request, body, response);
    const name = request.url.replace('/api/', '');
    const { token, ...args } = Object.fromEntries(new URLSearchParams(body.toString()));
    const thread = workspace.threadWith(args.channel ?? args.channel_id, args.thread_ts ?? args.ts);
    const record = { at: Date.now(), method: name, ok: false };
    const harm = (what: string) => workspace.violations.push(`${name}: ${what}`);
    const entry = { ...record, args };
    this.calls.push(entry);
    await this.holds.get(name);
    thread?.calls.push(record);

    try {
      const method = this.#admit(name, request.headers.authorization?.replace('Bearer ', '') ?? token, args);
      const fault = takeFault([...(this.faults.get(name) ?? []), ...((method.writes && thread?.faults) || [])], args);
      if (fault && thread) thread.strikes++;
      const waitSeconds = fault?.kind === 'limited' ? (fault.retryAfterSeconds ?? 1) : this.#overRate(name, args);
      if (waitSeconds) {
        if (!fault) harm('ratelimited');
        return sendJson(response, 429, { ok: false, error: 'ratelimited' }, { 'retry-after': String(waitSeconds) });
      }
      if (fault?.kind === 'unavailable') return response.writeHead(503).end('Service Unavailable');
      if (fault?.kind === 'refused') return sendJson(response, 200, { ok: false, error: fault.error ?? 'is_archived' });

      const result = method.run({ args, workspace, thread, harm, socketUrl, echo: (event) => echo(event, thread) });
      record.ok = entry.ok = true;
      if (fault?.kind === 'unanswered') response.destroy();
      else if (fault?.kind !== 'hung')
        sendJson(response, 200, { ok: true, ...result }, { 'x-oauth-scopes': [...this.scopes].join(',') });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (!BLAMELESS.includes(error.code)) harm(error.message);
      sendJson(response, 200, { ok: false, error: error.code });
    }
  }

  #admit(name: string, token: string | undefined, args: Json): Method {
    const method = METHODS[name];
    if (!method) throw new Refusal('unknown_method');
    if (!token) throw new Refusal('not_authed');
    if (token !== SECRETS.botToken && token !== SECRETS.appToken) throw new Refusal('invalid_auth');
    if (token !== SECRETS[method.token ?? 'botToken']) throw new Refusal('not_allowed_token_type');
    const { required = [], optional = [] } = method;
    const missing = required.find((key) => !args[key]);
    if (missing) throw new Refusal('invalid_arguments', `missing ${missing}`);
    const unknown = Object.keys(args).find((key) => !required.includes(key) && !optional.includes(key));
    if (unknown) throw new Refusal('invalid_arg_name', unknown);
    const { channel = args.channel_id } = args;
    if (channel && !this.#options.workspace.channels.has(channel)) throw new Refusal('channel_not_found');
    return method;
  }

  /** Seconds to wait, or zero. */
  #overRate(name: string, { channel }: Json): number {
    if (!this.#options.rateLimits) return 0;
    const { perMinute } = METHODS[name];
    const [key, burst] = name === 'chat.postMessage' ? [channel, POST_BURST] : [name, perMinute];
    const at = this.#options.workspace.now();
    const last = this.#buckets.get(key) ?? { room: burst, at };
    const room = Math.min(burst, last.room + ((at - last.at) * perMinute) / 60_000);
    if (room < 1) return Math.ceil(((1 - room) * 60) / perMinute);
    this.#buckets.set(key, { room: room - 1, at });
    return 0;
  }
}

function takeFault(faults: (Fault & { error?: string })[], { chunks = '', blocks = chunks, text = blocks }: Json) {
  const words = unescapeText(text).replaceAll('\u2060', '');
  const fault = faults.find(({ times, containing = '' }) => times !== 0 && words.includes(containing));
  if (fault?.times) fault.times--;
  return fault;
}
