import { Readable } from 'node:stream';
import type { ReadableStream } from 'node:stream/web';
import { codeOf, messageOf, UserError } from '../../base/log.ts';
import { ApiError } from '../../protocol/api/shared.ts';

/** A backup that a running gateway makes. */
export async function download(url: string, token: string | undefined, envPath: string): Promise<Readable> {
  const needsToken = `Add the gateway’s PATCHBAY_ADMIN_TOKEN to ${envPath}.`;
  if (!token) throw new UserError(`There is no token to ask the gateway with. ${needsToken}`);
  const request = { method: 'POST', headers: { authorization: `Bearer ${token}` } };
  const response = await fetch(`${url.replace(/\/+$/, '')}/api/v1/backup`, request).catch((error) => {
    throw new UserError(`Cannot reach the gateway at ${url} (${codeOf(error) ?? messageOf(error)}). Try again.`);
  });
  if (response.ok && response.body) return Readable.fromWeb(response.body as ReadableStream);
  const said = ApiError.safeParse(await response.json().catch(() => undefined)).data?.error.message;
  if ([401, 403].includes(response.status))
    throw new UserError(`The gateway at ${url} gives backups only to admins. ${needsToken}`);
  throw new UserError(said ?? `${url} answered HTTP ${response.status}. Is it a Patchbay gateway?`);
}
