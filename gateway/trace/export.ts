import type { LoggedEvent } from '../../db/queries/events.ts';
import type { SessionRow } from '../../db/queries/sessions.ts';
import { callsOf, type SessionEvent, type ToolCall, textOf } from '../../protocol/events.ts';
import { codeBlock, inlineCode, literal } from '../../protocol/markdown.ts';
import { abridge } from '../../protocol/transcript.ts';
import type { Command } from '../commands/command.ts';
import { formatTime } from './format.ts';
import { NOTHING_YET, readLog, sendText } from './read.ts';

/** With one event past the bound, still within what a chat takes as a file. */
const PART = { maxEvents: 10_000, maxBytes: 8 * 1024 * 1024 };
const TOOL_CHARS = 4000;
const ARGUMENT = /^\.?(md|markdown|jsonl?)?\s*([1-9]\d{0,8})?$/i;

const quote = (text: string) => text.replace(/^/gm, '> ');
/** What people and models wrote is shown as Markdown, but HTML in it as text. */
const prose = (text: string) => (/<[a-z!/]/i.test(text) ? codeBlock(text) : quote(text));

const callSection = ({ name, input }: ToolCall) =>
  `Tool ${inlineCode(name)}\n\n${codeBlock(abridge(JSON.stringify(input, null, 2), TOOL_CHARS), 'json')}`;

function sectionsOf(event: SessionEvent, at: Date, agent = 'Patchbay'): (string | undefined)[] {
  switch (event.type) {
    case 'child':
      return event.event.type === 'user'
        ? [`### To subagent ${inlineCode(event.agentId)}`, prose(event.event.text)]
        : sectionsOf(event.event, at, `Subagent ${inlineCode(event.agentId)}`);
    case 'user': {
      const files = (event.files ?? []).map(({ name }) => `Attached ${inlineCode(name)}`);
      return [`## ${literal(event.sender.name)}, ${formatTime(at)} UTC`, event.text && prose(event.text), ...files];
    }
    case 'assistant': {
      const text = textOf(event.blocks);
      return [`### ${agent}`, text && prose(text), ...callsOf(event.blocks).map(callSection)];
    }
    case 'tool_result':
      return [`Result: ${event.outcome}`, event.text && codeBlock(abridge(event.text, TOOL_CHARS))];
    case 'compacted':
      return event.summary ? ['### Summary of the conversation so far', prose(event.summary)] : [];
    case 'decided':
      return [literal(`${event.by.name} chose: ${event.answer ?? event.choice}`)];
    case 'file_sent':
      return [`Sent ${inlineCode(event.file.name)}`];
    case 'notice':
      return [event.user && quote(event.user)];
    case 'turn_ended':
      return event.outcome === 'done' ? [] : [`**The request ${event.outcome}.**`, event.error && quote(event.error)];
    default:
      return [];
  }
}

/** A file is its `head`, then `body` for each stretch of the log. */
export const FORMATS = {
  md: {
    mediaType: 'text/markdown',
    head: ({ id, title, repo }: SessionRow) =>
      `# ${literal(title ?? 'Untitled')}\n\nSession ${inlineCode(id)}${repo ? `, on ${inlineCode(repo)}` : ''}\n`,
    body: (rows: LoggedEvent[]) =>
      rows
        .flatMap(({ body, createdAt }) => sectionsOf(body, createdAt))
        .map((section) => (section ? `\n${section}\n` : ''))
        .join(''),
  },
  jsonl: {
    mediaType: 'application/jsonl',
    head: () => '',
    body: (rows: LoggedEvent[]) =>
      rows
        .map(({ seq, turn, createdAt, body }) => `${JSON.stringify({ seq, turn, at: createdAt, ...body })}\n`)
        .join(''),
  },
};

export const exportSession: Command = {
  name: 'export',
  summary: 'Send this session as a Markdown or JSONL file',
  async run(invocation, argument) {
    const { session, reply } = invocation;
    const { row } = session;
    const [understood, asked = 'md', upTo] = argument.match(ARGUMENT) ?? [];
    if (understood === undefined) return reply('Write `/export` for Markdown, or `/export jsonl` for every event.');
    if (row.lastSeq === 0) return reply(NOTHING_YET);

    const format = /^j/i.test(asked) ? 'jsonl' : 'md';
    const upToSeq = Math.min(Number(upTo ?? row.lastSeq), row.lastSeq);
    const { rows, afterSeq } = await readLog(invocation, { ...PART, upToSeq });
    const whole = afterSeq === 0 && upToSeq === row.lastSeq;
    const name = `${row.id}${whole ? '' : `-${afterSeq + 1}-${upToSeq}`}.${format}`;
    const caption = whole ? 'This session.' : `Events ${afterSeq + 1} to ${upToSeq} of ${row.lastSeq}.`;
    const { mediaType, head, body } = FORMATS[format];
    await sendText(invocation, { name, mediaType }, head(row) + body(rows), caption);
    if (afterSeq > 0)
      reply('This session is too long for one file.', [
        { label: 'The part before', command: `/export ${format} ${afterSeq}` },
      ]);
  },
};
