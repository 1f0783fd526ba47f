import type { AskOf } from '../../protocol/ask.ts';
import { shorten } from '../../protocol/markdown.ts';
import type { Access } from '../tools/tool.ts';

/** Keeps the question well inside the size of an event. */
const MAX_DETAIL_CHARS = 500_000;

export type Question = Omit<AskOf<'tool'>, 'kind' | 'callId'>;

type Subject = [title: string, language: string, text: string];

/** What a card shows of a call. `notes` say why it asks, and where it would run. */
export const questionAbout = (access: Access, notes: string[], rules: string[] = []) =>
  questionOf(subjectOf(access), notes, rules);

/** Cut to what a card takes. */
export function questionOf([title, language, text]: Subject, notes: string[], rules: string[] = []): Question {
  const cut = text.length > MAX_DETAIL_CHARS ? ['It is too long to show whole. This is only its start.'] : [];
  return {
    title: shorten(title, 200),
    detail: { language, text: shorten(text, MAX_DETAIL_CHARS) },
    notes: [...notes, ...cut].map((note) => shorten(note, 300)),
    rules,
  };
}

function subjectOf(access: Access): Subject {
  switch (access.kind) {
    case 'shell':
      return ['Run this command?', 'bash', access.command];
    case 'edit':
      return [`Change ${shorten(access.path, 150)}?`, 'diff', access.diff().replace(/\n$/, '')];
    case 'fetch':
      return access.query === undefined
        ? ['Fetch this page?', '', access.url]
        : ['Search the web for this?', '', access.query];
    case 'mcp':
      return [`Use ${access.tool} on ${access.server}?`, 'json', JSON.stringify(access.input, null, 2)];
    case 'ship':
      return [access.question, '', access.detail];
    default:
      return ['Read this?', '', ('path' in access && access.path) || 'the repo’s files'];
  }
}
