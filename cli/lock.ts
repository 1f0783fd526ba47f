// One gateway and one worker to a home. The lock is a listening socket, so the kernel frees it however its holder
// dies, and no process id can be mistaken for another.
import { once } from 'node:events';
import { mkdir, mkdtemp, readdir, rm, symlink } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { codeOf, UserError } from '../base/log.ts';
import { newId } from '../protocol/ids.ts';

/** A socket's path can be only about 100 bytes long, so a deeper folder is reached through a link. */
const MAX_FOLDER_BYTES = 70;

export class HomeInUse extends UserError {}

/** Returns a function that lets go. */
export async function lockHome(home: string, role: 'gateway' | 'worker'): Promise<() => Promise<void>> {
  const folder = join(home, 'locks');
  await mkdir(folder, { recursive: true });
  const scratch = Buffer.byteLength(folder) > MAX_FOLDER_BYTES ? await mkdtemp('/tmp/patchbay-') : undefined;
  const shortcut = scratch ? join(scratch, 'locks') : folder;
  if (scratch) await symlink(folder, shortcut);

  const own = `${role}-${process.pid}-${newId('run').slice(-6)}`;
  const server = createServer((socket) => socket.destroy()).unref();
  const release = async () => {
    server.close();
    await rm(join(folder, own), { force: true });
  };
  try {
    // Listening comes before looking, so of two that start together, at least one sees the other.
    await once(server.listen(join(shortcut, own)), 'listening');
    for (const other of (await readdir(folder)).filter((name) => name.startsWith(role) && name !== own)) {
      if (await isHeld(join(shortcut, other))) {
        throw new HomeInUse(
          `Another Patchbay ${role} (process ${other.split('-')[1]}) is already using ${home}. Stop it, or give this one its own PATCHBAY_HOME.`,
        );
      }
      await rm(join(folder, other), { force: true });
    }
    return release;
  } catch (error) {
    await release();
    throw error;
  } finally {
    if (scratch) await rm(scratch, { recursive: true });
  }
}

async function isHeld(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !['ECONNREFUSED', 'ENOENT'].includes(codeOf(error) ?? '');
  } finally {
    socket.destroy();
  }
}
