// What every request that a tool makes needs: a bound on size, and a reason when it fails.
import { readAtMost } from '../../../base/http.ts';
import { messageOf } from '../../../base/log.ts';
import { formatBytes } from '../../../protocol/files.ts';
import { ToolError } from '../tool.ts';

const MAX_BODY_BYTES = 10 * 1024 * 1024;

export async function bodyOf({ body }: { body: AsyncIterable<Uint8Array> | null }): Promise<Buffer> {
  const bytes = await readAtMost(body, MAX_BODY_BYTES);
  if (!bytes) throw new ToolError(`The response is over ${formatBytes(MAX_BODY_BYTES)}.`);
  return bytes;
}

/** `fetch` says only that it failed, and keeps the reason in its cause. */
export const whyFetchFailed = (error: unknown) => messageOf(Object(error).cause ?? error);
