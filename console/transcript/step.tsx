// The agent's work between two messages, drawn as jacks along a cable.
import { ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { z } from 'zod';
import type { TranscriptItem } from '../../protocol/api/transcript.ts';
import type { Decision } from '../../protocol/ask.ts';
import { Todo } from '../../protocol/chat.ts';
import { literal, visible } from '../../protocol/markdown.ts';
import { capitalise, formatElapsed } from '../format.ts';
import { Markdown } from '../markdown/markdown.tsx';
import { Source } from '../markdown/source.tsx';
import { Jack, type Tone } from '../ui/badge.tsx';
import { classes } from '../ui/classes.ts';
import { AskBody } from './ask.tsx';
import { Files } from './files.tsx';

export type ItemOf<Type extends TranscriptItem['type']> = Extract<TranscriptItem, { type: Type }>;

interface StepProps {
  tone: Tone;
  pulses?: boolean;
  label: string;
  subject?: ReactNode;
  note?: string;
  /** It is a subagent's. */
  nested?: boolean;
  /** Drawn only once the step is opened. */
  detail(): ReactNode;
}

export function Step({ tone, pulses, label, subject, note, nested, detail }: StepProps) {
  const [open, setOpen] = useState(false);
  return (
    <details className="step group" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="-mx-2 flex h-9 items-center gap-2.5 rounded-lg px-2 text-sm -outline-offset-2 hover:bg-hover md:h-8">
        <span className="relative flex">
          <Jack tone={tone} pulses={pulses} />
        </span>
        <span className={classes('max-w-1/2 shrink-0 truncate font-medium', nested && 'text-soft')}>
          {nested && '↳ '}
          {label}
        </span>
        <span className="min-w-0 flex-1 truncate text-soft">{subject}</span>
        <span className={classes('shrink-0 text-xs tabular-nums', tone === 'bad' ? 'text-bad' : 'text-faint')}>
          {note}
        </span>
        <ChevronRight className="size-3.5 shrink-0 text-faint transition group-open:rotate-90" />
      </summary>
      {open && (
        <div className="flex flex-col gap-2 pt-1 pb-3 pl-5.5 [&_pre]:max-h-96 [&_pre]:overflow-y-auto">{detail()}</div>
      )}
    </details>
  );
}

export function Thinking({ text, live, nested }: { text: string; live?: boolean; nested?: boolean }) {
  const lines = text.trim().split('\n');
  return (
    <Step
      tone={live ? 'accent' : 'neutral'}
      pulses={live}
      nested={nested}
      label={live ? 'Thinking' : 'Thought'}
      subject={lines.at(live ? -1 : 0)?.replaceAll('**', '')}
      detail={() => (
        <div className="text-soft">
          <Markdown text={text} />
        </div>
      )}
    />
  );
}

const Edits = z.array(z.object({ oldText: z.string(), newText: z.string() }));
const marked = (mark: string, text: string) => text.replace(/\n$/, '').replace(/^/gm, `${mark} `);

function Input({ name, input }: ItemOf<'tool'>) {
  const edits = name === 'edit' && Edits.safeParse(input.edits).data;
  if (edits) {
    const changes = edits.map(({ oldText, newText }) => `${marked('-', oldText)}\n${marked('+', newText)}`);
    return <Source language="diff" text={[input.path, ...changes].join('\n\n')} />;
  }
  if (name === 'write' && typeof input.content === 'string')
    return <Source text={`${input.path}\n\n${input.content}`} />;
  const todos = name === 'todo' && Todo.array().safeParse(input.items).data;
  if (todos) {
    return (
      <Markdown
        text={todos.map(({ text, status }) => `- [${status === 'done' ? 'x' : ' '}] ${literal(text)}`).join('\n')}
      />
    );
  }
  if (name === 'bash' && typeof input.command === 'string') return <Source text={input.command} />;
  return <Source text={JSON.stringify(input, null, 2)} />;
}

export const OUTCOME_TONES: Record<string, Tone> = {
  ok: 'good',
  done: 'good',
  error: 'bad',
  failed: 'bad',
  denied: 'bad',
  deny: 'bad',
  unknown: 'warn',
};

/** `waits` says that the session waits for a person, so that a call with no result is not running. */
export function ToolStep({ item, waits }: { item: ItemOf<'tool'>; waits: boolean }) {
  const { name, subject, result, agentId } = item;
  const took = result?.durationMs === undefined ? undefined : formatElapsed(result.durationMs);
  const unfinished = waits ? 'waiting' : 'running';
  return (
    <Step
      tone={result ? (OUTCOME_TONES[result.outcome] ?? 'neutral') : 'accent'}
      pulses={!result && !waits}
      nested={Boolean(agentId)}
      label={capitalise(name)}
      subject={<code className="font-mono">{visible(subject)}</code>}
      note={result?.outcome === 'ok' ? took : (result?.outcome ?? unfinished)}
      detail={() => (
        <>
          <Input {...item} />
          {result?.text && <Source text={result.text} />}
          {result && <Files files={result.images} />}
        </>
      )}
    />
  );
}

const VERDICTS: Record<Decision['choice'], string> = {
  allow: 'Allowed',
  always: 'Always allowed',
  deny: 'Denied',
  pick: 'Answered',
  superseded: 'Answered in a message',
};

/** A request that is settled, or that ended with its turn. */
export function Verdict({ item: { ask, decision } }: { item: ItemOf<'approval'> }) {
  return (
    <Step
      tone={decision ? (OUTCOME_TONES[decision.choice] ?? 'accent') : 'neutral'}
      label={decision ? VERDICTS[decision.choice] : 'Not answered'}
      subject={
        decision && [decision.answer && `“${decision.answer}”`, `by ${decision.by.name}`].filter(Boolean).join(' ')
      }
      detail={() => <AskBody ask={ask} />}
    />
  );
}
