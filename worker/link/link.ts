// The worker's one connection to a gateway. It redials for ever; what must survive a drop is resent by its owner.
import { type ClientOptions, WebSocket } from 'ws';
import { backoffMs } from '../../base/backoff.ts';
import { pause, SECOND_MS } from '../../base/clock.ts';
import { codeOf, type Logger, messageOf } from '../../base/log.ts';
import {
  type AttemptRef,
  CLOSE,
  GatewayFrame,
  PROTOCOL_VERSION,
  silenceAfter,
  type WorkerFrame,
  type WorkerInfo,
} from '../../protocol/frames.ts';
import { newId } from '../../protocol/ids.ts';
import { LIMITS } from '../../protocol/limits.ts';

const RECONNECT = { firstMs: 250, maxMs: 5 * SECOND_MS };
const HEALTHY_AFTER_MS = 30 * SECOND_MS;
const WELCOME_WITHIN_MS = 20 * SECOND_MS;
/** Where there is another address to try. */
const OPEN_WITHIN_MS = 3 * SECOND_MS;
const GOODBYE_MS = SECOND_MS;

const HTTP_ADVICE: Record<number, string> = {
  401: 'It does not know PATCHBAY_WORKER_TOKEN. Create a worker in the console, or with POST /api/v1/workers.',
  407: 'The proxy wants a name and password. Put them in its URL, in HTTPS_PROXY or HTTP_PROXY.',
};
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/;

/** One way to reach a gateway. */
export interface GatewayAddress extends Pick<ClientOptions, 'agent' | 'ca'> {
  url: string;
}

export interface LinkOptions {
  addresses: GatewayAddress[];
  token: string;
  info: WorkerInfo;
  log: Logger;
  liveAttempts(): AttemptRef[];
  onFrame(frame: GatewayFrame): void;
  /** The token is no longer this process's, and neither are its turns. */
  onRevoked(): void;
}

export class Link {
  readonly #options: LinkOptions;
  readonly #process = newId('run');
  /** Set from welcome until the socket closes. */
  #socket: WebSocket | undefined;
  #stopping = false;
  /** By address, so that each is logged once. */
  readonly #problems = new Map<string, string>();

  constructor(options: LinkOptions) {
    this.#options = options;
  }

  /** Returns false if there is no link just now. */
  send(frame: WorkerFrame): boolean {
    this.#socket?.send(JSON.stringify(frame));
    return this.#socket !== undefined;
  }

  /** Whether a preview would only sit in a buffer, ahead of things that matter more. */
  get congested(): boolean {
    return (this.#socket?.bufferedAmount ?? 0) > 64 * 1024;
  }

  /** Asks for no more turns, on this socket and any later one. */
  announceStop(): void {
    this.#stopping = true;
    this.send({ type: 'stopping' });
  }

  /** Tries the addresses in order, and waits only once all have failed. Abort it when no attempt is running. */
  async run(signal: AbortSignal): Promise<void> {
    const { addresses, log } = this.#options;
    for (let failures = 1; !signal.aborted; failures++) {
      for (const address of addresses) {
        const dialledAt = performance.now();
        const problem = await this.#connect(address, signal);
        if (signal.aborted) return;
        if (problem !== this.#problems.get(address.url))
          log.warn(`No link to the gateway at ${address.url}: ${problem} Retrying.`);
        this.#problems.set(address.url, problem);
        if (performance.now() - dialledAt > HEALTHY_AFTER_MS) failures = 1;
      }
      await pause(backoffMs(failures, RECONNECT), signal);
    }
  }

  /** Resolves when the socket closes, with the reason. */
  #connect({ url, ...transport }: GatewayAddress, signal: AbortSignal): Promise<string> {
    const { addresses, token, info, log, liveAttempts, onFrame, onRevoked } = this.#options;
    const socket = new WebSocket(`${url.replace(/^http/i, 'ws').replace(/\/+$/, '')}/worker`, {
      ...transport,
      headers: { authorization: `Bearer ${token}` },
      maxPayload: LIMITS.frameBytes,
      perMessageDeflate: false,
    });
    let problem: string | undefined;
    let silence: NodeJS.Timeout | undefined;
    let heartbeat: NodeJS.Timeout | undefined;
    const giveUp = (reason: string) => {
      problem ??= reason;
      socket.terminate();
    };
    const expectWordWithin = (ms: number) => {
      clearTimeout(silence);
      silence = setTimeout(giveUp, ms, 'The gateway went silent.');
    };
    const sayGoodbye = () => {
      socket.close(CLOSE.goodbye);
      expectWordWithin(GOODBYE_MS);
    };
    expectWordWithin(addresses.length > 1 ? OPEN_WITHIN_MS : WELCOME_WITHIN_MS);
    signal.addEventListener('abort', sayGoodbye);

    socket.on('open', () => {
      expectWordWithin(WELCOME_WITHIN_MS);
      const hello: WorkerFrame = {
        type: 'hello',
        version: PROTOCOL_VERSION,
        process: this.#process,
        info: { ...info, stopping: this.#stopping },
        attempts: liveAttempts(),
      };
      socket.send(JSON.stringify(hello));
    });
    socket.on('message', (data) => {
      if (signal.aborted) return;
      silence?.refresh();
      let frame: GatewayFrame;
      try {
        frame = GatewayFrame.parse(JSON.parse(String(data)));
      } catch {
        return giveUp('It sent a frame that this worker cannot read. Check that both run the same version.');
      }
      if (frame.type === 'welcome') {
        this.#socket = socket;
        if (this.#problems.size > 0) log.info(`Linked to the gateway at ${url}`);
        this.#problems.clear();
        expectWordWithin(silenceAfter(frame.heartbeatMs));
        heartbeat ??= setInterval(() => this.send({ type: 'heartbeat', attempts: liveAttempts() }), frame.heartbeatMs);
        // The word to stop may have come after hello.
        if (this.#stopping) this.announceStop();
      }
      onFrame(frame);
    });
    socket.on('unexpected-response', (_, { statusCode = 0 }) => {
      // This is how a worker that was away at the time learns that it was revoked.
      if (statusCode === 401) onRevoked();
      giveUp(HTTP_ADVICE[statusCode] ?? `It answered HTTP ${statusCode}. Check PATCHBAY_GATEWAY_URL.`);
    });
    socket.on('error', (error) => {
      const advice = UNTRUSTED.test(codeOf(error) ?? '') ? ' If a private CA signed it, set PATCHBAY_GATEWAY_CA.' : '';
      giveUp(`${messageOf(error)}.${advice}`);
    });

    return new Promise((resolve) => {
      socket.on('close', (code, reason) => {
        this.#socket = undefined;
        clearTimeout(silence);
        clearInterval(heartbeat);
        signal.removeEventListener('abort', sayGoodbye);
        if (code === CLOSE.revoked || code === CLOSE.replaced) onRevoked();
        const explained = Object.values<number>(CLOSE).includes(code);
        resolve(explained ? String(reason) : (problem ?? 'The connection closed.'));
      });
    });
  }
}
