// A worker with no agent in it. It speaks the link's protocol, and a function says what each turn writes.
import { answer, dial } from '../support/bare-gateway.ts';

export interface LightTurn {
  request: string;
  /** Adds to the preview. */
  write(text: string): void;
  finish(text: string): void;
}

interface Options {
  capacity: number;
  /** Added to whenever a turn or the link is lost. */
  faults: string[];
  onTurn(turn: LightTurn): void;
}

export async function linkLightWorker(gateway, name: string, { capacity, faults, onTurn }: Options) {
  const { token } = await gateway.api.json('POST', 'workers', { name });
  const { socket, send, next } = await dial(gateway.url, token, { repo: 'app', capacity });
  const { heartbeatMs } = await next('welcome');
  const attempts = new Map();
  const heartbeat = setInterval(() => send({ type: 'heartbeat', attempts: [...attempts.values()] }), heartbeatMs);

  socket.removeAllListeners('message').on('message', (data) => {
    const { type, ref, lastSeq, tail } = JSON.parse(String(data));
    if (type === 'revoke' && attempts.has(ref.sessionId)) faults.push(`${name} lost ${ref.sessionId}`);
    if (type !== 'dispatch') return;
    if (ref.attempt > 1) return void faults.push(`${ref.sessionId} was dispatched again`);
    attempts.set(ref.sessionId, ref);
    let keep = 0;
    onTurn({
      request: tail.at(-1).text,
      write(append) {
        send({ type: 'live', ref, afterSeq: lastSeq, keep, append, activity: '', steps: [], todos: [] });
        keep += append.length;
      },
      finish(text) {
        send({ type: 'events', ref, afterSeq: lastSeq, events: answer(text) });
        attempts.delete(ref.sessionId);
      },
    });
  });
  socket.on('close', (code) => {
    clearInterval(heartbeat);
    faults.push(`${name} lost its link (${code})`);
  });
}
