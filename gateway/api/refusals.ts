// Workers, and logic that is shared with chat, refuse in Markdown. The API's errors are plain text.
import { parseMarkdown } from '../../adapters/markdown/parse.ts';
import { UserError } from '../../base/log.ts';
import { fail } from './errors.ts';

export const plainText = (markdown: string) => parseMarkdown(markdown).text;

export const refuseWith = (status: 400 | 409) => (error: unknown) => {
  if (error instanceof UserError) fail(status, plainText(error.message));
  throw error;
};
