import { z } from 'zod';

const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';
const ID_LENGTH = 16;

type Prefix =
  'ses' | 'wrk' | 'ask' | 'call' | 'link' | 'gw' | 'chat' | 'msg' | 'run' | 'blob' | 'pick' | 'agent' | 'key';

export function newId(prefix: Prefix): string {
  const bytes = crypto.getRandomValues(new Uint8Array(ID_LENGTH));
  return `${prefix}_${Array.from(bytes, (byte) => ALPHABET[byte % ALPHABET.length]).join('')}`;
}

/** Safe in a path, a branch name and a URL. */
export const Id = z.string().regex(/^[a-z]+_[0-9a-z]{1,32}$/, 'expected an id such as ses_0123456789abcdef');

/** A conversation's id is its platform, a colon, and an address that only that platform's adapter reads. */
export const conversationId = (platform: string, address: string) => `${platform}:${address}`;
export const platformOf = (id: string) => id.slice(0, id.indexOf(':'));
export const addressOf = (id: string) => id.slice(id.indexOf(':') + 1);
