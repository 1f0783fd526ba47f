import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../support/until.ts';
import { Wire } from './wire.ts';

/** A caller, joined by a wire to a server that echoes. */
async function joined() {
  const seen = { far: '', near: '', farClosed: false };
  const server = createServer((socket) => {
    socket.on('data', (data) => (seen.far += data)).pipe(socket);
    socket.on('close', () => (seen.farClosed = true)).on('error', () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const wire = await new Wire(() => server.address().port).open();
  onTestFinished(() => {
    wire.close();
    server.close();
  });
  const caller = connect(wire.port, '127.0.0.1').on('error', () => {});
  caller.on('data', (data) => (seen.near += data)).write('a');
  await until(() => seen.near);
  return { wire, caller, seen };
}

test('a partition holds back what is sent, and passes it on in order when healed', async () => {
  const { wire, caller, seen } = await joined();
  wire.hold('calls', 'replies');
  caller.write('b');
  await until(() => wire.strikes === 1);
  caller.write('c');
  await until(() => wire.strikes === 2);
  expect(seen.far).toBe('a');
  wire.heal();
  await until(() => seen.near === 'abc');
});

test('a call can take effect and lose its reply', async () => {
  const { wire, caller, seen } = await joined();
  wire.hold('replies');
  caller.write('b');
  await until(() => wire.strikes > 0);
  wire.cut();
  wire.heal();
  await until(() => caller.closed);
  expect(seen).toMatchObject({ far: 'ab', near: 'a' });
});

test('the far side of a stranded connection hears of it only when the wire is healed', async () => {
  const { wire, caller, seen } = await joined();
  wire.strand();
  await until(() => caller.closed);
  expect(seen.farClosed).toBe(false);
  wire.heal();
  await until(() => seen.farClosed);
});
