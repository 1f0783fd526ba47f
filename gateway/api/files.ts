import { Readable } from 'node:stream';
import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { RateLimit } from '../../adapters/rate-limit.ts';
import { MINUTE_MS } from '../../base/clock.ts';
import { findBlob } from '../../db/queries/session-files.ts';
import { findSession } from '../../db/queries/session-list.ts';
import { lineOfText } from '../../protocol/api/shared.ts';
import { StoredFile } from '../../protocol/files.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Context } from '../context.ts';
import { readParts, storeFile } from '../files.ts';
import { lookUp } from '../sessions/look-up.ts';
import { maySee } from '../sessions/visibility.ts';
import { obstacleToUpload } from '../uploads.ts';
import { type ApiRequest, asCaller, BYTES, byId, errors, fail, json, newRouter, openTo } from './routing.ts';
import { readSession } from './session-access.ts';

const UPLOADS_PER_MINUTE = 120;

/** By how they begin. A browser can run none of these. */
const PICTURES = Object.entries({
  'image/png': /^.PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
});

export const DOWNLOAD = {
  request: { ...byId, query: z.object({ name: lineOfText(255).optional().describe('What a browser saves it as') }) },
  responses: { 200: { description: 'Its bytes', content: BYTES }, ...errors },
};

const download = createRoute({
  method: 'get',
  path: '/files/{id}',
  summary: 'Fetch a file that a chat event or a transcript names',
  ...openTo('viewer'),
  ...DOWNLOAD,
});

const upload = createRoute({
  method: 'post',
  path: '/sessions/{id}/files',
  summary: 'Store a file, to send with a message',
  description: 'The body is the file, and Content-Type is its type.',
  ...openTo('viewer'),
  'x-max-body-bytes': LIMITS.fileBytes,
  request: { ...byId, query: z.object({ name: lineOfText(255) }), body: { content: BYTES } },
  responses: { 201: json(StoredFile, 'Pass it in a chat request’s files'), ...errors },
});

export const noSuchFile = (id: string) => fail(404, `There is no file ${id}.`);

/** Never as a page: a browser must not run what a model wrote. */
export function sendDownload(c: ApiRequest, content: AsyncIterable<Buffer>, mediaType: string, name: string) {
  const encoded = encodeURIComponent(name.toWellFormed()).replace(
    /['()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16)}`,
  );
  return c.body(Readable.toWeb(Readable.from(content, { objectMode: false })) as ReadableStream, 200, {
    'content-type': mediaType,
    'content-disposition': `attachment; filename*=UTF-8''${encoded}`,
    'content-security-policy': 'sandbox',
    'x-content-type-options': 'nosniff',
  });
}

export async function sendFile(c: ApiRequest, { db }: Context, id: string, name = id) {
  const start = (await readParts(db, id).next()).value?.toString('latin1', 0, 12) ?? '';
  const [mediaType = 'application/octet-stream'] = PICTURES.find(([, signature]) => signature.test(start)) ?? [];
  return sendDownload(c, readParts(db, id), mediaType, name);
}

export function fileRoutes(context: Context) {
  const uploads = new RateLimit({ calls: UPLOADS_PER_MINUTE, perMs: MINUTE_MS });

  return newRouter()
    .openapi(download, async (c) => {
      const { id } = c.req.valid('param');
      await lookUp(context, async (work) => {
        const blob = await findBlob(work.tx, id);
        const row = blob && (await findSession(work.tx, blob.sessionId));
        if (!row || !(await maySee(work, c.var.caller.person, row))) noSuchFile(id);
      });
      return sendFile(c, context, id, c.req.valid('query').name);
    })
    .openapi(upload, async (c) => {
      const { name } = c.req.valid('query');
      const mediaType = c.req
        .header('content-type')
        ?.match(/^[\w.+-]{1,20}\/[\w.+-]{1,79}/)?.[0]
        .toLowerCase();
      const content = Buffer.from(await c.req.arrayBuffer());
      if (!uploads.admits(c.var.caller.person.id))
        fail(429, `You can upload ${UPLOADS_PER_MINUTE} files a minute. Wait, then send ${name} again.`);
      const file = await asCaller(context, c, async (work, { person }) => {
        const { id } = await readSession(work, person, c.req.valid('param').id);
        if (content.length === 0) fail(400, `${name} is empty. Send the file’s bytes as the body.`);
        const obstacle = await obstacleToUpload(work, person, content.length);
        if (obstacle) fail(413, obstacle);
        return storeFile(work.tx, id, { name, mediaType: mediaType ?? 'application/octet-stream' }, content, person.id);
      });
      return c.json(file, 201);
    });
}
