// One running agent. What it says waits in a queue, since it outlives the attempt that started it.
import {
  type AnyMessage,
  type ClientConnection,
  type ContentBlock,
  client,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionRequest,
  type SessionUpdate,
} from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { SECOND_MS } from '../../base/clock.ts';
import { messageOf, UserError } from '../../base/log.ts';
import { codeBlock, inlineCode } from '../../protocol/markdown.ts';
import { type Channel, processChannel } from '../process/channel.ts';
import { cutLine } from '../tools/tool.ts';
import type { Launch } from '../workspace/workspace.ts';
import type { Definition } from './definition.ts';
import { modesOf } from './modes.ts';

const SIGNED_OUT = -32_000;
const MAX_QUEUED = 100_000;
const CANCEL_MS = 1.5 * SECOND_MS;
const QUOTED_CHARS = 700;

const Envelope = z.looseObject({ jsonrpc: z.literal('2.0') });
const Opened = z.object({ sessionId: z.string().min(1).max(500) });
const Tokens = z.number().min(0).catch(0);
const Ending = z.object({
  stopReason: z.string(),
  usage: z
    .object({ inputTokens: Tokens, outputTokens: Tokens, cachedReadTokens: Tokens, cachedWriteTokens: Tokens })
    .nullish()
    .catch(undefined),
});
export type Ending = z.infer<typeof Ending>;

export interface Permission extends Pick<RequestPermissionRequest, 'toolCall' | 'options'> {
  /** Without an option, the request is cancelled. */
  answer(optionId?: string): void;
}

export type Heard = { update: SessionUpdate } | { permission: Permission } | { ending: Ending };

export class Connection {
  /** Resolves once the process and all that it started are gone. */
  readonly gone: Promise<void>;
  readonly definition: Definition;
  /** The agent's own id for the session. */
  sessionId = '';
  takesImages = false;
  /** Stays set if it fails while it takes up an earlier session. */
  reloading = false;
  readonly #cwd: string;
  readonly #silenceMs: number;
  readonly #channel: Channel;
  readonly #rpc: ClientConnection;
  readonly #queue: Heard[] = [];
  readonly #unanswered = new Set<Permission>();
  #prompting: Promise<unknown> | undefined;
  #failure: UserError | undefined;
  #wake = () => {};

