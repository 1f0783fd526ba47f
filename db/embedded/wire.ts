// The two messages of PostgreSQL's protocol that every statement needs. PGlite's own codec takes longer over them
// than PostgreSQL takes to run the statement, so it is kept for the rest.
import { messages, protocol, types } from '@electric-sql/pglite';

const { serialize } = protocol;
const EXECUTE_AND_SYNC = Buffer.concat([serialize.execute({}), serialize.sync()]);
const BIND = 0x42;
const DATA_ROW = 0x44;
const ERROR = 0x45;
const NULL_LENGTH = -1;

export interface Statement {
  name: string;
  columnTypes: number[];
}

export const prepareMessage = (name: string, text: string) =>
  Buffer.concat([serialize.parse({ name, text }), serialize.describe({ type: 'S', name }), serialize.sync()]);

/** Runs a prepared statement. Bytes travel as they are, in both directions, and all else as text. */
export function executeMessage({ name, columnTypes }: Statement, params: unknown[]): Buffer {
  const values = params.map((param) => (param === null || Buffer.isBuffer(param) ? param : String(param)));
  const fixedBytes = 12 + name.length + 2 * columnTypes.length;
  const length = values.reduce((sum, value) => sum + 6 + Buffer.byteLength(value ?? ''), fixedBytes);
  const message = Buffer.allocUnsafe(1 + length + EXECUTE_AND_SYNC.length);
  message[0] = BIND;
  message.writeInt32BE(length, 1);
  // The portal's name, which is empty, and the statement's.
  let at = 5 + message.write(`\0${name}\0`, 5);
  const writeFormats = (areBinary: boolean[]) => {
    at = message.writeUInt16BE(areBinary.length, at);
    for (const isBinary of areBinary) at = message.writeUInt16BE(Number(isBinary), at);
  };

  writeFormats(values.map(Buffer.isBuffer));
  at = message.writeUInt16BE(values.length, at);
  for (const value of values) {
    const bytes = typeof value === 'string' ? message.write(value, at + 4) : value?.copy(message, at + 4);
    at = message.writeInt32BE(bytes ?? NULL_LENGTH, at) + (bytes ?? 0);
  }
  writeFormats(columnTypes.map((type) => type === types.BYTEA));
  message.set(EXECUTE_AND_SYNC, at);
  return message;
}

/** Throws the error in the reply, if there is one. */
function parseAll(reply: Uint8Array): unknown[] {
  const parsed: unknown[] = [];
  new protocol.Parser().parse(new Uint8Array(reply), (message) => {
    if (message instanceof messages.DatabaseError) throw message;
    parsed.push(message);
  });
  return parsed;
}

/** The types of the statement's columns, from the reply to `prepareMessage`. */
export function columnTypesIn(reply: Uint8Array): number[] {
  const description = parseAll(reply).find((message) => message instanceof messages.RowDescriptionMessage);
  return description?.fields.map(({ dataTypeID }) => dataTypeID) ?? [];
}

export function rowsIn(bytes: Buffer, columnTypes: number[]): unknown[][] {
  const rows: unknown[][] = [];
  for (let start = 0; start < bytes.length; start += 1 + bytes.readInt32BE(start + 1)) {
    if (bytes[start] === DATA_ROW) rows.push(rowAt(bytes, start + 7, columnTypes));
    else if (bytes[start] === ERROR) parseAll(bytes.subarray(start));
  }
  return rows;
}

function rowAt(bytes: Buffer, at: number, columnTypes: number[]): unknown[] {
  return columnTypes.map((type) => {
    const length = bytes.readInt32BE(at);
    at += 4;
    if (length === NULL_LENGTH) return null;
    at += length;
    if (type === types.BYTEA) return bytes.subarray(at - length, at);
    const text = bytes.toString('utf8', at - length, at);
    if (type === types.BOOL) return text === 't';
    return type === types.INT4 ? Number(text) : text;
  });
}
