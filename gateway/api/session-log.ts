// Reading what happened in a session.
import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import type { Tx } from '../../db/database.ts';
import { readStretch } from '../../db/queries/events.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import { type Page, PageQuery, pageOf } from '../../protocol/api/shared.ts';
import { TraceStep, TranscriptItem } from '../../protocol/api/transcript.ts';
import type { Context } from '../context.ts';
import { lookUp } from '../sessions/look-up.ts';
import { FORMATS } from '../trace/export.ts';
import { type LogPage, readPage } from '../trace/page.ts';
import { seesAll, withoutPersonalMemory } from '../trace/read.ts';
import { timelineSteps } from '../trace/timeline.ts';
import { transcriptItems } from '../trace/transcript.ts';
import { sendDownload } from './files.ts';
import { readCursor, writeCursor } from './paging.ts';
import { type ApiRequest, BYTES, byId, errors, json, newRouter, openTo } from './routing.ts';
import { readSession } from './session-access.ts';

const EXPORTED_AT_ONCE = 200;
export const BACKWARDS = 'The newest page first, and oldest first within it. `limit` counts events of the log.';

const transcript = createRoute({
  method: 'get',
  path: '/sessions/{id}/transcript',
  summary: 'Read a session',
  ...openTo('viewer'),
  request: { ...byId, query: PageQuery },
  responses: { 200: json(pageOf(TranscriptItem), BACKWARDS), ...errors },
});

const trace = createRoute({
  method: 'get',
  path: '/sessions/{id}/trace',
  summary: 'Read a session’s steps, with their times and costs',
  ...openTo('viewer'),
  request: { ...byId, query: PageQuery },
  responses: { 200: json(pageOf(TraceStep), BACKWARDS), ...errors },
});

const download = createRoute({
  method: 'get',
  path: '/sessions/{id}/export',
  summary: 'Download a whole session, as Markdown or as every event in JSONL',
  ...openTo('viewer'),
  request: { ...byId, query: z.object({ format: z.enum(['markdown', 'jsonl']).default('markdown') }) },
  responses: { 200: { description: 'The file', content: BYTES }, ...errors },
});

interface View {
  row: SessionRow;
  /** With personal memory. */
  whole: boolean;
}

export async function pageOfLog<Item>(
  tx: Tx,
  { row, whole }: View,
  query: PageQuery,
  shape: (page: LogPage) => Item[],
): Promise<Page<Item>> {
  const page = await readPage(tx, row, {
    upToSeq: readCursor(query.cursor, z.int().min(0)),
    maxEvents: query.limit,
    whole,
  });
  return { items: shape(page), nextCursor: page.afterSeq > 0 ? writeCursor(page.afterSeq) : null };
}

async function* exported({ db }: Context, { row, whole }: View, format: keyof typeof FORMATS) {
  const { head, body } = FORMATS[format];
  const harmless = new Set<string>();
  yield Buffer.from(head(row));
  for (let afterSeq = 0; afterSeq < row.lastSeq; afterSeq += EXPORTED_AT_ONCE) {
    const stretch = { upToSeq: Math.min(afterSeq + EXPORTED_AT_ONCE, row.lastSeq), maxBytes: Number.MAX_SAFE_INTEGER };
    const { rows } = await db.query((tx) =>
      readStretch(tx, row.id, { ...stretch, maxEvents: stretch.upToSeq - afterSeq }),
    );
    yield Buffer.from(body(whole ? rows : withoutPersonalMemory(rows, harmless)));
  }
}

export function sessionLogRoutes(context: Context) {
  const viewing = <T>(c: ApiRequest, id: string, read: (view: View, tx: Tx) => Promise<T> | T) =>
    lookUp(context, async (work) => {
      const { person } = c.var.caller;
      const row = await readSession(work, person, id);
      return read({ row, whole: await seesAll(work, row, person) }, work.tx);
    });

  return newRouter()
    .openapi(transcript, async (c) => {
      const query = c.req.valid('query');
      return c.json(
        await viewing(c, c.req.valid('param').id, (view, tx) => pageOfLog(tx, view, query, transcriptItems)),
        200,
      );
    })
    .openapi(trace, async (c) => {
      const query = c.req.valid('query');
      return c.json(
        await viewing(c, c.req.valid('param').id, (view, tx) => pageOfLog(tx, view, query, timelineSteps)),
        200,
      );
    })
    .openapi(download, async (c) => {
      const view = await viewing(c, c.req.valid('param').id, (found) => found);
      const format = c.req.valid('query').format === 'jsonl' ? 'jsonl' : 'md';
      const mediaType = `${FORMATS[format].mediaType}; charset=utf-8`;
      return sendDownload(c, exported(context, view, format), mediaType, `${view.row.id}.${format}`);
    });
}
