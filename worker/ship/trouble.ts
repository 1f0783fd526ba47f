import { codeBlock, inlineCode, shorten, someOf } from '../../protocol/markdown.ts';
import { ToolError } from '../tools/tool.ts';

const MAX_NAMED = 10;

/** What went wrong, in Markdown that serves the chat and the model alike, with what git or the forge said. */
export const trouble = (markdown: string, said = '') =>
  new ToolError(said ? `${markdown}\n\n${codeBlock(shorten(said.trim(), 1000))}` : markdown);

export const named = (paths: string[]) => someOf(paths, MAX_NAMED, inlineCode);
