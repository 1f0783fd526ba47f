import { LINK_MINUTES, newSignInLink } from '../gateway/access/issue.ts';
import type { Context } from '../gateway/context.ts';
import { API_ADMIN } from '../gateway/identity.ts';

/** It signs in an admin, so it is for a terminal, and never for a log. */
export async function consoleInvitation(context: Context, localUrl: string): Promise<string> {
  const { url } = await context.db.query((tx) =>
    newSignInLink({ tx, context }, API_ADMIN, context.config.publicUrl ?? localUrl),
  );
  return `To open the console (this link works once, for ${LINK_MINUTES} minutes): ${url}`;
}
