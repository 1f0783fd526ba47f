// A small process that starts all others: forking the worker itself would block it for as long as it takes to copy
// its page tables. Each command leads a session of its own, which ends with it.
import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import type { Captured, Command, Exit, Ready, Request, Response } from './messages.ts';
import { closePipesSoon, KILL_AFTER_MS, listProcesses, signalSession, withWatcher } from './session.ts';

const stoppers = new Map<number, () => void>();
const respond = (response: Response | Ready) => void (process.connected && process.send?.(response));

function capture(stream: Readable | null, maxBytes: number): () => Captured {
  const head: Buffer[] = [];
  const tail: Buffer[] = [];
  const half = Math.ceil(maxBytes / 2);
  let total = 0;
  let tailBytes = 0;
  stream?.on('data', (chunk: Buffer) => {
    const room = Math.max(0, half - total);
    total += chunk.length;
    if (room > 0) head.push(chunk.subarray(0, room));
    if (room >= chunk.length) return;
    tail.push(chunk.subarray(room));
    tailBytes += chunk.length - room;
    while (tailBytes - (tail[0]?.length ?? 0) >= half) tailBytes -= tail.shift()?.length ?? 0;
  });
  return () => ({
    head: Buffer.concat(head),
    omittedBytes: Math.max(0, total - 2 * half),
    tail: Buffer.concat(tail).subarray(-half),
  });
}

function run(id: number, { file, args, cwd, env, input, timeoutMs, maxBytes, readyText }: Command): void {
  const older = new Set(listProcesses());
  const child = spawn('/bin/sh', withWatcher(file, args), {
    cwd,
    env,
    detached: true,
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe', 'pipe'],
  });
  child.on('error', (error) => respond({ id, error: error.message }));
  const { pid } = child;
  if (!pid) return;
  child.stdin?.on('error', () => {}).end(input);
  const stdout = capture(child.stdout, maxBytes);
  const stderr = capture(child.stderr, maxBytes);
  if (readyText) {
    child.stderr?.on('data', function awaitReady() {
      const ready = Buffer.from(stderr().head).toString();
      if (!ready.includes(readyText)) return;
      child.stderr?.off('data', awaitReady);
      respond({ id, ready });
    });
  }

  let cutShort: Exit['cutShort'];
  const kill = () => {
    signalSession(pid, older, 'SIGKILL');
    timers.push(closePipesSoon(child));
  };
  const end = (reason?: Exit['cutShort']) => {
    cutShort ??= reason;
    signalSession(pid, older, 'SIGTERM');
    timers.push(setTimeout(kill, KILL_AFTER_MS));
  };
  const deadline = setTimeout(end, timeoutMs, 'timeout');
  const timers = [deadline];
  stoppers.set(id, () => end('stopped'));

  child.on('exit', () => {
    stoppers.delete(id);
    clearTimeout(deadline);
    // Output may still be on its way through a process that outlives the leader.
    if (!child.stdout?.readable) return kill();
    end();
    child.stdout.on('end', kill);
  });
  child.on('close', (code) => {
    timers.forEach(clearTimeout);
    respond({ id, exit: { code, cutShort, stdout: stdout(), stderr: stderr() } });
  });
}

process.on('message', (request: Request) => {
  try {
    if ('stop' in request) stoppers.get(request.id)?.();
    else run(request.id, request.command);
  } catch (error) {
    respond({ id: request.id, error: String(error) });
  }
});
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole foreground group, and the worker decides what it means.
process.on('SIGINT', () => {});
