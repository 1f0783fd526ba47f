// A backup is gzipped JSON lines: a header, batches of rows, and a last line with the hash of all before it.
import { createHash } from 'node:crypto';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { z } from 'zod';
import { codeOf, UserError } from '../../base/log.ts';

export const FORMAT = { format: 'patchbay-backup', version: 1 } as const;

/** Several times the longest line that a backup can have. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;
const OPENING = Buffer.from(`{"format":"${FORMAT.format}",`);
const NEWLINE = 10;

const Header = z.object({
  patchbay: z.string(),
  takenAt: z.iso.datetime(),
  schemaVersion: z.int().min(1),
  layout: z.record(z.string(), z.array(z.string())),
  /** By table. */
  lastIds: z.record(z.string(), z.int().min(0)),
});
export type Header = z.infer<typeof Header>;

const Batch = z.object({ table: z.string(), rows: z.array(z.array(z.string().nullable())) });
export type Batch = z.infer<typeof Batch>;

const Line = z.union([Batch, z.object({ sha256: z.string() })]);

/** What is wrong with a file, in words that follow its name. */
export class BadBackup extends UserError {}

const notABackup = () => new BadBackup('is not a Patchbay backup. Give the file as patchbay backup wrote it');
const damaged = () => new BadBackup('is damaged. Copy it again, or use another backup');
const cutShort = () => new BadBackup('is cut short. Copy it again, or use another backup');

export function lineWriter(write: (line: string) => Promise<void>) {
  const hash = createHash('sha256');
  return {
    add(entry: (typeof FORMAT & Header) | Batch): Promise<void> {
      const line = `${JSON.stringify(entry)}\n`;
      hash.update(line);
      return write(line);
    },
    finish: () => write(`${JSON.stringify({ sha256: hash.digest('hex') })}\n`),
  };
}

/** Resolves only if the file is whole. Until then, nothing that was handed on may be trusted. */
export async function readBackup(
  file: Readable,
  onBatch: (batch: Batch) => Promise<void> | void,
): Promise<Header & { rows: Record<string, number> }> {
  const hash = createHash('sha256');
  const rows: Record<string, number> = {};
  let header: Header | undefined;
  let ended = false;
  for await (const line of linesOf(file)) {
    if (ended) throw damaged();
    if (!header) header = headerFrom(line);
    else {
      const entry = parse(Line, line);
      if ('sha256' in entry) {
        if (entry.sha256 !== hash.copy().digest('hex')) throw damaged();
        ended = true;
      } else {
        const width = header.layout[entry.table]?.length;
        if (entry.rows.some(({ length }) => length !== width)) throw damaged();
        rows[entry.table] = (rows[entry.table] ?? 0) + entry.rows.length;
        await onBatch(entry);
      }
    }
    hash.update(line);
  }
  if (!header) throw notABackup();
  if (!ended) throw cutShort();
  return { ...header, rows };
}

function headerFrom(line: Buffer): Header {
  if (!line.subarray(0, OPENING.length).equals(OPENING)) throw notABackup();
  const { version } = parse(z.object({ version: z.number() }), line);
  if (version !== FORMAT.version)
    throw new BadBackup(`has format ${version}, and this Patchbay reads format ${FORMAT.version}. Upgrade Patchbay`);
  return parse(Header, line);
}

function parse<Parsed>(schema: z.ZodType<Parsed>, line: Buffer): Parsed {
  try {
    return schema.parse(JSON.parse(line.toString()));
  } catch {
    throw damaged();
  }
}

/** With their line ends. `readline` would run a thousand lines ahead of its reader, and these can be megabytes each. */
async function* linesOf(file: Readable): AsyncGenerator<Buffer> {
  const gunzip = pipeline(file, createGunzip({ chunkSize: 256 * 1024 }), () => {});
  let pieces: Buffer[] = [];
  let bytes = 0;
  try {
    for await (let chunk of gunzip as AsyncIterable<Buffer>) {
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
        yield Buffer.concat([...pieces, chunk.subarray(0, end + 1)]);
        chunk = chunk.subarray(end + 1);
        pieces = [];
        bytes = 0;
      }
      pieces.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_LINE_BYTES) throw notABackup();
    }
  } catch (error) {
    if (codeOf(error) === 'Z_BUF_ERROR') throw cutShort();
    if (codeOf(error) !== 'Z_DATA_ERROR') throw error;
    throw error instanceof Error && /header check/.test(error.message) ? notABackup() : damaged();
  }
}
