// The `/worker` endpoint: who may connect, and the life of each socket.
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { z } from 'zod';
import { findWorkerByToken, type WorkerRow } from '../../db/queries/workers.ts';
import { CLOSE, PROTOCOL_VERSION, WorkerFrame } from '../../protocol/frames.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Context } from '../context.ts';
import { bearerOf, hashToken } from '../tokens.ts';
import { timingsOf } from './config.ts';
import { seeOff } from './departure.ts';
import { Dispatcher } from './dispatcher.ts';
import { feedAllErrands, feedErrands } from './errands.ts';
import { refresh, steer } from './feed.ts';
import { handleFrame } from './frames.ts';
import { greet, REFUSALS } from './hello.ts';
import { answerProbe } from './probe.ts';
import type { WorkerLink } from './worker-link.ts';

/** Read apart from the rest of hello, whose shape another version may have changed. */
const Versioned = z.object({ type: z.literal('hello'), version: z.number() });

/** A change to these must reach turns that are already running. */
const BRIEFED_SETTINGS = ['account', 'approvers', 'rules', 'trusted', 'profile'];

export class LinkServer {
  readonly #context: Context;
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: LIMITS.frameBytes });

  constructor(context: Context) {
    this.#context = context;
    const { signals, links, closing } = context;
    const dispatcher = new Dispatcher(context);
    signals.on('queued', closing, () => void dispatcher.wake());
    signals.on('sweep', closing, () => void feedAllErrands(context));
    signals.on('worker', closing, ({ workerId }) => {
      const link = links.get(workerId);
      if (link) void refresh(context, link);
    });
    signals.on('steered', closing, ({ workerId, ref }) => {
      const link = links.get(workerId);
      if (link) void steer(context, link, ref);
    });
    signals.on('settings', closing, ({ kind }) => {
      if (kind === 'repo') for (const link of links.values()) void refresh(context, link);
      if (!BRIEFED_SETTINGS.includes(kind)) return;
      for (const link of links.values()) for (const ref of link.attempts) void steer(context, link, ref);
    });
    signals.on('errand', closing, ({ workerId }) => {
      const link = links.get(workerId);
      if (link) void feedErrands(context, link);
    });
    signals.on('probe', closing, ({ workerId }) => {
      const link = links.get(workerId);
      if (link) void answerProbe(context, link);
    });
    signals.on('released', closing, ({ workerId, ref }) => {
      const link = links.get(workerId);
      if (link?.vacate(ref)) link.send({ type: 'revoke', ref });
    });
    signals.on('relinked', closing, ({ workerId, linkId }) => {
      const link = links.get(workerId);
      if (!link || link.id === linkId) return;
      this.#drop(link);
      if (linkId) link.socket.terminate();
      else link.socket.close(CLOSE.revoked, REFUSALS.revoked);
    });
  }

  async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const refuse = (status: number) =>
      void socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
    socket.on('error', () => socket.destroy());
    if (request.url?.split('?')[0] !== '/worker') return refuse(404);
    // Wrong tokens are not counted: none can be guessed, and behind a proxy all workers have one address.
    try {
      const tokenHash = hashToken(bearerOf(request.headers.authorization));
      const worker = await this.#context.db.query((tx) => findWorkerByToken(tx, tokenHash));
      if (!worker) return refuse(401);
      this.#sockets.handleUpgrade(request, socket, head, (webSocket) => this.#serve(worker, webSocket));
    } catch (err) {
      this.#context.log.error({ err }, 'Could not check a worker’s token');
      refuse(503);
    }
  }

  close(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
    this.#sockets.close();
  }

  #serve(worker: WorkerRow, socket: WebSocket): void {
    const context = this.#context;
    const log = context.log.child({ worker: worker.name });
    const silence = setTimeout(() => socket.terminate(), timingsOf(context.config).silenceMs);
    let greeting: Promise<WorkerLink | undefined> | undefined;
    let link: WorkerLink | undefined;

    const onFrame = async (raw: unknown) => {
      const version = link ? undefined : Versioned.safeParse(raw).data?.version;
      if (version !== undefined && version !== PROTOCOL_VERSION) {
        const older = version < PROTOCOL_VERSION ? 'worker' : 'gateway';
        return socket.close(CLOSE.version, `The ${older} is too old for this link. Upgrade Patchbay on the ${older}.`);
      }
      const frame = WorkerFrame.parse(raw);
      if (link) return handleFrame(context, link, frame);
      if (frame.type !== 'hello' || greeting)
        return socket.close(CLOSE.invalidFrame, 'Say hello, then wait for welcome.');
      greeting = greet(context, worker, frame, socket);
      link = await greeting;
    };

    socket.on('message', async (data) => {
      if (socket.readyState !== socket.OPEN) return;
      silence.refresh();
      try {
        await onFrame(JSON.parse(String(data)));
      } catch (err) {
        const invalid = err instanceof SyntaxError || err instanceof z.ZodError;
        if (!context.closing.aborted)
          log.error({ err }, invalid ? 'Invalid frame from a worker' : 'Could not handle a frame');
        socket.close(
          invalid ? CLOSE.invalidFrame : CLOSE.unavailable,
          invalid ? 'Invalid frame.' : 'The gateway could not store that.',
        );
      }
    });
    socket.on('error', (err) => log.warn({ err }, 'Worker link failed'));
    socket.on('close', async (code) => {
      clearTimeout(silence);
      const ended = await greeting?.catch(() => undefined);
      if (!ended || context.closing.aborted) return;
      const left = code === CLOSE.goodbye;
      if (context.links.get(worker.id) === ended) log[left ? 'info' : 'warn']('Worker offline');
      this.#drop(ended);
      await seeOff(context, ended.id, left).catch((err) => log.error({ err }, 'Could not mark a worker offline'));
    });
  }

  /** Its attempts keep their leases: the worker may be back in a moment, still running them. */
  #drop(link: WorkerLink): void {
    const { links } = this.#context;
    if (links.get(link.workerId) === link) links.delete(link.workerId);
    link.vacateAll();
  }
}
