import { CircleHelp, ShieldQuestion } from 'lucide-react';
import type { ReactNode } from 'react';
import type { PendingApproval } from '../../protocol/api/approvals.ts';
import { pathOf } from '../../protocol/api/paths.ts';
import type { Ask } from '../../protocol/ask.ts';
import type { Button } from '../../protocol/chat.ts';
import { visible } from '../../protocol/markdown.ts';
import { send } from '../api/client.ts';
import { Markdown } from '../markdown/markdown.tsx';
import { Source } from '../markdown/source.tsx';
import { ActionButton } from '../ui/action-button.tsx';
import { Code } from '../ui/code.tsx';

function titleOf(ask: Ask): string {
  if (ask.kind === 'tool') return visible(ask.title);
  if (ask.kind === 'question') return ask.question;
  if (ask.kind === 'plan') return 'Go ahead with this plan?';
  return ask.kind === 'repo' ? 'Which repo is this for?' : ask.reason;
}

/** What is being decided, whole. Nothing in it is shortened or scrolls out of sight. */
export function AskBody({ ask }: { ask: Ask }) {
  return (
    <>
      <p className="font-semibold wrap-anywhere whitespace-pre-line">{titleOf(ask)}</p>
      {ask.kind === 'plan' && <Markdown text={ask.plan} />}
      {ask.kind === 'tool' && <Source {...ask.detail} />}
      {ask.kind === 'tool' && ask.notes.length > 0 && (
        <p className="text-sm text-soft">{visible(ask.notes.join(' '))}</p>
      )}
    </>
  );
}

export function AskCard({ ask, heading, children }: { ask: Ask; heading?: ReactNode; children: ReactNode }) {
  const Icon = ask.kind === 'tool' ? ShieldQuestion : CircleHelp;
  return (
    <section aria-label="Request" className="overflow-clip rounded-xl border border-accent/35 bg-surface shadow-card">
      <header className="flex items-center gap-2 bg-accent-wash px-4 py-2 text-sm font-medium text-accent">
        <Icon className="size-4 shrink-0" />
        {heading ?? (ask.kind === 'question' || ask.kind === 'repo' ? 'Needs an answer' : 'Needs approval')}
      </header>
      <div className="flex flex-col gap-2.5 p-4">
        <AskBody ask={ask} />
        {children}
      </div>
    </section>
  );
}

interface ChoicesProps {
  buttons: Button[];
  small?: boolean;
  press(button: Button): Promise<unknown>;
}

export function Choices({ buttons, small, press }: ChoicesProps) {
  return (
    <div className="flex flex-wrap gap-2">
      {buttons.map((button) => (
        <ActionButton
          key={button.action}
          look={button.style}
          small={small}
          className={small ? undefined : 'max-md:grow'}
          run={() => press(button)}
        >
          {button.label}
        </ActionButton>
      ))}
    </div>
  );
}

/** A request that the reader may settle. */
export function OpenApproval({ approval, heading }: { approval: PendingApproval; heading?: ReactNode }) {
  const { id, ask, buttons } = approval;
  // A chat's buttons cut long options short, and number them.
  const options = ask.kind === 'question' || ask.kind === 'repo' ? ask.options : [];
  const isCut = buttons.some(({ label }) => !options.includes(label));
  return (
    <AskCard ask={ask} heading={heading}>
      {isCut && options.length > 0 && (
        <ol className="list-decimal pl-6 wrap-anywhere">
          {options.map((option) => (
            <li key={option}>{option}</li>
          ))}
        </ol>
      )}
      <div className="mt-1 flex flex-wrap items-center gap-x-4 gap-y-2.5 max-md:*:w-full">
        <Choices buttons={buttons} press={({ action }) => send('POST', pathOf`approvals/${id}`, { action })} />
        <p className="min-w-0 text-xs text-faint empty:hidden">
          {ask.kind === 'tool' && buttons.some(({ action }) => action.startsWith('always:')) && (
            <>
              Always allow covers <Code>{visible(ask.rules.join(', '))}</Code> for this session.
            </>
          )}
          {ask.kind === 'question' && `${options.length > 0 ? 'Or reply' : 'Reply'} in the chat, in your own words.`}
          {ask.kind === 'plan' && 'Or reply in the chat with what to change.'}
        </p>
      </div>
    </AskCard>
  );
}
