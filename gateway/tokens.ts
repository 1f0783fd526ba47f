import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';

export const newSecret = () => randomBytes(24).toString('hex');

export const newToken = (kind: 'admin' | 'worker' | 'key') => `pb_${kind}_${newSecret()}`;

/** Tokens are long and random, so a fast hash is enough. */
export const hashToken = (token: string) => createHash('sha256').update(token).digest('hex');

export const sameToken = (a: string, b: string) =>
  timingSafeEqual(Buffer.from(hashToken(a)), Buffer.from(hashToken(b)));

export const bearerOf = (header: string | undefined) => header?.match(/^bearer +(\S+)$/i)?.[1] ?? '';
