import { memo, type ReactNode } from 'react';
import type { TranscriptItem } from '../../protocol/api/transcript.ts';
import { plural } from '../../protocol/markdown.ts';
import { Markdown } from '../markdown/markdown.tsx';
import { Callout } from '../ui/badge.tsx';
import { Time } from '../ui/time.tsx';
import { Files } from './files.tsx';
import { type ItemOf, Step, Thinking, ToolStep, Verdict } from './step.tsx';

/** What a person wrote. It is shown as they typed it. */
export function Bubble({ text, caption, children }: { text: string; caption: ReactNode; children?: ReactNode }) {
  return (
    <div className="mt-5 mb-2 ml-auto flex max-w-[88%] flex-col items-end gap-1.5">
      {children}
      {text && (
        <p className="max-w-full rounded-2xl rounded-br-md bg-hover px-4 py-2.5 text-prose wrap-anywhere whitespace-pre-wrap">
          {text}
        </p>
      )}
      <p className="text-xs text-faint">{caption}</p>
    </div>
  );
}

export function Answer({ markdown }: { markdown: string }) {
  return (
    <div className="my-2.5 text-prose">
      <Markdown text={markdown} />
    </div>
  );
}

export function Notice({ markdown, failed }: { markdown: string; failed?: boolean }) {
  return (
    <div className="my-2">
      <Callout tone={failed ? 'bad' : 'neutral'}>
        <Markdown text={markdown} />
      </Callout>
    </div>
  );
}

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="shrink-0 font-mono text-xs whitespace-nowrap">
      <span className="text-good">+{added}</span> <span className="text-bad">−{removed}</span>
    </span>
  );
}

function TurnEnd({ outcome, error, changes }: ItemOf<'turn_ended'>) {
  const changed = changes && changes.files > 0;
  return (
    <>
      {error && <Notice failed={outcome === 'failed'} markdown={error} />}
      {(changed || (outcome !== 'done' && !error)) && (
        <p className="my-2 flex items-center gap-2 text-xs text-faint after:flex-1 after:border-t">
          {outcome !== 'done' && <span>{outcome === 'stopped' ? 'Stopped.' : 'Failed.'}</span>}
          {changed && `${plural(changes.files, 'file')} changed`}
          {changed && <LineCounts {...changes} />}
        </p>
      )}
    </>
  );
}

/** A subagent's brief and its report stay folded, like its other steps. */
function Aside({ label, text }: { label: string; text: string }) {
  return (
    <Step nested tone="neutral" label={label} subject={text.slice(0, 200)} detail={() => <Markdown text={text} />} />
  );
}

function ItemView({ item, waits }: { item: TranscriptItem; waits: boolean }) {
  switch (item.type) {
    case 'user':
      if (item.agentId) return <Aside label="Brief" text={item.text} />;
      return (
        <Bubble
          text={item.text}
          caption={
            <>
              {item.sender.name} · <Time at={item.at} />
            </>
          }
        >
          {item.quoted && (
            <blockquote className="max-h-40 overflow-y-auto border-l-2 border-edge pl-3 text-sm wrap-anywhere whitespace-pre-wrap text-soft">
              {item.quoted}
            </blockquote>
          )}
          <Files files={item.files} />
        </Bubble>
      );
    case 'assistant':
      return item.agentId ? <Aside label="Said" text={item.markdown} /> : <Answer markdown={item.markdown} />;
    case 'thinking':
      return <Thinking text={item.text} nested={Boolean(item.agentId)} />;
    case 'tool':
      return <ToolStep item={item} waits={waits} />;
    case 'approval':
      return <Verdict item={item} />;
    case 'file':
      return (
        <div className="my-2">
          <Files files={[item.file]} />
          <Answer markdown={item.caption} />
        </div>
      );
    case 'notice':
      return <Notice markdown={item.markdown} />;
    case 'turn_ended':
      return <TurnEnd {...item} />;
  }
}

export const Item = memo(ItemView);