  constructor(definition: Definition, launch: Launch, silenceMs: number) {
    this.definition = definition;
    this.#cwd = launch.cwd;
    this.#silenceMs = silenceMs;
    let onGone = () => {};
    this.gone = new Promise((resolve) => (onGone = resolve));
    const incoming = new TransformStream<AnyMessage, AnyMessage>();
    const writer = incoming.writable.getWriter();
    const release = () => {
      launch.release();
      onGone();
    };
    this.#channel = processChannel(
      { ...launch, release },
      {
        onMessage: (line) => {
          const message = parseLine(line);
          if (message) writer.write(message).catch(() => {});
          else if (line.trim()) this.#fail('wrote something that is not the Agent Client Protocol', line);
        },
        // After the lines that came before it.
        onEnd: (reason) => setImmediate(() => this.#fail('stopped before it had finished', reason)),
      },
    );
    this.#channel.opened.catch(() => {});
    this.#rpc = client({ name: 'patchbay' })
      .onNotification('session/update', ({ params }) => this.#hear({ update: params.update }))
      .onRequest('session/request_permission', async ({ params }) => {
        const optionId = await this.#ask(params);
        return { outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } };
      })
      .connect({
        readable: incoming.readable,
        writable: new WritableStream({ write: (message) => this.#channel.send(JSON.stringify(message)) }),
      });
  }

  get usable(): boolean {
    return !this.#failure;
  }

  /** Returns whether it has taken up the earlier session. If not, it has a new one. */
  async open(earlier: string | undefined, signal: AbortSignal): Promise<boolean> {
    const { agent } = this.#rpc;
    const { mode, authMethod } = this.definition;
    const wait = <Result>(work: Promise<Result>) => this.#await(work, signal);
    const place = { cwd: this.#cwd, mcpServers: [] };
    try {
      const hello = await wait(agent.request('initialize', { protocolVersion: PROTOCOL_VERSION }));
      if (hello.protocolVersion !== PROTOCOL_VERSION)
        throw new Error(`It speaks version ${hello.protocolVersion} of the protocol, and I speak ${PROTOCOL_VERSION}.`);
      const { loadSession, sessionCapabilities, promptCapabilities } = hello.agentCapabilities ?? {};
      this.takesImages = promptCapabilities?.image === true;
      if (authMethod && hello.authMethods?.some(({ id }) => id === authMethod))
        await wait(agent.request('authenticate', { methodId: authMethod }));

      const method = sessionCapabilities?.resume ? 'session/resume' : loadSession && 'session/load';
      const reload = async () =>
        earlier && method
          ? { ...(await agent.request(method, { ...place, sessionId: earlier })), sessionId: earlier }
          : undefined;
      this.reloading = true;
      const reloaded = await wait(reload().catch(() => undefined));
      this.reloading = false;
      const session = reloaded ?? (await wait(agent.request('session/new', place)));
      this.sessionId = Opened.parse(session).sessionId;
      const { offered, configId } = modesOf(session);
      if (mode && offered) {
        // In whatever mode it starts in, it might not ask.
        if (!offered.includes(mode))
          throw new Error(`It has no mode ${mode}. Under agents in config.yaml, set one of: ${offered.join(', ')}.`);
        const { sessionId } = this;
        if (configId) await wait(agent.request('session/set_config_option', { sessionId, configId, value: mode }));
        else await wait(agent.request('session/set_mode', { sessionId, modeId: mode }));
      }
      // A reload replays the session, and none of that is news.
      await new Promise(setImmediate);
      return Boolean(reloaded);
    } catch (error) {
      signal.throwIfAborted();
      throw this.#failWith(error, 'could not start');
    }
  }

  prompt(prompt: ContentBlock[]): void {
    this.#prompting = this.#rpc.agent
      .request('session/prompt', { sessionId: this.sessionId, prompt })
      .then(async (reply) => {
        // The SDK hands over a reply sooner than the updates that came before it.
        await new Promise(setImmediate);
        this.#hear({ ending: Ending.parse(reply) });
        this.#prompting = undefined;
      })
      .catch((error) => this.#failWith(error, 'failed'));
  }

  /** The oldest thing that it has said. It stays the oldest until `drop`, so a later attempt can deal with it. */
  async peek(signal: AbortSignal): Promise<Heard> {
    signal.throwIfAborted();
    while (!this.#queue[0]) await this.#await(undefined, signal);
    return this.#queue[0];
  }

  drop(): void {
    this.#queue.shift();
  }

  /** It gets a moment to save its session first. */
  async close(): Promise<void> {
    if (this.#prompting && this.usable) {
      this.#rpc.agent.notify('session/cancel', { sessionId: this.sessionId }).catch(() => {});
      for (const permission of this.#unanswered) permission.answer();
      await Promise.race([this.#prompting, new Promise((resolve) => setTimeout(resolve, CANCEL_MS).unref())]);
    }
    this.#fail('was stopped');
    await this.gone;
  }

  #ask({ toolCall, options }: RequestPermissionRequest): Promise<string | undefined> {
    return new Promise((resolve) => {
      const answer = (optionId?: string) => {
        this.#unanswered.delete(permission);
        resolve(optionId);
      };
      const permission = { toolCall, options, answer };
      if (!this.#prompting) return answer();
      this.#unanswered.add(permission);
      this.#hear({ permission });
    });
  }

  #hear(heard: Heard): void {
    if (!this.#prompting || !this.usable) return;
    if (this.#queue.push(heard) > MAX_QUEUED) this.#fail('sent more than I can keep up with');
    this.#wake();
  }

  /** Waits for the work or, without any, for a word from the agent. Throws if it fails or stays silent first. */
  #await<Result>(work: Promise<Result> | undefined, signal: AbortSignal): Promise<Result> {
    const silent = () => this.#fail(`said nothing for ${this.#silenceMs / SECOND_MS} s, so I stopped it`);
    const timer = setTimeout(silent, this.#silenceMs);
    const onAbort = () => this.#wake();
    signal.addEventListener('abort', onAbort);
    return new Promise<Result>((resolve, reject) => {
      this.#wake = () =>
        signal.aborted || this.#failure ? reject(signal.reason ?? this.#failure) : resolve(work as never);
      work?.then(resolve, reject);
      if (signal.aborted || this.#failure) this.#wake();
    }).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
    });
  }

  #failWith(error: unknown, what: string): UserError {
    if (!(error instanceof RequestError)) return this.#fail(what, messageOf(error));
    if (error.code === SIGNED_OUT) return this.#fail('is not signed in', error.message, this.definition.signInAdvice);
    return this.#fail(what, `${error.message} ${error.data ? JSON.stringify(error.data) : ''}`);
  }

  /** The first failure stands. */
  #fail(what: string, detail = '', advice = 'Its edits are kept. Write to go on.'): UserError {
    if (this.#failure) return this.#failure;
    const quoted = cutLine(detail.trim(), QUOTED_CHARS);
    const words = `${inlineCode(this.definition.model)} ${what}. ${advice}`;
    this.#failure = new UserError(quoted ? `${words}\n\n${codeBlock(quoted)}` : words);
    this.#wake();
    this.#rpc.close();
    this.#channel.close();
    return this.#failure;
  }
}

function parseLine(line: string): AnyMessage | undefined {
  try {
    return Envelope.parse(JSON.parse(line)) as AnyMessage;
  } catch {
    return undefined;
  }
}
