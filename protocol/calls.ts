// Questions that a worker asks the gateway about a session. Each is safe to ask twice.
import { z } from 'zod';
import { SessionEvent } from './events.ts';
import { BLOB_PART_BYTES } from './files.ts';
import { FORGE_CALLS } from './forges.ts';
import { Id } from './ids.ts';
import { LIMITS } from './limits.ts';
import { MEMORY_CALLS } from './memory.ts';
import { SCHEDULE_CALLS } from './schedules.ts';

const BlobPart = z.object({
  id: Id,
  part: z
    .number()
    .int()
    .min(0)
    .max(LIMITS.fileBytes / BLOB_PART_BYTES),
});
/** Decoding is lenient, and checking each character first would take longer than it does. */
const Base64 = z.string().max(2 * BLOB_PART_BYTES);

export const CALLS = {
  /** One page of the log, starting after `afterSeq`. */
  readLog: { params: z.object({ afterSeq: z.int32().min(0) }), result: z.array(SessionEvent) },
  readBlob: { params: BlobPart, result: Base64.nullable() },
  writeBlob: { params: BlobPart.extend({ data: Base64 }), result: z.null() },
  /** Whether the session has left this clone for good. Any worker may ask, since only the one that has it knows its id. */
  isReplaced: { params: z.object({ checkoutId: Id }), result: z.boolean() },
  ...FORGE_CALLS,
  ...MEMORY_CALLS,
  ...SCHEDULE_CALLS,
};

export const CallName = z.keyof(z.object(CALLS));
export type CallName = keyof typeof CALLS;
export type CallParams<Name extends CallName> = z.infer<(typeof CALLS)[Name]['params']>;
export type CallResult<Name extends CallName> = z.infer<(typeof CALLS)[Name]['result']>;
