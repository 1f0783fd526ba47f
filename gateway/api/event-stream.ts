import { type SSEStreamingApi, streamSSE } from 'hono/streaming';
import { SECOND_MS } from '../../base/clock.ts';
import type { Context } from '../context.ts';
import type { ApiRequest } from './routing.ts';

/** Keeps proxies from closing a quiet stream. */
const KEEP_ALIVE_MS = 10 * SECOND_MS;

interface Source {
  /** Whether a caller who is still let in may still read this. */
  stillOpen?(): Promise<boolean>;
  onKeepAlive?(): void;
  /** `ended` aborts when the client hangs up, or loses the right to listen. */
  run(stream: SSEStreamingApi, ended: AbortSignal): Promise<unknown>;
}

export function eventStream(c: ApiRequest, context: Context, { stillOpen, onKeepAlive, run }: Source): Response {
  // Nobody would read its stream, and so nobody would end it.
  if (c.req.method === 'HEAD') return c.body(null, 200, { 'content-type': 'text/event-stream' });
  // Or nginx holds events back until its buffer is full.
  c.header('x-accel-buffering', 'no');
  return streamSSE(c, async (stream) => {
    const ending = new AbortController();
    const end = () => ending.abort();
    const mayGoOn = async () => (await c.var.recheck())?.role === c.var.caller.role && ((await stillOpen?.()) ?? true);
    const check = () => void mayGoOn().then((may) => may || end(), end);
    const keepAlive = setInterval(() => {
      check();
      void stream.write(':\n\n').then(onKeepAlive);
    }, KEEP_ALIVE_MS);
    context.signals.on('settings', ending.signal, check);
    context.signals.on('changed', ending.signal, ({ topic }) => /^(tokens|sign-)/.test(topic) && check());
    stream.onAbort(end);

    try {
      await run(stream, ending.signal);
    } catch (err) {
      if (!context.closing.aborted) context.log.error({ err, path: c.req.path }, 'A stream failed');
    } finally {
      clearInterval(keepAlive);
      end();
    }
  });
}

/** Lets a loop wait for its next reason to run. A ring that comes while it is busy is not lost. */
export class Bell {
  #rung = false;
  #wake = () => {};

  ring = (): void => {
    this.#rung = true;
    this.#wake();
  };

  async wait(): Promise<void> {
    if (!this.#rung) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#rung = false;
  }
}
