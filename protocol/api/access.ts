// Tokens, console sign-ins and share links.
import { z } from 'zod';
import { Id } from '../ids.ts';
import { Person, Role } from '../policy.ts';
import { lineOfText, Moment } from './shared.ts';

export const Me = z.object({
  person: Person,
  role: Role,
  /** The credential can look, but change nothing. */
  readOnly: z.boolean(),
  /** The repos that they may start a session in. */
  repos: z.array(z.string()),
});
export type Me = z.infer<typeof Me>;

export const TokenScope = z
  .enum(['read-only', 'chat', 'admin'])
  .describe('read-only reads all that an admin can; chat is a member with sessions of its own; admin does anything.');
export type TokenScope = z.infer<typeof TokenScope>;

export const NewToken = z.strictObject({ name: lineOfText(100), scope: TokenScope });
export type NewToken = z.infer<typeof NewToken>;

export const Token = z.object({
  id: Id,
  name: z.string(),
  scope: TokenScope,
  createdBy: Person,
  createdAt: Moment,
  usedAt: Moment.nullable(),
});
export type Token = z.infer<typeof Token>;

export const CreatedToken = Token.extend({ token: z.string() });
export type CreatedToken = z.infer<typeof CreatedToken>;

/** `url` is `/sign-in#CODE` on the gateway. */
export const SignInLink = z.object({ url: z.string(), expiresAt: Moment });
export type SignInLink = z.infer<typeof SignInLink>;

export const SignInRequest = z.strictObject({ code: z.string().max(200) });

/** A browser that is signed in. */
export const SignIn = z.object({
  id: Id,
  person: Person,
  userAgent: z.string(),
  /** It is the one that asks. */
  current: z.boolean(),
  createdAt: Moment,
  usedAt: Moment.nullable(),
  expiresAt: Moment,
});
export type SignIn = z.infer<typeof SignIn>;

export const NewShare = z.strictObject({
  expiresInHours: z
    .number()
    .positive()
    .max(30 * 24)
    .default(24),
});
export type NewShare = z.input<typeof NewShare>;

export const Share = z.object({ id: Id, createdBy: Person, createdAt: Moment, expiresAt: Moment });
export type Share = z.infer<typeof Share>;

/** `url` is `/shared#SECRET` on the gateway. The secret is the bearer token for the `shared` routes. */
export const CreatedShare = Share.extend({ url: z.string() });
export type CreatedShare = z.infer<typeof CreatedShare>;
