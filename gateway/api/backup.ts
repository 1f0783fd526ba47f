import { addAbortSignal } from 'node:stream';
import { ReadableStream } from 'node:stream/web';
import { createRoute, z } from '@hono/zod-openapi';
import type { Context } from '../context.ts';
import { asCaller, errors, fail, newRouter } from './routing.ts';

// A POST, so that a read-only token cannot have one: a backup holds every secret that the database does.
const take = createRoute({
  method: 'post',
  path: '/backup',
  summary: 'Download a backup of the whole database, as patchbay backup does',
  responses: {
    200: {
      description: 'The backup',
      content: { 'application/gzip': { schema: z.string().meta({ format: 'binary' }) } },
    },
    ...errors,
  },
});

export function backupRoutes(context: Context) {
  let busy = false;
  return newRouter().openapi(take, async (c) => {
    const { dump } = await import('../../db/backup/dump.ts');
    if (busy) fail(409, 'Another backup is being taken. Try again when it is done.');
    busy = true;
    const { bytes, settled } = dump(context.db);
    void settled.then(() => {
      busy = false;
    });
    bytes.on('error', (err) => err.name === 'AbortError' || context.log.error({ err }, 'A backup broke off'));
    addAbortSignal(c.req.raw.signal, bytes);
    await asCaller(context, c, async (work, { person }) => {
      work.audit({ action: 'changed', person, detail: { backup: new Date().toISOString(), to: 'taken' } });
    }).catch((error) => {
      bytes.destroy();
      throw error;
    });
    // Not `Readable.toWeb`, which reads thousands of chunks ahead of a slow client.
    const body = ReadableStream.from(bytes) as globalThis.ReadableStream;
    return c.body(body, 200, { 'content-type': 'application/gzip' });
  });
}
